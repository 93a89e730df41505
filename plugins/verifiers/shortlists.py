"""Which candidates get a glance, a look and a close look. No choice here depends on the threshold."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from graphrec import geometry
from graphrec.api import Candidate
from graphrec_ext.regions import Overlay, places_of

from . import copies, look_alikes, mirrors, outlines, prints
from .trials import Trial, Trials, best_first

GLANCES = 0.3
"""An image gets so many glances for each pixel of its side (the root of its area, at the finest view)."""
PROMISING, MORE_GLANCES = 0.0, 0.3
"""Glances go on until this share of that number, in a row, has brought no new place with these log-odds."""
HOPEFUL, PLAUSIBLE = -2.8, -2.0
"""The log-odds that earn a look, and a close look."""
CLOSE_FIT = 0.52
"""A coarse graph this similar earns a close look too, since a small slip of its map can put the judge off."""
MANY_VOTES = 20
"""The first candidate at a place that has so many gets a look, whatever the glance says."""
MOSTLY_THERE, MUCH_SMALLER = 0.5, 0.3
"""If its graph is this similar, it is judged again without any finds on it under this share of its size."""
SURE, COPY_LEADERS = 2.0, 4
"""A place with lower log-odds, or one of so many that lead the vote, is searched for an exact copy."""
SLIPPED = 0.3, 0.9
"""So is a crop whose phases agree this well and no better: its map may have slipped along an edge."""
UPRIGHT, OWN_SIZE = 6, 0.05
"""And one that the vote puts within these degrees, and this share, of how it was cut."""
FEW_EXAMPLES = 3
EACH_LABEL, EACH_PLACE = 2, 5
"""The most looks at one place."""
BEHIND_AT_A_GLANCE, BEHIND = 4.0, 2.5
"""A rival that trails its place's leader by more log-odds goes no further."""
WAVE, DEEPEST = 8, 40
"""In a closed set, candidates get a glance so many at a time, up to so many."""
FAR_BEHIND, LIKELY = 0.4, 0.0
"""There, once one has these log-odds, those with less than this share of its strength are passed over."""


def by_place(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Those of about one size and position together, each group led by the first of them."""
    groups: dict[int, list[Trial]] = {}
    leaders = places_of([each.cutout.region for each in trials], [each.matrix for each in trials])
    for trial, leader in zip(trials, leaders, strict=True):
        groups.setdefault(leader, []).append(trial)
    return list(groups.values())


def _contenders(rivals: Sequence[Trial], behind: float, each_label: int) -> list[Trial]:
    """Of rivals for one place, best first."""
    taken, chosen = Counter[int](), list[Trial]()
    for trial in rivals:
        if trial.odds < rivals[0].odds - behind or len(chosen) == EACH_PLACE:
            break
        if taken[trial.label] < each_label:
            taken[trial.label] += 1
            chosen.append(trial)
    return chosen


def open_set(trials: Trials, zoom: float) -> list[Trial]:
    """Look wherever an object may be, in an image whose finest view has this zoom. Returns the
    candidates that had a look."""
    _glance_around(trials, zoom)
    ranked = best_first(trials.seen)
    places = by_place([each for each in ranked if each.odds > HOPEFUL] or ranked[:1])
    looked = [each for place in places for each in _contenders(place, BEHIND_AT_A_GLANCE, EACH_LABEL)]
    favourites = [
        place[0] for place in by_place([each for each in trials.seen if each.candidate.votes > MANY_VOTES])
    ]
    looked = list(dict.fromkeys([*looked, *favourites]))
    trials.look(looked)
    trials.slide(looked)
    places = by_place(
        [each for each in best_first(looked) if each.odds > PLAUSIBLE or each.similarity > CLOSE_FIT]
    )
    looked += _settle(trials, [(place, _contenders(place, BEHIND, 1)) for place in places])
    _seek_copies(trials, looked)
    looked += _copies_without_votes(trials, looked)
    _look_around_finds(trials, [each for each in favourites if each.odds < 0], looked)
    return looked


def _glance_around(trials: Trials, zoom: float) -> None:
    count = WAVE + round(GLANCES * math.sqrt(math.prod(trials.query.picture.size)) / zoom)
    run, promising = max(WAVE, round(MORE_GLANCES * count)), list[Trial]()
    while fresh := trials.glance(count):
        promising += [each for each in fresh if each.odds > PROMISING]
        if not {place[0] for place in by_place(promising)}.intersection(fresh[-run:]):
            break
        count = run = max(run, len(trials.seen) // 4)


def _may_be_own_crop(trial: Trial) -> bool:
    if not trial.cutout.is_loose or trial.coherence > SLIPPED[1]:
        return False
    angle, scale = geometry.turn_and_scale(trial.candidate.matrix, trial.cutout.center)
    return trial.coherence > SLIPPED[0] or (abs(angle) < UPRIGHT and abs(scale - 1) < OWN_SIZE)


def _seek_copies(trials: Trials, looked: list[Trial]) -> None:
    """Among the vote's leaders, and wherever a graph fits well but the judge is not sure."""
    slipped = set(filter(_may_be_own_crop, looked))
    hopeful = [
        each for each in looked if each.odds > SURE or each.similarity > MOSTLY_THERE or each in slipped
    ]
    rivals = list(dict.fromkeys([*best_first(hopeful), *trials.seen[:COPY_LEADERS]]))
    settled = {each for each in hopeful if each.odds > SURE} - slipped
    for place in by_place(rivals):
        if place[0] in settled:
            continue
        for trial in place:
            trials.take_if_copy(trial)
            if trial.is_copy:
                if trial not in looked:
                    looked.append(trial)
                break


def _copies_without_votes(trials: Trials, looked: list[Trial]) -> list[Trial]:
    """A crop with little in it may get no votes where it was cut. A small model can afford to correlate."""
    query, found = trials.query, []
    if len(trials.examples) > FEW_EXAMPLES or query.mask is not None:
        return []
    exact = {each.cutout for each in looked if each.is_copy or each.coherence > SLIPPED[1]}
    for position, example in enumerate(trials.examples):
        if example.cutout not in exact:
            for matrix in copies.likeliest_shifts(query.mipmap, query.picture.size, example.cutout):
                trials.take_if_copy(trial := trials.trial(Candidate(position, 0.5, matrix, MANY_VOTES)))
                found += [trial] * trial.is_copy
    # Look-alikes correlate as well as each other, so a place that was decided between them stays so.
    decided = [each for each in looked if each.odds > SURE and each.coherence > SLIPPED[0]]
    return [each for place in by_place([*decided, *found]) if place[0] in found for each in place[:1]]


def _look_around_finds(trials: Trials, doubted: list[Trial], looked: list[Trial]) -> None:
    """A small object on top of a large one looks like a change of its print, unless it is known."""
    doubted = [each for each in doubted if each.similarity > MOSTLY_THERE]
    if not doubted:
        return
    both = doubted + [each for each in looked if each.odds > SURE]
    overlay = Overlay([each.cutout.region for each in both], [each.matrix for each in both])
    for index, trial in enumerate(doubted):
        on_top = [
            both[other]
            for other in overlay.under(index, 0.5)
            if other >= len(doubted) and overlay.span(other) < MUCH_SMALLER * overlay.span(index)
        ]
        if on_top:
            trials.look_around(trial, on_top)


def _settle(trials: Trials, contests: Sequence[tuple[list[Trial], list[Trial]]]) -> list[Trial]:
    """Look closely at each place's contenders. Its other candidates then stay behind the winner.
    Returns the look-alikes that joined in."""
    contenders = [each for _, close in contests for each in close]
    if not trials.query.label_only:
        list(trials.query.work.map(partial(look_alikes.turn_rightly, trials), contenders))
    trials.look_closely(contenders)
    for trial in () if trials.query.wanted else contenders:
        trial.odds -= prints.loss(trials, trial)
    joined = []
    for place, close in contests:
        kin = [
            member for each in close if each.candidate.family for member in look_alikes.kin_of(trials, each)
        ]
        kin += outlines.relatives_of(trials, best_first(close)[0])
        look_alikes.tell_apart(trials, close + kin)
        joined += kin
        ceiling = max(each.odds for each in close + kin) - 0.01
        for trial in place:
            if trial not in close:
                trial.odds = min(trial.odds, ceiling)
        outlines.best_outline_first(trials, place + kin)
        if not trials.query.wanted:
            mirrors.doubt_if_mirrored(trials, place + kin)
    return joined


def closed_set(trials: Trials, wanted: int, label_only: bool) -> list[Trial]:
    """Look until the best labels are clear. Returns the candidates that had a look, best first."""
    strengths = [each.score / (1 - each.score + 1e-9) for each in trials.candidates[:WAVE]]
    trials.glance(sum(strength >= FAR_BEHIND * strengths[0] for strength in strengths))
    while len(trials.seen) < len(trials.candidates):
        settled = len(trials.seen) >= DEEPEST or max(each.odds for each in trials.seen) > LIKELY
        if settled and len({each.label for each in trials.seen}) >= wanted:
            break
        trials.glance(WAVE)
    rivals = best_first(trials.seen)
    favourite = [each for each in trials.seen[:1] if each.candidate.votes > MANY_VOTES]
    looked = _with_leaders(rivals, _contenders(rivals, BEHIND_AT_A_GLANCE, EACH_LABEL) + favourite, wanted)
    if label_only and _is_one_label(looked):
        return looked
    trials.look(looked)
    trials.slide(looked)
    looked = best_first(looked)
    close = _with_leaders(looked, _contenders(looked, BEHIND, 1), wanted)
    if not (label_only and _is_one_label(close)):
        looked += _settle(trials, [(looked, close)])
    return best_first(looked)


def _with_leaders(rivals: Sequence[Trial], chosen: list[Trial], labels: int) -> list[Trial]:
    firsts: dict[int, Trial] = {}
    for trial in rivals:
        firsts.setdefault(trial.label, trial)
    return list(dict.fromkeys([*chosen, *list(firsts.values())[:labels]]))


def _is_one_label(trials: Sequence[Trial]) -> bool:
    return all(each.label == trials[0].label and not each.candidate.family for each in trials)
