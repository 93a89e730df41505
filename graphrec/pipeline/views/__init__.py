"""Framings: from pictures to the views that calculators see."""
