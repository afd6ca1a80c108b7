"""What a network sees, and the frame that it answers in. Training and the robot share these."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from . import actions, rotations, spaces
from .compiling import inline
from .geometry import Pose
from .layout import NONE, EntityLayout, Layout, describe_task
from .recipe import Inputs
from .structs import Struct, array
from .task import MAX_ACTION, MAX_STATE, Task

WORLD = (0.0, 0.0, 0.0)
MAX_AIM = MAX_STATE + MAX_ACTION  # see `write_features`
MAX_PAIRS = 32  # of entities whose offset is seen; those with a hand come first
NEAR_TURN = 0.2  # rad: the scale of a rotation's close-up


class Features(Struct):
    """A task and a recipe's `inputs`, as kernels read them."""

    layout: Layout
    robot: int  # this and the next two are indices of entities
    frame: int  # or NONE
    goal: int  # or NONE, if the network is not told of a goal
    history: int  # steps
    routes: int  # 0 if there is no choice
    relative: bool
    track: bool
    fine_count: int
    fine: np.ndarray = array(4)  # the scale of each close-up of the goal
    goal_radius: float
    near: float  # the scale of an offset's close-up
    pair_count: int
    pairs: np.ndarray = array(MAX_PAIRS, 2, of=int)  # a passive entity, and another
    gain: np.ndarray = array(MAX_ACTION)  # of the robot's response


def describe_features(
    features: Features,
    task: Task,
    inputs: Inputs,
    routes: int = 1,
    gain: Sequence[float] = (),
    near: float = 1.0,
) -> Features:
    """Fill in `features`, and return it."""
    describe_task(features.layout, task)
    names = list(task.entities)
    features.gain[: task.action_size] = gain or 1.0
    # On a track, actions are relative to the track's own.
    features.track, features.relative = inputs.track, inputs.relative and not inputs.track
    features.history = inputs.history
    features.robot = names.index(task.robot)
    features.frame = names.index(task.frame) if features.relative and task.frame else NONE
    features.goal, features.routes = NONE, routes if routes > 1 and not inputs.track else 0
    if task.goal and sees_goal(task, inputs):
        features.goal, features.goal_radius = names.index(task.goal.entity), task.goal.radius
        features.fine_count = len(inputs.fine)
        features.fine[: len(inputs.fine)] = np.multiply(inputs.fine, task.goal.tolerance)
    if inputs.offsets and features.frame == NONE and (pairs := _pairs(task)):
        features.near, features.pair_count = near, len(pairs)
        features.pairs[: len(pairs)] = [[names.index(name) for name in pair] for pair in pairs]
    return features


def _pairs(task: Task) -> list[tuple[str, str]]:
    pairs = [(name, part.name) for name in task.passive for part in task.parts]
    pairs += combinations(task.passive, 2)
    sizes = {name: entity.coordinates for name, entity in task.entities.items()}
    return [(a, b) for a, b in pairs if sizes[a] == sizes[b] > 0][:MAX_PAIRS]


def sees_goal(task: Task, inputs: Inputs) -> bool:
    """A goal can be an input if it is one whole state of an object."""
    goal = task.goal
    if not (goal and inputs.goal and goal.entity in task.passive):
        return False
    return [len(state) for state in goal.states] == [task.entities[goal.entity].size]


def feature_sizes(task: Task, inputs: Inputs, routes: int = 1) -> tuple[list[int], int]:
    """How many features each entity has, and how many there are with the passive ones' start."""
    features = describe_features(Features.zeros(), task, inputs, routes)
    window, out = np.zeros((inputs.history + 1, MAX_AIM)), np.zeros(64 * MAX_STATE, "f4")
    state, entities = window[0], range(len(task.entities))
    sizes = [int(_write_entity(features, index, window, state, 0, out)) for index in entities]
    return sizes, int(write_features(features, window, state, state, 0, out))


@inline
def frame_at(features: Features, observation: np.ndarray) -> Pose:
    """The pose along whose axes the network sees, and answers."""
    if features.frame == NONE:
        return WORLD
    entity = features.layout.entities[features.frame]
    state, centre = observation[entity.column : entity.end], (entity.centre_x, entity.centre_y)
    return spaces.frame_of(entity.space, state, centre)


@inline
def _write_state(
    entity: EntityLayout, observation: np.ndarray, frame: Pose, out: np.ndarray
) -> int:
    state, centre = observation[entity.column : entity.end], (entity.centre_x, entity.centre_y)
    return spaces.write_state(entity.space, state, centre, frame, out)


@inline
def _write_change(
    entity: EntityLayout, start: np.ndarray, end: np.ndarray, frame: Pose, out: np.ndarray
) -> int:
    first, last, centre = entity.column, entity.end, (entity.centre_x, entity.centre_y)
    spaces.write_change(entity.space, start[first:last], end[first:last], centre, frame, out)
    return last - first


@inline
def _write_goal(
    features: Features, observation: np.ndarray, goal: np.ndarray, frame: Pose, out: np.ndarray
) -> int:
    """The offset to the goal, then close-ups tanh(offset / fine) that resolve its last part.

    An angle in the offset becomes its sine, and its cosine comes last.
    """
    entity = features.layout.entities[features.goal]
    is_angle = features.layout.is_angle[entity.column : entity.end]
    n = _write_change(entity, observation, goal, frame, out)
    for level in range(features.fine_count):
        for index in range(len(is_angle)):
            arm = features.goal_radius if is_angle[index] else 1.0
            out[n] = math.tanh(arm * out[index] / features.fine[level])
            n += 1
    for index in range(len(is_angle)):
        if is_angle[index]:
            out[index], out[n] = math.sin(out[index]), math.cos(out[index])
            n += 1
    return n


@inline
def _write_offset(features: Features, pair: int, observation: np.ndarray, out: np.ndarray) -> int:
    """From one entity to another, and the turn if both have a rotation; each with a close-up."""
    entities, n = features.layout.entities, 0
    to, origin = entities[features.pairs[pair, 0]], entities[features.pairs[pair, 1]]
    for axis in range(to.coordinates):
        offset = observation[to.column + axis] - observation[origin.column + axis]
        out[n], out[n + 1] = offset, math.tanh(offset / features.near)
        n += 2
    if to.quaternion != NONE and origin.quaternion != NONE:
        q, p = rotations.unit(observation[to.quaternion :]), observation[origin.quaternion :]
        seen = rotations.multiply(rotations.inverse(rotations.unit(p)), q)
        for own in (1.0, 0.0, 0.0), (0.0, 0.0, 1.0):
            for value in rotations.rotate(seen, own):
                out[n], out[n + 1] = value, math.tanh(value / NEAR_TURN)
                n += 2
    return n


@inline
def _write_track(
    layout: Layout, entity: EntityLayout, observation: np.ndarray, aim: np.ndarray, out: np.ndarray
) -> int:
    """The entity's error from the track, then the track's velocities for it.

    Neither says where the robot is, so the network is the same for a route of any length.
    """
    first, last = entity.column, entity.end
    spaces.difference(entity.space, aim[first:last], observation[first:last], out)
    n = last - first
    for index in range(layout.action_size):
        if first <= layout.moved[index] < last and not layout.is_target[index]:
            out[n] = aim[layout.state_size + index]
            n += 1
    return n


@inline
def _write_entity(
    features: Features,
    index: int,
    window: np.ndarray,
    aim: np.ndarray,
    route: int,
    out: np.ndarray,
) -> int:
    entity, now, n = features.layout.entities[index], window[0], 0
    frame = frame_at(features, now)
    if features.track:
        frame = spaces.frame_of(entity.space, aim[entity.column : entity.end], (0.0, 0.0))
        n += _write_track(features.layout, entity, now, aim, out)
    # An entity is always at the origin of its own frame. With no goal to place it, the world does.
    elif index != features.frame:
        n += _write_state(entity, now, frame, out)
    elif index != features.goal:
        n += _write_state(entity, now, WORLD, out)
    if index == features.goal:
        n += _write_goal(features, now, aim, frame, out[n:])
    for pair in range(features.pair_count):
        if features.pairs[pair, 0] == index:
            n += _write_offset(features, pair, now, out[n:])
    if index == features.robot:
        for other in range(features.routes):
            out[n + other] = other == route
        n += features.routes
    for age in range(1, features.history + 1):
        n += _write_change(entity, window[age], window[age - 1], frame, out[n:])
    return n


@inline
def write_features(
    features: Features,
    window: np.ndarray,
    start: np.ndarray,
    aim: np.ndarray,
    route: int,
    out: np.ndarray,
) -> int:
    """Write each entity's features, then where the passive ones began. Returns how many there are.

    `window[k]` is the observation k steps ago. `start` is laid out as an observation. So is `aim`,
    the goal; on a track it is the track's state, followed by its action.
    """
    layout, n = features.layout, 0
    for index in range(layout.entity_count):
        n += _write_entity(features, index, window, aim, route, out[n:])
    for index in range(layout.entity_count):
        if layout.entities[index].is_passive:
            n += _write_state(layout.entities[index], start, WORLD, out[n:])
    return n


@inline
def shift_targets(
    features: Features, observation: np.ndarray, action: np.ndarray, sign: float
) -> None:
    """Add (+1) or remove (-1) the robot's position, where targets are relative to it."""
    layout = features.layout
    for index in range(layout.part_count):
        part = layout.parts[index]
        # A quaternion has no one sign, so it is never given outright.
        if features.relative or (part.quaternion != NONE and not features.track):
            own, gains = action[part.column : part.end], features.gain[part.column : part.end]
            actions.shift(part.kind, own, observation[part.entity.column :], gains, sign)
