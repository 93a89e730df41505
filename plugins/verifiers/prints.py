"""Other prints in the same style. A print that is known from one side has no views to lie between, so
where the image is as well lit as the example, a true match has phases that agree."""

import numpy as np

from . import judge
from .trials import PLAIN, Trial, Trials

SIDE = judge.SIDES["look"]
LOST = 2.0
COHERENCES, LIGHTS = (0.18, 0.3), (0.78, 0.86)
"""So many log-odds are lost below the first range and above the second, of the image's highlights there
over the example's."""


def loss(trials: Trials, trial: Trial) -> float:
    """The log-odds that a match loses for that."""
    cutout, incoherence = trial.cutout, 1 - judge.rising(trial.coherence, COHERENCES)
    is_lone = trials.examples.per_label[trial.label] == 1
    if not (incoherence and is_lone and trial.look) or cutout.is_loose or cutout.plainness > PLAIN:
        return 0.0
    own = judge.example_patch(cutout, judge.square_of(cutout), SIDE, False)
    seen = trial.look.frame.patch(trials.query.mipmap, trial.matrix, SIDE)
    example, image = (
        float(np.sort(luma)[-1 - len(luma) // 20])
        for luma in (own[0][own[3] >= own[3].max() / 2], seen[0].ravel())
    )
    return LOST * incoherence * judge.rising(image / (example + 1e-6), LIGHTS)
