"""The interface of a ROS message type: which states and actions it carries, and in which fields."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..errors import InputError
from ..task import Entity, Part

#: An instance of a class that rclpy or rosbags generates. Both name the fields as the .msg does.
Message: TypeAlias = Any
Values: TypeAlias = Sequence[float] | np.ndarray
#: x, y and z in metres, and the quaternion's x, y, z and w.
SpatialPose: TypeAlias = Sequence[float]


class Reading(NamedTuple):
    """A state or an action, as one message gave it."""

    values: tuple[float, ...]  # in the task's units
    stamp: int = 0  # ns; 0 if the message has no header, or its sender left the stamp out
    frame: str = ""  # without a leading slash; empty if the message names none


class Waypoint(NamedTuple):
    """One point of a planned command."""

    seconds: float  # after the message's stamp, or after its arrival if that is zero
    values: tuple[float, ...]
    velocities: tuple[float, ...] = ()  # of a target, if the plan gives them


class MessageType:
    """Converts between one type of message and a task's numbers.

    A subclass lists its `states` and `actions`, and implements the methods for whichever it has.
    Messages are in metres, and `unit` is the metres in one of the task's units of length. Reading
    raises InputError if a message lacks the values. Writing leaves all other fields as they are.
    """

    #: The kinds of entity whose state it carries.
    states: tuple[str, ...] = ()
    #: The actions that it carries, each as (kind of action, kind of entity).
    actions: tuple[tuple[str, str], ...] = ()
    #: The text of its .msg file, if the type is not among the standard ones that rosbags knows.
    definition: str = ""
    #: Whether it has an orientation, even as the target of a point.
    has_orientation: bool = False
    #: Whether a command must hold all of its controller's joints, and no others.
    is_whole: bool = False
    #: Whether its joints are known only by their order.
    is_unnamed: bool = False

    def __init__(self, name: str) -> None:
        self.name = name  # as the ROS graph gives it, such as `nav_msgs/msg/Odometry`

    def with_joints(self, joints: Sequence[str], are_targets: bool = True) -> "MessageType":
        """This type on a topic whose messages, if they name no joints, hold these in this order."""
        return self

    def new(self, classes: Callable[[str], type]) -> Message:
        """An rclpy message to write to, given the class of each type by name."""
        return classes(self.name)()

    def needs_stamp(self, part: Part) -> bool:
        """Whether the usual drivers of this part take a zero stamp for a stale one."""
        return False

    def write_timing(self, message: Message, seconds: float, continues: bool) -> None:
        """Say, if the type can, that the action to be written next is due in `seconds`.

        If it `continues`, the way there begins at the action that the message now holds.
        """

    def write_orientation(self, message: Message, quaternion: Values) -> None:
        """For a type that `has_orientation`."""
        raise NotImplementedError(f"{self.name} carries no orientation")

    def read_state(self, message: Message, entity: Entity, unit: float) -> Reading:
        raise NotImplementedError(f"{self.name} carries no state")

    def write_state(self, message: Message, state: Values, entity: Entity, unit: float) -> None:
        raise NotImplementedError(f"{self.name} carries no state")

    def read_spatial_pose(self, message: Message) -> SpatialPose | None:
        """Its pose or point in three dimensions, which a change of frame needs, if it has one."""
        return None

    def read_action(self, message: Message, part: Part, unit: float) -> Reading:
        """The values of one part of an action. By default they are a state to go to."""
        return self.read_state(message, part.entity, unit)

    def read_plan(self, message: Message, part: Part, unit: float) -> list[Waypoint]:
        """Every point of a command, in order. Most types have one, which holds at once.

        A new plan replaces what is left of the last. `read_action` gives the final point.
        """
        return [Waypoint(0.0, self.read_action(message, part, unit).values)]

    def write_action(self, message: Message, action: Values, part: Part, unit: float) -> None:
        """`action` holds only this part's values."""
        self.write_state(message, action, part.entity, unit)

    def unused_fields(self, message: Message, parts: Sequence[Part]) -> dict[str, float]:
        """What a command asks for that none of `parts` takes, such as `{"linear.y": 0.3}`.

        `parts` are all that share its topic. The values are in the message's own units.
        """
        return {}

    def is_zero_velocity(self, message: Message) -> bool:
        """Whether a command is a velocity that is zero in every field, the task's or not."""
        return False

    def read_motion(self, message: Message, part: Part) -> dict[str, bool]:
        """Whether a velocity command sets a part in motion: by joint, if it may name only some.

        Empty if the command is not for this part.
        """
        return {part.name: not self.is_zero_velocity(message)}

    def read_parts(
        self, message: Message, parts: Iterable[Part], unit: float
    ) -> Iterator[tuple[Part, tuple[float, ...]]]:
        """Those of `parts` that a command holds in full, each with its values."""
        for part in parts:
            with suppress(InputError):
                yield part, self.read_action(message, part, unit).values


def read_header(message: Message) -> tuple[int, str]:
    """The stamp in nanoseconds and the frame, or 0 and "" for a type with no header."""
    if (header := getattr(message, "header", None)) is None:
        return 0, ""
    return header.stamp.sec * 1_000_000_000 + header.stamp.nanosec, header.frame_id.lstrip("/")


def write_header(message: Message, stamp: int, frame: str) -> None:
    """The inverse of `read_header`. A type with no header is left as it is."""
    if (header := getattr(message, "header", None)) is not None:
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, 1_000_000_000)
        header.frame_id = frame
