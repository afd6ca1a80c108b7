"""The episode loop: a controller drives a simulator."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..errors import InputError
from ..sims.base import Simulator

if TYPE_CHECKING:
    from ..runtime.controller import Step

SETTLING = 2.0  # s for which the stop is applied before an episode is judged
LONGEST_SILENCE = 10.0  # s; a controller that observes nothing never reaches its time limit
OWN_STOPS = ("goal", "phase")  # the reasons of a controller that takes its work to be done


class EpisodeController(Protocol):
    """The methods of a `Controller` that an episode needs. A client of a ROS node has them too."""

    def reset(self, seed: int, route: str | None, /) -> None: ...

    def step(
        self, observation: np.ndarray, dt: float | None = None, /, *, scan: np.ndarray | None = None
    ) -> "Step":
        """`scan` is passed only when there is one."""

    def stop(self, reason: str, /) -> "Step | None": ...


@dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was the latest command, and `phases[t]` its ρ, at the true `states[t]`."""

    seed: int
    states: np.ndarray  # (steps + 1, state size), 1 / rate apart, the settling included
    actions: np.ndarray  # (steps, action size)
    phases: np.ndarray  # (steps,)
    outcome: str  # see `name_outcome`
    reason: str  # why the controller stopped; "" if something else ended the episode
    driven: int  # steps before the stop
    episode_score: float | None
    people: np.ndarray | None = None  # (steps + 1, n, 3): x, y and radius, if there are any


def name_outcome(simulator: Simulator, reason: str) -> str:
    """success, collision, missed, timeout, or the guard's `reason`, once an episode has ended."""
    if simulator.failure:
        return simulator.failure
    if simulator.on_goal:
        return "success"
    if reason == "time_limit":
        return "timeout"
    return "missed" if reason in ("", *OWN_STOPS) else reason


def run_episode(
    controller: EpisodeController,
    simulator: Simulator,
    seed: int = 0,
    published: bool = False,
    route: str | None = None,
) -> Episode:
    """Run until the controller stops, and judge the state `SETTLING` seconds later.

    With `published`, end as the benchmark's authors do; give it a controller with until="time".
    """
    if published and not simulator.published:
        raise InputError(f"task {simulator.task.name} has no published protocol")
    rules = simulator.published if published else None
    limit, ends_on_success = rules or (math.inf, False)
    period = 1 / simulator.task.rate
    controller.reset(seed, route)
    simulator.route = route
    step = _step(controller, simulator.reset(seed), None, simulator.scan())
    states, people, phases = [simulator.state.copy()], [simulator.people], []
    actions: list[np.ndarray] = []
    driven, silence = 0, 0.0
    while len(actions) < limit and not simulator.has_ended:
        if not step.done:
            driven += 1
        elif not rules:
            limit = driven + math.ceil(SETTLING / period - 1e-9)
        observation = simulator.step(step.action if step.done or not silence else None)
        states.append(simulator.state.copy())
        people.append(simulator.people)
        actions.append(step.action)
        phases.append(step.phase)
        if ends_on_success and simulator.on_goal:
            break
        if step.done or simulator.has_ended:
            continue
        silence += period
        if observation is not None:
            step, silence = _step(controller, observation, silence, simulator.scan()), 0.0
        elif silence > LONGEST_SILENCE:
            step = controller.stop("stale") or step
    outcome = name_outcome(simulator, step.reason or ("time_limit" if ends_on_success else ""))
    arrays = np.array(states), np.array(actions), np.array(phases)
    crowd = np.array(people, np.float32) if len(people[0]) else None
    return Episode(seed, *arrays, outcome, step.reason, driven, simulator.episode_score, crowd)


def _step(
    controller: EpisodeController,
    observation: np.ndarray,
    dt: float | None,
    scan: np.ndarray | None,
) -> "Step":
    if scan is None:
        return controller.step(observation, dt)
    return controller.step(observation, dt, scan=scan)


def evaluate(
    controller: EpisodeController,
    simulator: Simulator,
    seeds: Iterable[int],
    published: bool = False,
    route: str | None = None,
) -> list[Episode]:
    """One episode per seed. `metrics.summarise` turns them into figures."""
    return [run_episode(controller, simulator, seed, published, route) for seed in seeds]
