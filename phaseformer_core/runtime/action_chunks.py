"""Past observations and planned actions, both kept at the task's rate."""

import math

from ..compiling import inline
from ..features import frame_at, shift_targets
from ..geometry import wrap
from ..layout import NONE, rotate_action
from ..spaces.joints import distance
from . import tracks
from .state import EpisodeState, StepArrays, StepSettings

EARLY = 0.25  # of a period: an observation this much ahead of its time still counts
SKIP = 2  # steps of the plan for each step in which nothing happens
OBJECT_WEIGHT = 5.0  # an object that is being nudged moves much less than the robot


@inline
def count_ticks(settings: StepSettings, episode: EpisodeState, dt: float) -> int:
    """How many of the task's steps this observation completes."""
    if episode.seen == 1 or not settings.keeps_time:
        return 1
    episode.due += dt / settings.period
    ticks = int(episode.due + EARLY)
    episode.due -= ticks
    return ticks


@inline
def update_history(settings: StepSettings, episode: EpisodeState, ticks: int) -> None:
    """Put the latest observation at the front of the window, and interpolate any missed steps."""
    layout, window = settings.features.layout, episode.window
    for at in range(layout.state_size):
        now = episode.latest[at]
        change = 0.0 if episode.seen == 1 else now - window[0, at]
        if layout.is_angle[at]:
            change = wrap(change)
        for age in range(settings.features.history, -1, -1):
            missed = age < ticks or episode.seen == 1
            window[age, at] = now - change * age / ticks if missed else window[age - ticks, at]


@inline
def age_plan(settings: StepSettings, episode: EpisodeState, ticks: int) -> bool:
    """Drop the actions whose time has passed, and say whether to plan again."""
    for step in range(settings.chunk):
        kept = step + ticks < settings.chunk
        episode.plan_weights[step] = episode.plan_weights[step + ticks] if kept else 0.0
        for index in range(settings.response.action_size):
            episode.plan[step, index] = episode.plan[step + ticks, index] if kept else 0.0
    episode.age += ticks
    return episode.seen == 1 or episode.age >= settings.execute


@inline
def add_plan(settings: StepSettings, episode: EpisodeState, arrays: StepArrays) -> None:
    """Average the network's chunk into the plan; each older one weighs `blend` times less."""
    features, action = settings.features, episode.scratch
    size, angle = features.layout.action_size, frame_at(features, episode.latest)[2]
    cos, sin, output = math.cos(angle), math.sin(angle), arrays.memory[settings.output_at :]
    for step in range(settings.chunk):
        for index in range(size):
            scaled = output[step * size + index] * settings.action_unit[index]
            action[index] = scaled + settings.action_mean[index]
        rotate_action(features.layout, action, cos, sin)
        if features.track:
            tracks.add_command(settings, episode, arrays, step, action)
        elif not settings.achieved:
            shift_targets(features, episode.latest, action, 1.0)
        episode.plan_weights[step] = settings.blend * episode.plan_weights[step] + 1
        for index in range(size):
            planned = episode.plan[step, index]
            episode.plan[step, index] += (action[index] - planned) / episode.plan_weights[step]
    episode.age = 0


@inline
def count_idle_time(settings: StepSettings, episode: EpisodeState, seconds: float) -> None:
    """Count the time since the robot last got anywhere, or the error to the goal last changed."""
    size = settings.features.layout.point_size
    moved = distance(episode.idle_point, episode.point[:size])
    if settings.features.goal != NONE:
        moved += OBJECT_WEIGHT * abs(episode.goal_error - episode.idle_goal_error)
    layout = settings.features.layout
    for number in range(layout.part_count):
        part = layout.parts[number]
        for at in range(part.column, part.end if part.grips else part.column):
            moved += abs(episode.travel[at] - episode.idle_travel[at]) * settings.action_weights[at]
    episode.idle += seconds
    if moved > settings.stall or episode.seen == 1:
        episode.idle, episode.idle_goal_error = 0.0, episode.goal_error
        for index in range(size):
            episode.idle_point[index] = episode.point[index]
        for index in range(layout.action_size):
            episode.idle_travel[index] = episode.travel[index]


@inline
def step_to_play(settings: StepSettings, episode: EpisodeState) -> int:
    """Index of the planned action to send: 0, or a later one while the robot is idle.

    A deterministic policy that plans to wait and then move will plan the same again, for ever.
    Playing ever later steps of its own plan gets it out, with no noise.
    """
    late = (episode.idle - settings.patience) / settings.period + EARLY
    return min(SKIP * int(late), settings.chunk - 1 - episode.age) if late > 0 else 0
