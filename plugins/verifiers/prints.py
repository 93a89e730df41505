"""Other prints in the same style. They share a layout, and so their edges, but no word or picture. A print
that is known from one side has no views to lie between, so a true match keeps some of its unique detail."""

from . import judge, shapes
from .trials import Trial, Trials

LOST = 2.0
UNIQUE, KEPT = (0.3, 0.9), (0.3, 1.1)
"""So many log-odds are lost above the first range and below the second: of the sums in kernels/detail.c, the
example's unique detail and the share of it that the image keeps."""
LEGIBLE = 32, 56
"""The loss fades in as the root of its area in the image rises through these pixels."""
DOUBTFUL = -2.0, 4.0
"""Other log-odds are left as they are."""


def loss(trials: Trials, trial: Trial) -> float:
    """The log-odds that a match loses for that."""
    is_doubtful = trial.look and DOUBTFUL[0] < trial.odds < DOUBTFUL[1]
    if not (is_doubtful and trials.is_lone(trial)) or trial.cutout.is_loose:
        return 0.0
    pattern = trials.templates.sample(trial.cutout, trials.judge.look, trials.colour).pattern
    _, kept, _, unique = pattern.agreement(trials.query.mipmap, trial.matrix)[1].tolist()
    side = shapes.scale_of(trial.matrix, trial.cutout) * trial.cutout.area**0.5
    return LOST * judge.rising(side, LEGIBLE) * judge.rising(unique, UNIQUE) * (1 - judge.rising(kept, KEPT))
