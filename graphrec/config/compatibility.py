"""Refuses, by name, parts that cannot work together and settings that they cannot obey."""

from collections.abc import Mapping
from typing import Any

from graphrec.api import Search
from graphrec.config.recipe import Choice, Recipe
from graphrec.config.settings import SEARCH
from graphrec.errors import SettingError


def check_learnable(keywords: Mapping[str, Any], search: Search, recipe: Recipe) -> None:
    """Before a first example is learned. A saved model is spared these checks, so that it always opens."""
    _check_parts(recipe)
    check_search(keywords, search, recipe, search)
    for name, widens in (("rotation", search.rotation > 0), ("scale", search.scale != (1, 1))):
        if widens and keywords.get(name) is not None and (unable := _unable(recipe, name)):
            raise SettingError(f"{', '.join(dict.fromkeys(map(str, unable)))} cannot honour {name}")


def _check_parts(recipe: Recipe) -> None:
    """A need is met by a stage, by all the calculators, or by all the memories."""
    groups = [*((stage,) for stage in recipe.stages), recipe.features, recipe.memory]
    supplied = {"descriptors"} if recipe.features else set()
    for group in filter(None, groups):
        supplied |= set.intersection(*(set(each.offer.part.supplies) for each in group))
    chosen = [each for group in groups for each in group]
    for choice in chosen:
        for need in sorted(choice.offer.part.needs - supplied):
            others = ", ".join(str(each) for each in chosen if each is not choice)
            raise SettingError(f"{choice} needs {need}, which these do not supply: {others}")
    if bool(recipe.features) != bool(recipe.memory):
        raise SettingError(f"{(recipe.features or recipe.memory)[0]} needs both features and a memory")
    if recipe.features and not any(each.offer.part.needs & {"matches", "descriptors"} for each in chosen):
        raise SettingError(f"{recipe.readout} works from pixels, and has no use for {recipe.features[0]}")


def check_search(keywords: Mapping[str, Any], search: Search, recipe: Recipe, reach: Search) -> None:
    """Refuse a setting that no stage obeys, and a search wider than what was learned."""
    honoured = {"threshold"}.union(*(getattr(stage.offer.part, "honours", ()) for stage in recipe.stages))
    for name in (name for name in SEARCH if keywords.get(name) is not None):
        if name not in honoured:
            stages = ", ".join(repr(stage.name) for stage in recipe.stages)
            raise SettingError(f"the {keywords['preset']!r} preset, with {stages}, cannot honour {name}")
    if not recipe.features:  # nothing that was learned depends on the search
        return
    if search.rotation > reach.rotation:
        raise SettingError(f"the model was learned for rotation={reach.rotation:g}: fit again to widen it")
    if reach.scale and not (
        search.scale and reach.scale[0] <= search.scale[0] <= search.scale[1] <= reach.scale[1]
    ):
        raise SettingError(f"the model was learned for scale={reach.scale}: fit again to widen it")


def _unable(recipe: Recipe, change: str) -> list[Choice]:
    """The parts that lose an object under this change. Features that turn need no turned views, and a
    read-out that works from pixels needs no views at all."""
    turns = [getattr(each.offer.part, "turns", False) and change == "rotation" for each in recipe.features]
    parts = (*recipe.stages[all(turns) :], *recipe.memory)
    return [each for each in parts if change not in each.offer.part.supplies]
