"""From an image to its answer, in one direction.

    image -> views -> calculators -> memories -> read-out -> verifier -> selection
             views/   channel.py, with plugins   readouts/   verifiers/  selection.py

model.py runs the stages. Their contracts are in stages.py and parts.py, and what passes between them
in tables.py. intake.py and examples.py turn the arguments of `fit` into what a model keeps.
"""
