"""How long one call takes, on observations from the policy's own episodes."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...evaluation.episodes import run_episode
from ...layout import as_observations
from ...runtime.controller import Controller
from ...sims.base import make_simulator

TURN = 0.05  # s that one contender runs before the next has its turn
WARM_UP = 3  # calls of a turn that refill the caches, and are not counted

#: Times some calls, in nanoseconds each.
Timer = Callable[[], list[int]]


class Timing(NamedTuple):
    """In microseconds, including one reading of the clock."""

    median: float
    p99: float
    mean: float


def observations_for(controller: Controller) -> list[np.ndarray]:
    """One episode's, for as long as the controller is not done: a stop costs nearly nothing."""
    task = controller.task
    if task.simulator and controller.policy.description.network:
        episode = run_episode(controller, make_simulator(task))
        return list(episode.states[: max(episode.driven, 1)])
    return list(as_observations(task, controller.policy.tracks[0].states))


def _readings(controller: Controller) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Observations, each with its scan or None. Only a simulator can give scans."""
    if not (controller.needs_scans and controller.task.simulator):
        return [(observation, None) for observation in observations_for(controller)]
    simulator, readings = make_simulator(controller.task), []
    observation: np.ndarray | None = simulator.reset(0)
    controller.reset()
    while observation is not None:
        readings.append((observation, scan := simulator.scan()))
        step = controller.step(observation, scan=scan)
        observation = None if step.done else simulator.step(step.action)
    return readings


def controller_timer(controller: Controller) -> Timer:
    """Whole steps, with the episode begun again, untimed, whenever it ends."""
    readings, clock, step = _readings(controller), time.perf_counter_ns, controller.step
    least = controller.policy.description.actions.execute

    def timer() -> list[int]:
        controller.reset()
        times: list[int] = []
        deadline = clock() + TURN * 1e9
        for observation, scan in readings:
            began = clock()
            done = step(observation, None, None, scan).done
            ended = clock()
            if done and times:
                break
            times.append(ended - began)
            if ended > deadline and len(times) % least == 0:
                break
        return times

    return timer


def call_timer(call: Callable[[], Any]) -> Timer:
    clock = time.perf_counter_ns

    def timer() -> list[int]:
        times = []
        for _ in range(50):
            began = clock()
            call()
            times.append(clock() - began)
        return times

    return timer


def time_interleaved(timers: Mapping[str, Timer], seconds: float) -> dict[str, Timing]:
    """Give each contender `seconds` in all, in short turns, so that all meet the same machine."""
    times: dict[str, list[int]] = {name: [] for name in timers}
    finish = time.perf_counter() + seconds * len(timers)
    while time.perf_counter() < finish or not all(times.values()):
        for name, timer in timers.items():
            turn, deadline = timer(), time.perf_counter() + TURN
            while time.perf_counter() < deadline:
                turn += timer()
            times[name] += turn[WARM_UP if len(turn) > 10 * WARM_UP else 0 :]
    return {name: _timing(nanoseconds) for name, nanoseconds in times.items()}


def time_controller(controller: Controller, seconds: float = 1.0) -> Timing:
    return time_interleaved({"step": controller_timer(controller)}, seconds)["step"]


def _timing(nanoseconds: Sequence[int]) -> Timing:
    median, p99 = np.quantile(nanoseconds, [0.5, 0.99]) / 1000
    return Timing(float(median), float(p99), float(np.mean(nanoseconds)) / 1000)
