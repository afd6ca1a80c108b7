"""Reading by attribute. To be deleted once the bag reader and the nodes use `MESSAGE_TYPES`."""

import math
from typing import Any

from ..errors import InputError
from ..task import Entity, Task


def read_state(message: Any, entity: Entity, unit: float) -> tuple[float, ...]:
    """An entity's state, in task units, from a pose, odometry, point or joint state message."""
    if entity.kind == "vector":
        return _joints(message, "position", entity)
    while hasattr(message, "pose"):
        message = message.pose
    place = getattr(message, "position", None) or getattr(message, "point", message)
    if entity.kind == "point":
        return place.x / unit, place.y / unit
    yaw = message.theta if hasattr(message, "theta") else _yaw(message.orientation)
    return place.x / unit, place.y / unit, yaw


def read_action(message: Any, task: Task) -> tuple[float, ...]:
    """An action, in task units, from a twist, point, pose or joint state message."""
    robot = task.entities[task.robot]
    if robot.kind == "vector":
        return _joints(message, task.action.kind, robot)
    if task.action.kind == "position":
        return read_state(message, robot, task.unit)
    twist = getattr(message, "twist", message)
    second = twist.angular.z if task.action.kind == "twist" else twist.linear.y / task.unit
    return twist.linear.x / task.unit, second


def is_zero_velocity(message: Any) -> bool:
    """Whether a command asks for no motion: a twist, or joint velocities, all zero."""
    twist = getattr(message, "twist", message)
    if hasattr(twist, "angular"):
        return not any(part.x or part.y or part.z for part in (twist.linear, twist.angular))
    velocity = getattr(message, "velocity", ())
    return len(velocity) > 0 and not any(velocity) and not len(message.position)


def _yaw(q: Any) -> float:
    """NaN for the all-zero quaternion, which trackers send for a body that they have lost."""
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def _joints(message: Any, field: str, entity: Entity) -> tuple[float, ...]:
    values = dict(zip(message.name, getattr(message, field), strict=False))
    if missing := [joint for joint in entity.joints if joint not in values]:
        raise InputError(
            f"the joint state has no {field} for {', '.join(missing)}; "
            f"it names {', '.join(message.name) or 'no joints'}: correct the task's `joints`"
        )
    return tuple(float(values[joint]) for joint in entity.joints)


def write_state(message: Any, state: Any, entity: Entity, unit: float) -> None:
    """The inverse of `read_state`. What a state does not hold is left as it is."""
    if entity.kind == "vector":
        message.name, message.position = list(entity.joints), [float(value) for value in state]
        return
    while hasattr(message, "pose"):
        message = message.pose
    place = getattr(message, "position", None) or message.point
    place.x, place.y = float(state[0]) * unit, float(state[1]) * unit
    if entity.kind == "pose":
        turn = message.orientation
        turn.z, turn.w = math.sin(state[2] / 2), math.cos(state[2] / 2)


def write_action(message: Any, action: Any, task: Task) -> None:
    """The inverse of `read_action`."""
    robot = task.entities[task.robot]
    if task.action.kind == "position":
        write_state(message, action, robot, task.unit)
    elif robot.kind == "vector":
        message.name, message.velocity = list(robot.joints), [float(value) for value in action]
    else:
        twist = getattr(message, "twist", message)
        twist.linear.x = float(action[0]) * task.unit
        if task.action.kind == "twist":
            twist.angular.z = float(action[1])
        else:
            twist.linear.y = float(action[1]) * task.unit
