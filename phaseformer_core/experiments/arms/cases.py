"""The study's cases, and the methods that are compared on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...errors import InputError
from ...recipe import load_recipe
from ...task import Task, load_task
from ..metaworld.jobs import Method
from ..metaworld.study import EXPERTS, PLAIN, has_stops

OURS = "default"
ABLATIONS: dict[str, dict[str, object]] = {
    "no_phase": {"phase": {"enabled": False}},
    "no_score": {"score": {"weight": 0}},
}

Keys = Mapping[str, object]  # of a simulator


class Case(NamedTuple):
    task_name: str
    target: float | None = None  # the least success of the default recipe, in %
    is_ablated: bool = False
    taught: Keys = {}
    run: Keys = {}

    def task(self, keys: Keys) -> Task:
        task = load_task(self.task_name)
        return replace(task, simulator={**(task.simulator or {}), **keys})

    def methods(self, names: Sequence[str] | None) -> list[Method]:
        """Each name is `experts`, one of `ABLATIONS`, or a recipe."""
        usual = [OURS, *(ABLATIONS if self.is_ablated else ()), PLAIN, EXPERTS]
        methods = [self._method(name) for name in dict.fromkeys(names or usual)]
        if len({method.name for method in methods}) < len(methods):
            raise InputError("--methods: two have the same name; rename one of the recipe files")
        return methods

    def _method(self, name: str) -> Method:
        if name == EXPERTS:
            return Method(name, None)
        task = self.task(self.taught)
        if name in ABLATIONS:
            return Method(name, load_recipe(OURS, task, ABLATIONS[name]), stops=True)
        recipe = load_recipe(name, task)
        return Method(recipe.name, recipe, has_stops(recipe))


CASES = {
    "pick_place": Case("pick_place", 98),
    "plain_vectors": Case("pick_place_vectors"),
    "narrow_cube": Case("pick_place", taught={"width": [0.025] * 2}, run={"width": [0.023] * 2}),
    "missed_grasp": Case("pick_place", run={"missed_grasp": 0.03}),
    "peg": Case("peg", 95, is_ablated=True),
    "peg_velocity": Case("peg_velocity", 95),
    "three_picks": Case("three_picks", 90, is_ablated=True),
}
