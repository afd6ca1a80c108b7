"""The control step, compiled whole: `prepare`, the policy's network, `finish`."""

import math

import numpy as np

from ..compiling import inline, kernel
from ..features import write_features
from ..layout import add_travel, align_states, embed_robot, move_robot
from ..response.model import follow
from . import action_chunks, commands, distances, monitors, phase_clock, resuming, tracks
from .inference.operations import run
from .reasons import FIRST_MONITOR, GOAL, PHASE, RUNNING, TIME_LIMIT
from .state import ESTIMATOR, EpisodeState, StepArrays, StepSettings

#: What `prepare` leaves to do: refuse the observation, repeat the command, play the plan, or
#: run the network first.
INVALID, REPEAT, PLAY, PLAN = -1, 0, 1, 2
FEATURE_LIMIT = 1e4  # standard deviations; keeps every sum in the networks finite


@inline
def _track(
    settings: StepSettings, episode: EpisodeState, observation: np.ndarray, dt: float
) -> None:
    """Update the measured and the expected travel, and set `latest`."""
    layout = settings.features.layout
    for index in range(layout.state_size):
        episode.latest[index] = observation[index]
    has_past = episode.seen or episode.has_way
    align_states(layout, episode.latest, episode.measured[:] if has_past else settings.usual[:])
    for index in range(layout.state_size):
        if not episode.seen:
            episode.measured[index] = episode.latest[index]
        if not episode.has_way:
            episode.start[index] = episode.latest[index]
    for index in range(layout.action_size):
        episode.last_travel[index] = episode.travel[index]
    add_travel(layout, episode.measured, episode.latest, episode.travel)
    for index in range(layout.state_size):
        episode.measured[index] = episode.latest[index]
    if episode.seen:
        follow(settings.response, episode.motion, episode.action, dt)
    else:
        commands.begin(settings, episode)
    if settings.ahead:
        move_robot(layout, episode.latest, episode.motion.pending)


@inline
def _locate(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    """Place the robot against its demonstrations and its goal. The first step chooses the way."""
    layout = settings.features.layout
    for index in range(layout.point_size):
        episode.last_point[index] = episode.point[index]
    embed_robot(layout, episode.latest, settings.radius, settings.point_weights, episode.point)
    episode.goal_error = distances.goal_error(settings, episode.latest)
    if episode.seen == 1 and episode.is_resuming:
        resuming.resume(settings, episode, arrays)
    elif episode.seen == 1:
        nearest = distances.nearest_start(arrays, episode.point, episode.asked_route)
        episode.way, episode.start_distance = nearest
        episode.has_way = episode.start_distance <= settings.start or not settings.guards


@inline
def _set_aim(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    if settings.features.track:
        tracks.set_aim(settings, episode, arrays)
    elif episode.seen == 1:
        for index in range(settings.features.layout.state_size):
            episode.aim[index] = settings.goals[0, index]


@inline
def _write_inputs(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    memory, scaling = arrays.memory, arrays.scaling
    write_features(
        settings.features, episode.window, episode.start, episode.aim, episode.way, memory
    )
    for index in range(scaling.shape[1]):
        value = (memory[index] - scaling[0, index]) * scaling[1, index]
        memory[index] = min(value, FEATURE_LIMIT) if value > -FEATURE_LIMIT else -FEATURE_LIMIT


@inline
def _reason(settings: StepSettings, episode: EpisodeState, arrays: StepArrays, dt: float) -> int:
    """Why the episode ends at this observation, or RUNNING. Also sets the monitors' speed scale."""
    episode.speed_scale = 1 - max(episode.asked_slowing, episode.rejoining)
    for index in range(monitors.COUNT if settings.guards else 0):
        scale = monitors.check(index, settings, episode, arrays, dt)
        if not scale >= 0:
            return FIRST_MONITOR + index
        episode.speed_scale = min(episode.speed_scale, scale)
    goal_from = arrays.ways[episode.way].goal_from
    if episode.goal_error < settings.goal_tolerance and episode.phase >= goal_from:
        return GOAL
    if settings.ends_with_phase and episode.phase == 1:
        return PHASE
    return TIME_LIMIT if episode.elapsed >= settings.time_limit - 1e-9 else RUNNING


@inline
def prepare(arrays: StepArrays, observation: np.ndarray, dt: float, phase: float) -> int:
    """Take in an observation, and say what is left to do. A `phase` below 0 means our own."""
    settings, episode = arrays.settings[0], arrays.episode[0]
    for value in observation:
        if not math.isfinite(value):
            return INVALID
    if episode.reason != RUNNING and episode.seen:
        return REPEAT
    _track(settings, episode, observation, dt)
    episode.seen += 1
    _locate(settings, episode, arrays)
    dt = dt if episode.seen > 1 else settings.period
    pace = episode.pace
    if episode.wait_left:  # a wait is not drawn out by setting off gently
        pace = min(pace / (1 - episode.rejoining), 1.0)
    seconds = dt * pace  # of demonstration; the pace is 0 until the first command
    episode.elapsed += seconds
    episode.waited += dt
    action_chunks.count_idle_time(settings, episode, seconds)
    ticks = action_chunks.count_ticks(settings, episode, dt)
    if phase >= 0:
        phase_clock.take_phase(settings, episode, phase)
    else:
        phase_clock.advance(settings, episode, arrays, seconds)
    _set_aim(settings, episode, arrays)
    if episode.rejoining:
        resuming.speed_up(settings, episode, arrays, dt)
    if ticks:
        action_chunks.update_history(settings, episode, ticks)
        _write_inputs(settings, episode, arrays)
        if phase < 0 and settings.clock >= ESTIMATOR:
            arrays.memory[settings.phase_at] = episode.phase
            estimator = arrays.program[: settings.estimator_length]
            run(estimator, arrays.memory, arrays.codes, arrays.words)
            phase_clock.take_estimate(settings, episode, arrays.memory[settings.estimate_at])
    arrays.memory[settings.phase_at] = episode.phase
    episode.reason = episode.reason or _reason(settings, episode, arrays, dt)
    if episode.reason != RUNNING:
        commands.halt(settings, episode)
    if episode.reason != RUNNING or not ticks:
        return REPEAT
    return PLAN if action_chunks.age_plan(settings, episode, ticks) else PLAY


@inline
def finish(arrays: StepArrays, work: int, action: np.ndarray) -> tuple[float, int]:
    """Write the action, and return ρ and the reason to stop, or INVALID."""
    settings, episode = arrays.settings[0], arrays.episode[0]
    if work == PLAN:
        action_chunks.add_plan(settings, episode, arrays)
    if work >= PLAY:
        commands.command(settings, episode)
    for index in range(len(action)):
        action[index] = episode.action[index]
    return episode.phase, INVALID if work == INVALID else episode.reason


@kernel
def step(
    arrays: StepArrays, observation: np.ndarray, dt: float, phase: float, action: np.ndarray
) -> tuple[float, int]:
    """`prepare` and `finish`, around the policy's lowered network."""
    work = prepare(arrays, observation, dt, phase)
    if work == PLAN:
        network = arrays.program[arrays.settings[0].estimator_length :]
        run(network, arrays.memory, arrays.codes, arrays.words)
    return finish(arrays, work, action)


#: The two halves by themselves, for a network that another engine runs.
prepare_step, finish_step = kernel(prepare), kernel(finish)
