"""From a policy to the arrays that the control step runs on, with every size checked."""

import math
from typing import Any

import msgspec
import numpy as np

from ..features import feature_sizes, make_layout
from ..response.model import response_record
from ..task import Servo, Task
from .control_step import Machine
from .distances import embedded
from .inference.program import Operation, Program, View, assemble
from .policy_file import Description, Policy
from .state import CLOCKS, EPISODE, MAX_PATHS, MAX_STARTS, SETTINGS

TIME_LIMIT = 3  # times the longest demonstration, for a task that sets none


def build_machine(policy: Policy) -> Machine:
    """ValueError if the parts of the policy do not fit each other."""
    description, tensors = policy.description, policy.tensors
    task, records = description.task, np.zeros(1, SETTINGS)
    settings = records[0]
    _check_sizes(description)
    gain = description.response.gain
    settings["layout"] = make_layout(task, description.inputs, description.routes, gain)
    features = feature_sizes(settings["layout"])[1]
    _check(policy, features)
    _set_control(settings, description)
    _set_response(settings, description)
    _set_goal(settings, task)
    for name in "action_mean", "action_unit":
        settings[name][: task.action_size] = tensors[name]

    # A network that runs elsewhere still needs a place for its output.
    outputs = description.actions.chunk * task.action_size
    network = description.network or Program(
        (Operation("constant", (), ("",)),), View(2, 0, outputs)
    )
    estimator = description.estimator or Program((), View(1, 0, 1))
    if (estimator.output.size, network.output.size) != (1, outputs):
        raise ValueError("a network's output has the wrong size")
    assembly = assemble([estimator, network], {**tensors, "": np.zeros(outputs)}, features)
    settings["estimate_at"], settings["output_at"] = assembly.outputs
    settings["phase_at"] = assembly.phase
    settings["estimator_length"] = len(assembly.instructions[0])

    space = distance_space(description)
    return Machine(
        settings=records,
        episode=np.zeros(1, EPISODE),
        scaling=np.array([tensors["input_mean"], tensors["input_gain"]], np.float32),
        paths=embedded(tensors["paths"], *space).transpose(1, 2, 0).copy(),
        starts=embedded(tensors["starts"], *space).T.copy(),
        start_routes=tensors["start_routes"].astype(np.int8),
        program=np.concatenate(assembly.instructions),
        memory=assembly.memory,
        codes=assembly.codes,
        words=assembly.words,
    )


def distance_space(description: Description) -> tuple[bool, float, np.ndarray]:
    """The arguments with which `guards.embedded` places the robot's states."""
    envelope = description.envelope
    return description.task.action.kind == "twist", envelope.radius, 1 / np.array(envelope.units)


def _check_sizes(description: Description) -> None:
    task, targets = description.task, description.targets
    per_action = [description.response.gain, *(msgspec.structs.astuple(targets) if targets else ())]
    if (
        {len(values) for values in per_action} != {task.action_size}
        or len(description.envelope.units) != task.entities[task.robot].size
        or (targets is None) == (task.action.kind == "position")
    ):
        raise ValueError("its response or its limits do not fit its task")


def _check(policy: Policy, features: int) -> None:
    description, task = policy.description, policy.description.task
    robot, actions = task.entities[task.robot].size, task.action_size
    shapes = {
        "input_mean": [(features, features)],
        "input_gain": [(features, features)],
        "action_mean": [(actions, actions)],
        "action_unit": [(actions, actions)],
        "starts": [(1, MAX_STARTS), (robot, robot)],
        "paths": [(1, MAX_PATHS), (2, 100_000), (robot, robot)],
    }
    for name, bounds in shapes.items():
        shape = np.shape(policy.tensors.get(name, 0))
        fits = (low <= size <= high for size, (low, high) in zip(shape, bounds, strict=True))
        if len(shape) != len(bounds) or not all(fits):
            raise ValueError(f"`{name}` is missing or has the wrong shape")
    routes = policy.tensors.get("start_routes", np.zeros(0))
    if (
        routes.shape != policy.tensors["starts"].shape[:1]
        or not np.isin(routes, range(description.routes)).all()
    ):
        raise ValueError("`start_routes` does not fit `starts`")
    if not all(np.isfinite(values).all() for values in policy.tensors.values()):
        raise ValueError("a weight is not finite")
    # The envelope's limits must be an action's, and lie within the task's.
    low, high = description.envelope.low, description.envelope.high
    msgspec.convert(
        msgspec.to_builtins(task.action) | {"low": low, "high": high}, type(task.action)
    )
    if len(low) != actions or np.less(low + task.action.high, task.action.low + high).any():
        raise ValueError("its action limits exceed its task's")
    if description.actions.achieved and not task.action.servo:
        raise ValueError("it predicts achieved motion, but its task has no servo")


def _set_control(settings: Any, description: Description) -> None:
    task, actions, timing = description.task, description.actions, description.timing
    for section, names in (
        (task, "state_size action_size"),
        (actions, "chunk execute blend achieved"),
        (timing, "duration longest goal_from"),
        (description.envelope, "radius slack stall start stray jump speed"),
    ):
        for name in names.split():
            settings[name] = getattr(section, name)
    settings["low"][: task.action_size] = description.envelope.low
    settings["high"][: task.action_size] = description.envelope.high
    settings["period"], settings["clock"] = 1 / task.rate, CLOCKS.index(timing.clock)
    settings["time_limit"] = task.time_limit or TIME_LIMIT * timing.longest
    settings["patience"] = actions.patience or math.inf
    servo = task.action.servo
    settings["remembers"] = bool(description.inputs.history or actions.chunk > 1 or servo)
    if servo:
        settings["servo"] = _servo_response(servo, 1 / task.rate)
        settings["brake"] = 1 / math.sqrt(servo.stiffness)


def _set_response(settings: Any, description: Description) -> None:
    """The response, and how much motion must be missing for a stall (see `stall.has_stalled`)."""
    task, envelope, size = description.task, description.envelope, description.task.action_size
    settings["response"] = response_record(description.response, task)
    settings["ahead"] = description.inputs.ahead
    settings["weights"][: len(envelope.units)] = distance_space(description)[2]
    least = max(envelope.slack, 1e-9) * np.array(envelope.units[:size])
    if targets := description.targets:
        settings["target_rate"][:size], settings["first_lead"][:size] = targets.rate, targets.first
        settings["held"][:, :size] = targets.least_held, targets.most_held
        least, hard = 0.4 * least, 7 * least
    else:
        least[1:] /= max(envelope.radius, 1e-9) if task.action.kind == "twist" else 1
        top = np.abs([envelope.low, envelope.high]).max(axis=0) * np.abs(description.response.gain)
        hard = np.maximum(0.3 * top, 3 * least)
    settings["least_owed"][:size], settings["hard_owed"][:size] = least, hard


def _set_goal(settings: Any, task: Task) -> None:
    if goal := task.goal:
        count, size, first = len(goal.states), len(goal.states[0]), task.columns(goal.entity).start
        settings["goals"][:count, first : first + size] = goal.states
        settings["goal_entity"] = list(task.entities).index(goal.entity)
        settings["goal_count"], settings["goal_size"] = count, size
        settings["goal_tolerance"], settings["goal_radius"] = goal.tolerance, goal.radius


def _servo_response(servo: Servo, period: float) -> np.ndarray:
    """(motion, final velocity) over one period, as a matrix on (target - position, velocity)."""
    h, pull, kept = servo.step, servo.stiffness * servo.step, 1 - servo.damping * servo.step
    substep = np.array([[1 - h * pull, -h * kept], [pull, kept]])  # semi-implicit Euler
    offset, velocity = np.linalg.matrix_power(substep, max(1, round(period / h)))
    return np.array([[1, 0] - offset, velocity])
