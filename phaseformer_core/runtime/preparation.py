"""From a policy to the arrays that the control step runs on."""

import math

import numpy as np

from ..features import describe_features, feature_sizes
from ..layout import NONE
from ..response.model import describe_response
from ..task import Servo, Task
from .distances import Embedding
from .inference.program import Assembly, Operation, Program, View, assemble
from .policy_checks import check_description, check_tensors
from .policy_file import Description, Policy
from .state import CLOCKS, EpisodeState, StepArrays, StepSettings, WayLayout

TIME_LIMIT = 3  # times the longest demonstration, for a task that sets none
REJOIN = 0.75  # of the distance at which the robot has strayed, which leaves room to steer back


def prepare_arrays(policy: Policy) -> tuple[StepArrays, Embedding]:
    """ValueError if the parts of the policy do not fit each other."""
    description, tensors = policy.description, policy.tensors
    task, envelope, inputs = description.task, description.envelope, description.inputs
    check_description(description)
    features = feature_sizes(task, inputs, len(description.ways))[1]
    check_tensors(policy, features)
    records, embedding = (
        np.zeros(1, StepSettings.dtype),
        Embedding(task, envelope.radius, envelope.units),
    )
    settings: StepSettings = records[0]
    gain, near = description.response.gain, description.objects.near
    describe_features(settings.features, task, inputs, len(description.ways), gain, near)
    for name, symmetry in description.objects.symmetries.items():
        settings.features.layout.entities[list(task.entities).index(name)].folds = symmetry.folds
        settings.usual[task.columns(name)] = symmetry.usual
    describe_response(settings.response, description.response, task)
    settings.point_weights[: len(embedding.weights)] = embedding.weights
    _set_control(settings, description)
    _set_tolerance(settings, description, embedding)
    _set_limits(settings, description)
    _set_goal(settings, task)
    assembly = _assemble(settings, policy, features)
    track, size = _track_table(policy), len(task.robot_columns)
    arrays = StepArrays(
        settings=records,
        episode=np.zeros(1, EpisodeState.dtype),
        scaling=np.array([tensors["input_mean"], tensors["input_gain"]], np.float32),
        paths=embedding(tensors.get("paths", np.zeros((1, 2, size)))).transpose(1, 2, 0).copy(),
        starts=embedding(tensors["starts"]).T.copy(),
        start_ways=tensors["start_routes"].astype(np.int64),
        ways=_way_layouts(description),
        track=track,
        track_points=embedding(track[:, task.robot_columns]),
        program=np.concatenate(assembly.instructions),
        memory=assembly.memory,
        codes=assembly.codes,
        words=assembly.words,
    )
    return arrays, embedding


def _way_layouts(description: Description) -> np.ndarray:
    layouts, first = np.zeros(len(description.ways), WayLayout.dtype), 0
    numbers = {name: number for number, name in enumerate(description.routes)}
    for layout, way in zip(layouts, description.ways, strict=True):
        layout.route, layout.goal_from = numbers[way.route], way.goal_from
        layout.first, layout.last, first = first, first + way.steps - 1, first + way.steps
    return layouts


def _track_table(policy: Policy) -> np.ndarray:
    """See `StepArrays.track`. Angles are unwrapped, so that rows can be interpolated."""
    task, first = policy.description.task, 0
    if not policy.description.inputs.track:
        return np.zeros((1, task.state_size))
    states, actions = policy.tensors["track_states"], policy.tensors["track_actions"]
    table = np.column_stack([states, actions, np.zeros(len(states))])
    table[:, task.angle_columns] = np.unwrap(table[:, task.angle_columns], axis=0)
    for way in policy.description.ways:
        for begins, steps in way.waits:
            table[first + begins :][:steps, -1] = np.arange(steps, 0, -1)
        first += way.steps
    return table


def _set_tolerance(settings: StepSettings, description: Description, embedding: Embedding) -> None:
    task, envelope = description.task, description.envelope
    part, settings.tolerance = task.robot_part, task.tolerance or math.inf
    first = settings.features.layout.parts[task.parts.index(part)].point_column
    columns = slice(first, first + (part.entity.space.lengths or part.entity.size))
    settings.stray_weights[0], settings.stray_weights[1, columns] = (
        1,
        1 / embedding.weights[columns],
    )
    embedded = settings.tolerance * embedding.weights[columns].min()
    settings.surely_near = min(envelope.stray, embedded)
    settings.rejoin, settings.start = (
        min(REJOIN * envelope.stray, embedded),
        min(envelope.start, embedded),
    )


def _assemble(settings: StepSettings, policy: Policy, features: int) -> Assembly:
    description, size = policy.description, policy.description.task.action_size
    # A network that another engine runs still needs a place for its output.
    outputs = description.actions.chunk * size
    placeholder = Program((Operation("constant", (), ("",)),), View(2, 0, outputs))
    network = description.network or placeholder
    estimator = description.estimator or Program((), View(1, 0, 1))
    if (estimator.output.size, network.output.size) != (1, outputs):
        raise ValueError("a network's output has the wrong size")
    assembly = assemble([estimator, network], {**policy.tensors, "": np.zeros(outputs)}, features)
    settings.estimate_at, settings.output_at = assembly.outputs
    settings.phase_at, settings.estimator_length = assembly.phase, len(assembly.instructions[0])
    settings.action_mean[:size] = policy.tensors["action_mean"]
    settings.action_unit[:size] = policy.tensors["action_unit"]
    return assembly


def _set_control(settings: StepSettings, description: Description) -> None:
    task, actions, timing = description.task, description.actions, description.timing
    for section, names in (
        (description.inputs, "ahead"),
        (actions, "chunk execute blend achieved"),
        (timing, "duration longest doubt leeway"),
        (description.envelope, "radius slack stall stray jump speed"),
    ):
        for name in names.split():
            setattr(settings, name, getattr(section, name))
    settings.period, settings.clock = 1 / task.rate, CLOCKS.index(timing.clock)
    settings.time_limit = task.time_limit or TIME_LIMIT * timing.longest
    settings.patience = actions.patience or math.inf
    settings.keeps_time = bool(description.inputs.history or actions.chunk > 1)
    for part in task.parts:
        if servo := part.action.servo:
            settings.servo[part.columns] = _servo_step(servo, 1 / task.rate)
            settings.brake[part.columns], settings.keeps_time = 1 / math.sqrt(servo.stiffness), True


def _set_limits(settings: StepSettings, description: Description) -> None:
    """The limits on commands, and how much motion must be missing for the `stalled` monitor."""
    task, envelope, size = description.task, description.envelope, description.task.action_size
    settings.low[:size], settings.high[:size] = envelope.low, envelope.high
    if targets := description.targets:
        settings.target_rate[:size], settings.first_lead[:size] = targets.rate, targets.first
        settings.held[:, :size] = targets.least_held, targets.most_held
    units = np.array(envelope.units)[task.moved_robot_values]
    settings.action_weights[:size] = 1 / units
    least = max(envelope.slack, 1e-9) * units
    least[np.isin(task.moved_columns, task.turn_columns)] = envelope.slack / max(
        envelope.radius, 1e-9
    )
    least = least.clip(1e-12)
    top = np.abs([envelope.low, envelope.high]).max(axis=0) * np.abs(description.response.gain)
    settings.least_owed[:size] = np.where(task.is_target, 0.4, 1) * least
    settings.hard_owed[:size] = np.where(
        task.is_target, 7 * least, np.maximum(0.3 * top, 3 * least)
    )


def _set_goal(settings: StepSettings, task: Task) -> None:
    settings.goal_target = NONE
    if goal := task.goal:
        states, first = task.goals_in(np.zeros(task.state_size)), task.columns(goal.entity).start
        count, size = states.shape
        settings.goals[:count, first : first + size] = states
        if goal.target:
            settings.goal_target = task.columns(goal.target).start
        settings.goal_entity = list(task.entities).index(goal.entity)
        settings.goal_count, settings.goal_size = count, size
        settings.goal_tolerance, settings.goal_radius = goal.tolerance, goal.radius


def _servo_step(servo: Servo, period: float) -> np.ndarray:
    """(motion, final velocity) over one period, as a matrix on (target - position, velocity)."""
    h, pull, kept = servo.step, servo.stiffness * servo.step, 1 - servo.damping * servo.step
    substep = np.array([[1 - h * pull, -h * kept], [pull, kept]])  # semi-implicit Euler
    offset, velocity = np.linalg.matrix_power(substep, max(1, round(period / h)))
    return np.array([[1, 0] - offset, velocity])
