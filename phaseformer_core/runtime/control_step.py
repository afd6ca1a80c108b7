"""The control step, compiled whole: `prepare`, the policy's network, `finish`."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiling import kernel
from ..features import POSE, write_features
from ..response.model import add_travel, follow, move
from . import action_chunks as playback
from . import commands as limits
from . import distances as guards
from . import phase_clock as clocks
from .inference.operations import run
from .state import ESTIMATOR, GOAL, PHASE, RUNNING, TIME_LIMIT

INVALID, REST, PLAY, PLAN = -1, 0, 1, 2
FEATURE_LIMIT = 1e4  # standard deviations; keeps every sum in the networks finite


class Machine(NamedTuple):
    """Every array that a step touches."""

    settings: np.ndarray  # one SETTINGS record
    episode: np.ndarray  # one EPISODE record
    scaling: np.ndarray  # (2, features): mean, gain
    paths: np.ndarray
    starts: np.ndarray
    start_routes: np.ndarray
    program: np.ndarray  # the estimator's instructions, then the policy's
    memory: np.ndarray
    codes: np.ndarray
    words: np.ndarray


@kernel
def _track(settings: Any, episode: Any, state: np.ndarray, dt: float) -> None:
    """Keep the response in step with the robot, and move `state` to where its commands lead."""
    response = settings.response
    if episode.seen:
        follow(response, episode.motion, episode.action, dt)
        add_travel(response, episode.measured, state, episode.travel)
    else:
        add_travel(response, state, state, episode.travel)
    for index in range(len(state)):
        episode.measured[index] = state[index]
    if not episode.seen:
        limits.begin(settings, episode)
    if settings.ahead:
        move(response, state, episode.motion.pending)


@kernel
def _observe(
    settings: Any, episode: Any, machine: Machine, observation: np.ndarray, dt: float
) -> None:
    robot = settings.layout.entities[settings.layout.robot]
    for index in range(settings.state_size):
        episode.latest[index] = observation[index]
    for index in range(robot.size + 1):
        episode.before[index] = episode.point[index]
    state = episode.latest[robot.column : robot.column + robot.size]
    _track(settings, episode, state, dt)
    guards.embed(state, robot.kind == POSE, settings.radius, settings.weights, episode.point)
    episode.goal_error = guards.goal_error(settings, episode.latest)
    episode.seen += 1
    if episode.seen == 1:
        for index in range(settings.state_size):
            episode.start[index] = observation[index]
        nearest, episode.start_distance = guards.nearest_start(
            machine.starts, episode.point, episode
        )
        episode.route = machine.start_routes[nearest]


@kernel
def _write_inputs(settings: Any, episode: Any, machine: Machine) -> None:
    memory, scaling = machine.memory, machine.scaling
    goal = settings.goals[0]
    write_features(settings.layout, episode.window, episode.start, goal, episode.route, memory)
    for index in range(scaling.shape[1]):
        value = (memory[index] - scaling[0, index]) * scaling[1, index]
        memory[index] = min(value, FEATURE_LIMIT) if value > -FEATURE_LIMIT else -FEATURE_LIMIT


@kernel
def _reason(settings: Any, episode: Any, machine: Machine, dt: float) -> int:
    """Why the episode ends at this observation, or RUNNING."""
    if settings.guards:
        danger = guards.check(settings, episode, machine.paths, dt)
        if danger != RUNNING:
            return danger
    if episode.goal_error < settings.goal_tolerance and episode.phase >= settings.goal_from:
        return GOAL
    if settings.ends_with_phase and episode.phase == 1:
        return PHASE
    return TIME_LIMIT if episode.elapsed >= settings.time_limit - 1e-9 else RUNNING


@kernel
def prepare(machine: Machine, observation: np.ndarray, dt: float, phase: float) -> int:
    """Take in an observation, and say what is left to do. A `phase` below 0 means our own."""
    settings, episode = machine.settings[0], machine.episode[0]
    for value in observation:
        if not math.isfinite(value):
            return INVALID
    if episode.reason != RUNNING and episode.seen:
        return REST
    _observe(settings, episode, machine, observation, dt)
    dt = dt if episode.seen > 1 else settings.period
    seconds = dt * episode.pace  # of demonstration; the pace is 0 until the first command
    episode.elapsed += seconds
    episode.waited += dt
    playback.watch_for_stall(settings, episode, seconds)
    ticks = playback.count_ticks(settings, episode, dt)
    if ticks:
        playback.remember(settings, episode, ticks)
        _write_inputs(settings, episode, machine)
    if phase >= 0:
        clocks.raise_phase(episode, phase)
    else:
        clocks.advance(settings, episode, machine.paths, seconds)
        if ticks and settings.clock == ESTIMATOR:
            estimator = machine.program[: settings.estimator_length]
            run(estimator, machine.memory, machine.codes, machine.words)
            clocks.raise_phase(episode, machine.memory[settings.estimate_at])
    machine.memory[settings.phase_at] = episode.phase
    episode.reason = episode.reason or _reason(settings, episode, machine, dt)
    if episode.reason != RUNNING:
        limits.halt(settings, episode)
    if episode.reason != RUNNING or not ticks:
        return REST
    return PLAN if playback.age_plan(settings, episode, ticks) else PLAY


@kernel
def finish(machine: Machine, work: int, action: np.ndarray) -> tuple[float, int]:
    """Write the action, and return ρ and the reason to stop, or INVALID."""
    settings, episode = machine.settings[0], machine.episode[0]
    if work == PLAN:
        playback.add_plan(settings, episode, machine.memory[settings.output_at :])
    if work >= PLAY:
        limits.command(settings, episode)
    for index in range(len(action)):
        action[index] = episode.action[index]
    return episode.phase, INVALID if work == INVALID else episode.reason


@kernel
def step(
    machine: Machine, observation: np.ndarray, dt: float, phase: float, action: np.ndarray
) -> tuple[float, int]:
    work = prepare(machine, observation, dt, phase)
    if work == PLAN:
        network = machine.program[machine.settings[0].estimator_length :]
        run(network, machine.memory, machine.codes, machine.words)
    return finish(machine, work, action)
