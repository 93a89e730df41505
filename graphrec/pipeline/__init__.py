"""From an image to its answer, in one direction.

    image -> view maker -> calculators -> memories -> read-out -> verifier -> selection

model.py holds the parts and what they have learned, and searcher.py runs them on an image. Their contracts
are in graphrec.api, and the built-in ones in plugins/.
"""
