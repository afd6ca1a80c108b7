"""Joint trajectories: one point at a time from a stream, or many from a planner."""

from collections.abc import Callable, Mapping

from ..errors import InputError
from ..task import Part
from .base import Message, Waypoint
from .joints import JointMessage, by_joint, select


class JointTrajectoryMessage(JointMessage):
    """Read as its last point, and written as one step of a stream.

    A target is written with no velocity, since joint_trajectory_controller refuses a trajectory
    that ends in motion.
    """

    is_whole = True

    def new(self, classes: Callable[[str], type]) -> Message:
        return classes(self.name)(points=[classes(f"{self.name}Point")()])

    def write_timing(self, message: Message, seconds: float, continues: bool) -> None:
        """The controller would otherwise set out from the measured position each time.

        That lets go of a grip, and lets a loaded joint sink.
        """
        last = message.points[-1]
        due = last.time_from_start
        due.sec, due.nanosec = divmod(max(round(seconds * 1e9), 1), 1_000_000_000)
        first = [type(last)(positions=list(last.positions))] if continues and last.positions else []
        message.points = [*first, last]

    def read_joints(self, message: Message, is_target: bool) -> dict[str, float]:
        return _joints(message, message.points[-1], is_target) if message.points else {}

    def write_joints(self, message: Message, joints: Mapping[str, float], is_target: bool) -> None:
        joints = self.read_joints(message, is_target) | dict(joints)
        message.joint_names = list(joints)
        field = "positions" if is_target else "velocities"
        setattr(message.points[-1], field, list(joints.values()))

    def read_plan(self, message: Message, part: Part, unit: float) -> list[Waypoint]:
        if not message.points:
            raise InputError("the trajectory has no points")
        return [_waypoint(message, point, part) for point in message.points]


def _joints(message: Message, point: Message, is_target: bool) -> dict[str, float]:
    return by_joint(message.joint_names, point.positions if is_target else point.velocities)


def _waypoint(message: Message, point: Message, part: Part) -> Waypoint:
    due, is_target = point.time_from_start, part.kind.is_target
    values = select(_joints(message, point, is_target), part.entity, is_target)
    has_speeds = is_target and len(point.velocities) == len(point.positions)
    speeds = select(_joints(message, point, False), part.entity, False) if has_speeds else ()
    return Waypoint(due.sec + due.nanosec / 1e9, values, speeds)
