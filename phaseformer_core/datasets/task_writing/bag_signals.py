"""The states and commands on a bag's topics, for every type in the table of messages."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...messages import MESSAGE_TYPES, Message
from ...messages.geometry import TwistMessage
from ...messages.joint_array import JointArrayMessage
from ...messages.joints import JointMessage
from ...messages.tf import TF_TOPIC, TF_TYPE, read_transforms
from ...spaces import SPACES
from ...task import Action, Entity, Task
from ..base import Files
from ..notes import Notes
from ..rosbag.collector import ODOMETRY
from ..rosbag.serialisation import TopicFilter, deserialise
from ..rosbag.storage import is_ros1, read_messages
from ..rosbag.topics import describe
from ..rosbag.track import Track
from ..size_limits import MAX_COLUMNS, MAX_MESSAGES, MAX_VALUES, check_size
from ..tables.names import COMMAND, TWIST, words
from .signals import Signal

FEWEST_POSES = 10  # A goal or an initial pose is sent less often than that.
_BASE_FRAMES = ("base_footprint", "base_link")
_POSE = SPACES["pose3"].axes
_HAND = Task(
    "", 1, {"hand": Entity("pose3")}, "hand", Action("velocity", (0.0,) * 6, (0.0,) * 6)
).robot_part

Samples = dict[str, "array[float]"]  # by axis or joint: time, value, time, value, ...


def bag_signals(files: Files) -> tuple[list[Signal], str]:
    """The signals, and a sentence that lists all topics."""
    types: dict[str, str] = {}

    def wants(topic: str, type_name: str) -> bool:
        types[topic] = type_name
        return type_name in MESSAGE_TYPES

    samples: dict[tuple[str, bool], Samples] = defaultdict(lambda: defaultdict(lambda: array("d")))
    size = 0
    for topic, time, message in _messages(files, wants):
        is_velocity, values = _values(types[topic], message)
        check_size(files[0], size := size + len(values), MAX_VALUES, "values")
        for key, value in values.items():
            samples[topic, is_velocity][key].extend((time, value))
        check_size(files[0], len(samples[topic, is_velocity]), MAX_COLUMNS, "joints on a topic")
    found = (_signal(topic, types[topic], key, each) for (topic, key), each in samples.items())
    signals = sorted(filter(None, found), key=lambda signal: signal.topic)
    if not any(signal.has("x") and not signal.is_command for signal in signals):
        signals += _tf_base(files)
    return signals, describe(types)


def _messages(files: Files, wants: TopicFilter) -> Iterator[tuple[str, float, Message]]:
    """Those that can be decoded, each with its topic and its arrival in seconds."""
    count = 0
    for file in files:
        for topic, type_name, arrival, content in read_messages(file, wants, Notes()):
            check_size(file, count := count + 1, MAX_MESSAGES, "pose, joint and command messages")
            try:
                message = deserialise(content, type_name, is_ros1(file))
            except Exception:  # rosbags has no one error. Reading the episodes will count these.
                continue
            yield topic, arrival / 1e9, message


def _values(type_name: str, message: Message) -> tuple[bool, dict[str, float]]:
    """Whether they are velocities, and the values by axis or joint. An array's are numbered."""
    known = MESSAGE_TYPES[type_name]
    if isinstance(known, JointArrayMessage):
        return False, {str(index): value for index, value in enumerate(message.data[:MAX_COLUMNS])}
    if isinstance(known, JointMessage):
        positions = known.read_joints(message, True)
        return not positions, positions or known.read_joints(message, False)
    if isinstance(known, TwistMessage):
        return True, dict(zip(TWIST, known.read_action(message, _HAND, 1.0).values, strict=True))
    for kind in sorted(known.states, key=lambda kind: -len(SPACES[kind].axes)):
        with suppress(InputError):
            state = known.read_state(message, entity := Entity(kind), 1.0)
            return False, dict(zip(entity.axes, state.values, strict=True))
    return False, {}


def _signal(topic: str, type_name: str, is_velocity: bool, samples: Samples) -> Signal | None:
    known, tracks = MESSAGE_TYPES[type_name], _tracks(samples)
    is_joints, name = isinstance(known, JointMessage), set(words(topic))
    if not tracks or not (
        is_joints or is_velocity or len(next(iter(tracks.values())).times) >= FEWEST_POSES
    ):
        return None
    is_command = not known.states or bool(name & {*COMMAND, "equilibrium"})
    if isinstance(known, TwistMessage) and not name & {*COMMAND, "teleop", "joy", "key"}:
        is_command = not name & {"odom", "measured", "state", "velocity", "out", "mocap"}
    if is_velocity and not is_command:
        return None
    is_odometry = type_name == ODOMETRY or "Covariance" in type_name or "turtlesim" in type_name
    told = None if isinstance(known, JointArrayMessage) else is_velocity
    return Signal(topic.lstrip("/"), tracks, topic, is_joints, is_command, told, is_odometry)


def _tracks(samples: Samples) -> dict[str, Track]:
    tracks = {}
    for key, pairs in samples.items():
        rows = np.array(pairs).reshape(-1, 2)
        rows = rows[np.abs(rows[:, 1]) < 1e9]
        if len(rows := rows[rows[:, 0].argsort(kind="stable")]):
            tracks[key] = Track(rows[:, 0], rows[:, 1:])
    return tracks


def _tf_base(files: Files) -> list[Signal]:
    """A base whose pose is only on TF."""
    links: dict[tuple[str, str], Samples] = defaultdict(lambda: defaultdict(lambda: array("d")))
    for _, time, message in _messages(files, lambda t, k: k == TF_TYPE and t.endswith(TF_TOPIC)):
        for parent, child, pose, _ in read_transforms(message):
            for axis, value in (
                zip(_POSE, pose, strict=True) if child.endswith(_BASE_FRAMES) else ()
            ):
                links[parent, child][axis].extend((time, value))
    signals = (
        Signal(
            "", _tracks(each), f"TF's {child}", is_odometry=True, tf_frame=child, fixed_frame=parent
        )
        for (parent, child), each in links.items()
    )
    return [signal for signal in signals if signal.spread("x", "y", "qz") > 0]
