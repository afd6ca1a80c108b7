"""Scripted robots, and bags of what they did."""

import math
from dataclasses import replace

import numpy as np
from rosbags import rosbag1, rosbag2

from phaseformer_core.datasets.notes import Notes
from phaseformer_core.datasets.rosbag.collector import Collector
from phaseformer_core.datasets.rosbag.conversion import demonstrated_runs, join_cuts
from phaseformer_core.datasets.rosbag.episodes import cut_episodes
from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.settings import convert
from phaseformer_core.task import Task, load_task

EPOCH = 1_700_000_000 * 10**9
ODOMETRY, TWIST = "nav_msgs/msg/Odometry", "geometry_msgs/msg/Twist"
JOINTS = ("shoulder", "elbow", "wrist")
WHEELED = load_task("wheeled")
HOLONOMIC = load_task("holonomic")
ARM = convert(
    {
        "name": "arm",
        "rate": 20,
        "entities": {"arm": {"kind": "vector", "topic": "joint_states", "joints": JOINTS}},
        "robot": "arm",
        "action": {"kind": "position", "topic": "targets", "low": [-3] * 3, "high": [3] * 3},
    },
    Task,
    "arm",
)
#: (seconds, v, ω): a wait, then 2.4 m with a left turn that crosses the wrap, then a wait.
LAP = ((2, 0, 0), (2, 0.4, 0), (2, 0.4, 0.8), (2, 0.4, 0), (2, 0, 0))
LAP_STEPS = 61  # of that lap at 10 Hz, without the waits


def make(kind, values, ros1=False, stamp=0, frame="odom"):
    """From (x, y[, yaw]), (v, ω[, sideways]), six speeds, a 3-D pose, joints or a text."""
    types = typestore(ros1).types

    def new(name, *fields):
        return types[f"geometry_msgs/msg/{name}"](*fields)

    def twist(v, turn, side=0):
        return new("Twist", new("Vector3", v, side, 0), new("Vector3", 0, 0, turn))

    if not isinstance(values, tuple | list | dict | str | np.ndarray):
        return values  # already a message
    time = types["builtin_interfaces/msg/Time"](*divmod(round(stamp * 1e9), 10**9))
    header = types["std_msgs/msg/Header"](*[0] * ros1, time, frame)
    name = kind.split("/")[-1]
    if name == "String":
        return types[kind](values)
    if name == "JointState":
        numbers = np.array(list(values.values()), float)
        return types[kind](header, list(values), numbers, numbers, np.zeros(0))
    if name == "TwistStamped" and len(values) == 6:
        return types[kind](
            header, new("Twist", new("Vector3", *values[:3]), new("Vector3", *values[3:]))
        )
    if name == "PoseStamped" and len(values) == 7:
        return types[kind](
            header, new("Pose", new("Point", *values[:3]), new("Quaternion", *values[3:]))
        )
    if name.startswith("Twist"):
        return twist(*values) if name == "Twist" else types[kind](header, twist(*values))
    point = new("Point", *values[:2], 0)
    if name == "PointStamped":
        return types[kind](header, point)
    yaw = values[2] if len(values) > 2 else 0
    pose = new("Pose", point, new("Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
    if name == "PoseStamped":
        return types[kind](header, pose)
    pose = new("PoseWithCovariance", pose, np.zeros(36))
    if name == "PoseWithCovarianceStamped":
        return types[kind](header, pose)
    return types[kind](header, "base", pose, new("TwistWithCovariance", twist(0, 0), np.zeros(36)))


def build(name, *fields):
    return typestore().types[name.replace("/", "/msg/")](*fields)


def header_of(seconds, frame=""):
    time = build("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9))
    return build("std_msgs/Header", time, frame)


def transforms(at, *links, topic="/tf"):
    """The event of a TFMessage. A link is (parent, child, 3-D pose)."""

    def link(parent, child, pose):
        parts = (
            build("geometry_msgs/Vector3", *pose[:3]),
            build("geometry_msgs/Quaternion", *pose[3:]),
        )
        moved = build("geometry_msgs/Transform", *parts)
        return build("geometry_msgs/TransformStamped", header_of(100 + at, parent), child, moved)

    return (
        at,
        topic,
        "tf2_msgs/msg/TFMessage",
        build("tf2_msgs/TFMessage", [link(*each) for each in links]),
    )


def trajectory(at, points, names=JOINTS, stamp=0):
    """The event of a JointTrajectory. A point is (seconds, positions[, velocities])."""

    def point(seconds, positions, velocities=()):
        due = build("builtin_interfaces/Duration", *divmod(round(seconds * 1e9), 10**9))
        arrays = (np.array(values, float) for values in (positions, velocities, (), ()))
        return build("trajectory_msgs/JointTrajectoryPoint", *arrays, due)

    fields = header_of(stamp), list(names), [point(*each) for each in points]
    message = build("trajectory_msgs/JointTrajectory", *fields)
    return at, "/targets", message.__msgtype__, message


def array(at, values, topic="/arm_controller/commands"):
    layout = build("std_msgs/MultiArrayLayout", [], 0)
    message = build("std_msgs/Float64MultiArray", layout, np.array(values, float))
    return at, topic, message.__msgtype__, message


def drive(
    script=LAP,
    start=(1.0, 2.0, 2.5),
    at=0.0,
    sparse=False,
    timeout=math.inf,
    top=math.inf,
    acceleration=math.inf,
    noise=0.0,
    rate=20,
    limit=lambda v, turn: (v, turn),
    delay=0.0,
):
    """Events (seconds, topic, type, values) of a base that obeys a script of (seconds, v, ω)."""
    events, (x, y, yaw), tick, speed = [], start, 0, 0.0
    random, queue = np.random.default_rng(0), [(0, 0)] * round(delay * rate)
    for seconds, *command in script:
        for step in range(round(seconds * rate)):
            now = at + tick / rate
            events.append((now, "/odom", ODOMETRY, random.normal((x, y, yaw), noise)))
            if step == 0 or not sparse:
                events.append((now + 1e-4, "/cmd_vel", TWIST, tuple(command)))
            queue.append(limit(*command))
            v, turn = queue.pop(0)
            heeded = not sparse or step / rate < timeout - 1e-9
            wanted = np.clip(v, -top, top) * heeded
            speed += np.clip(wanted - speed, -acceleration / rate, acceleration / rate)
            x += speed / rate * math.cos(yaw + heeded * turn / rate / 2)
            y += speed / rate * math.sin(yaw + heeded * turn / rate / 2)
            yaw, tick = yaw + heeded * turn / rate, tick + 1
    return events


def arm_events(joints=JOINTS):
    kind = "sensor_msgs/msg/JointState"
    for step in range(300):
        now = step / 50
        angle, target = np.clip([now - 2.1, now - 2], 0, 2) / 2
        state = dict(zip(joints, (angle, -angle, 0.5), strict=True))
        yield now, "/ur/joint_states", kind, dict(reversed(state.items())) | {"spare": 9}
        yield now, "/ur/joint_states", kind, {"gripper": 0}
        yield now + 1e-3, "/ur/go", kind, dict(zip(JOINTS, (target, -target, 0.5), strict=True))


def renamed(events, old, topic, kind=None):
    return [(t, topic, kind or k, v) if n == old else (t, n, k, v) for t, n, k, v in events]


def serialised(
    events,
    ros1=False,
    stamp=lambda seconds: 0,
    arrival=lambda seconds, topic: seconds,
    frame=lambda seconds, topic: "odom",
):
    """Messages (topic, type, arrival in ns, bytes). The functions take an event's time."""
    store = typestore(ros1)
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    for seconds, topic, kind, values in events:
        content = serialise(make(kind, values, ros1, stamp(seconds), frame(seconds, topic)), kind)
        yield topic, kind, EPOCH + round(arrival(seconds, topic) * 1e9), bytes(content)


def write_bag(path, events, storage="MCAP", compression="NONE", **options):
    """A rosbag2 folder, or with storage "ROS1" a .bag file."""
    ros1 = storage == "ROS1"
    if ros1:
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        if compression != "NONE":
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, kind, arrival, content in serialised(events, ros1, **options):
            if (topic, kind) not in connections:
                added = writer.add_connection(topic, kind, typestore=typestore(ros1))
                connections[topic, kind] = added
            writer.write(connections[topic, kind], arrival, content)
    return path


def record(recording, events=None, origin=None, route="", correction=False, **options):
    """Start an episode and feed it, without saving."""
    recording.start(origin, route, correction)
    for message in serialised(drive() if events is None else events, **options):
        recording.add(*message)


def read(events, task=WHEELED, **options):
    """As a bag of the events would be read."""
    collector, notes = Collector(task, {}, "bag"), Notes()
    for message in serialised(events, **options):
        if collector.wants(*message[:2]):
            collector.add(message)
    cuts = cut_episodes(demonstrated_runs(collector, task, notes), task, notes, "bag")
    return replace(join_cuts(cuts, task), notes=tuple(notes))


def noted(demos, words):
    return any(words in note for note in demos.notes)


def replay_error(states, actions, rate=10):
    """The farthest that a unicycle gets from `states` by following `actions` open loop."""
    headings = states[0, 2] + (np.cumsum(actions[:, 1]) - actions[:, 1] / 2) / rate
    path = np.cumsum(actions[:, 0] / rate * np.exp(1j * headings))
    return np.abs(path[:-1] - (states[1:, :2] - states[0, :2]) @ [1, 1j]).max()


def sloppy_episode(side, random, noise=0.005):
    """A scripted stand-in for key presses around the dual-path block: late, uneven, with pauses."""
    pose = random.normal((5, 0.9, np.pi / 2), (0.08, 0.08, 0.05))
    marks = np.array([(0, 3.7), (2.1, 4.5), (2.1, 6.1), (0, 7)]) * (side, 1) + (5, 0)
    marks += random.normal(0, 0.25, marks.shape) * [[0.3], [1], [1], [0.6]]
    states, actions, pace = [], [], random.uniform(0.5, 1.5)
    for mark in marks:
        while np.hypot(*(offset := mark - pose[:2])) > 0.4 and len(states) < 400:
            error = np.angle(complex(*offset) / np.exp(1j * pose[2]))
            action = pace * (abs(error) < 0.9), 1.2 * np.sign(error) * (abs(error) > 0.2)
            is_pause = random.random() < 0.06
            for _ in range(random.integers(5, 25) if is_pause else random.integers(1, 4)):
                v, turn = (0, 0) if is_pause else action
                states.append(random.normal(pose, noise))
                actions.append((v, turn))
                pose = pose + 0.15 * np.array([v * np.cos(pose[2]), v * np.sin(pose[2]), turn])
    return np.array(states), np.array(actions, float)
