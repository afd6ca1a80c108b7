"""Laser scans and TF: their messages, the tree of frames, and bags that hold them."""

import json
import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from scripted import LAP_STEPS, WHEELED, drive, make, noted, read, record, serialised, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.datasets.rosbag import bag_scans
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.geometry import between, compose
from phaseformer_core.localisation.poses import move_points
from phaseformer_core.localisation.registration import register
from phaseformer_core.localisation.transforms import TransformTree, planar_pose
from phaseformer_core.messages.scan import SCAN_TYPE, read_scan
from phaseformer_core.messages.tf import TF_TYPE, Transform
from phaseformer_core.task import Entity, load_task

TYPES = typestore().types
POST = (-1.0, 4.0)  # the one thing that the laser sees
IN_MAP = msgspec.structs.replace(WHEELED, fixed_frame="map")
FROM_TF = msgspec.structs.replace(IN_MAP, entities={"base": Entity("pose", tf_frame="base")})


def spatial(x=0.0, y=0.0, yaw=0.0, roll=0.0, z=0.0):
    return x, y, z, *Rotation.from_euler("xz", (roll, yaw)).as_quat().tolist()


def header(stamp, frame):
    return make("geometry_msgs/msg/PointStamped", (0, 0), stamp=stamp, frame=frame).header


def tf(at, parent, child, pose, topic="/tf", ahead=0):
    vector, turn = TYPES["geometry_msgs/msg/Vector3"], TYPES["geometry_msgs/msg/Quaternion"]
    moved = TYPES["geometry_msgs/msg/Transform"](vector(*pose[:3]), turn(*pose[3:]))
    stamped = TYPES["geometry_msgs/msg/TransformStamped"](header(at + ahead, parent), child, moved)
    return at, topic, TF_TYPE, TYPES[TF_TYPE]([stamped])


def scan(ranges, first=0.0, stamp=0.0, least=0.0, most=12.0, sweep=0.0):
    ranges, step = np.array(ranges, np.float32), math.pi / 2
    timing = sweep / len(ranges), sweep
    fields = first, 0, step, *timing, least, most, ranges, ranges[:0]
    return TYPES[SCAN_TYPE](header(stamp, "/laser"), *fields)


def by_time(events):
    return sorted(events, key=lambda event: event[0])


def with_laser(roll=0.0, late=0.3, stamped=0.0, sweep=0.0, topic="/scan"):
    """A lap with scans between the steps, from a laser that is turned and off the centre."""
    events = [tf(0, "base", "laser", spatial(0.1, 0.05, 1.5, roll), "/tf_static")]
    for at, _, _, pose in [e for e in drive(rate=100) if e[1] == "/odom"][13::20]:
        x, y, _ = between(compose(pose, (0.1, 0.05, 1.5)), (*POST, 0))
        seen = scan(
            [math.hypot(x, y)], math.atan2(y * math.cos(roll), x), at + stamped, sweep=sweep
        )
        events.append((at + late, topic, SCAN_TYPE, seen))
    return by_time(events + drive())


def miss(demos):
    """The farthest that any scan puts the post from where it is."""
    placed = [move_points(demos.states[step], points) for step, points in demos.scans[0]]
    return np.linalg.norm(np.vstack(placed) - POST, axis=1).max()


def test_only_true_returns_become_points():
    sweep = read_scan(scan([1, 0, math.inf, 2, -math.inf, math.nan, 12, 0.05, -1], least=0.1))
    assert sweep.frame == "laser" and sweep.points == pytest.approx(np.array([(1, 0), (0, -2)]))
    assert len(read_scan(scan([0, 30], least=math.nan, most=0)).points) == 1
    assert read_scan(scan([1], first=math.nan)).points.shape == (0, 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"roll": math.pi},
        {"sweep": 0.2, "stamped": -0.1, "late": 0.12},
        {"sweep": 0.2, "stamped": 0.1, "late": 0.1},
        {"stamped": 9e6, "late": 0},
        {"topic": "/front/ranges"},
    ],
    ids=["late", "upside down", "first beam", "last beam", "another clock", "another name"],
)
def test_each_scan_is_placed_at_its_own_time(options):
    demos = read(with_laser(**options), stamp=lambda seconds: seconds)
    assert len(demos.scans[0]) == 30 and miss(demos) < 0.002


def test_scans_are_chosen_thinned_or_left_out_with_a_note(tmp_path, monkeypatch):
    assert noted(bare := read(with_laser()[1:]), "where `laser` is on the base") and not bare.scans
    other = [e for e in with_laser(late=0, topic="/b") if e[1] == "/b"]
    bag = write_bag(tmp_path / "bag", by_time(with_laser(late=0, topic="/a") + other))
    assert noted(load_demonstrations(bag), "choose with --topic scan=TOPIC")
    with pytest.raises(InputError, match="/c has no LaserScan"):
        load_demonstrations(bag, topics={"scan": "c"})
    monkeypatch.setattr(bag_scans, "MAX_BAG_RETURNS", 1500)
    demos = load_demonstrations(bag, topics={"scan": "b"})
    assert len(demos.scans[0]) == 15 and miss(demos) < 0.002 and noted(demos, "one in 2")


def test_recordings_and_npz_keep_scans_and_the_mounting_that_came_before(tmp_path):
    static, *events = with_laser(late=0)
    recording = Recording(tmp_path / "demos", WHEELED)
    recording.add(*next(serialised([static])))
    for each in events, drive(start=(0, 0, 0)), events[200:]:
        record(recording, each, frame=lambda *_: "map")
        recording.save()
    save_npz(demos := load_demonstrations(recording.folder), file := tmp_path / "demos.npz")
    again = load_demonstrations(file, WHEELED)
    assert [len(scans) for scans in again.scans] == [30, 0, len(demos.scans[2])]
    assert max(miss(again), miss(again.select([2]))) < 0.002


def test_a_recording_that_relies_on_scans_takes_no_episode_without(tmp_path):
    recording, events = Recording(tmp_path, WHEELED), with_laser(late=0)

    def save(events):
        recording.start(has_scans=True)
        for message in serialised(events):
            recording.add(*message)
        recording.save()

    save(events)
    recording.require_same_zero(is_marked=True, has_scans=True)
    with pytest.raises(InputError, match="start the laser"):
        recording.require_same_zero(is_marked=False)
    with pytest.raises(InputError, match="the laser was silent"):
        save(drive(start=(0, 0, 0)))


def test_a_recording_whose_scans_are_ignored_is_anchored_like_any_wheel_odometry(tmp_path, capsys):
    recording, scans = Recording(tmp_path / "demos", WHEELED), with_laser(late=0)
    for drift in 0, 0.1, 0.2:
        recording.start(has_scans=True)
        events = [e for e in scans if e[2] in (SCAN_TYPE, TF_TYPE)] + drive(start=(drift, 0, 0))
        for message in serialised(by_time(events), frame=lambda *_: "odom"):
            recording.add(*message)
        recording.save()
    main(["inspect", str(recording.folder), "--no-scans", "--json", "-o", str(tmp_path / "a.png")])
    facts = json.loads(capsys.readouterr().out)
    assert facts["start_spread"]["base.x"] == 0 and facts["drift"]["anchored"] == 3


def test_real_scans_agree_with_each_other(public_data):
    demos = load_demonstrations(public_data / "bags/tb3-jazzy-mcap-stamped")
    clouds = [move_points(demos.states[step], points) for step, points in demos.scans[0]]
    walls = KDTree(np.vstack(clouds[:50]))
    assert len(clouds) > 400
    assert max(np.median(walls.query(cloud)[0]) for cloud in clouds[50:250:20]) < 0.08
    empty_world = load_demonstrations(public_data / "bags/neato-v4-db3-testdrive")
    assert len(empty_world.scans[0]) == 123 and noted(empty_world, "has a single return")
    assert register(WHEELED, empty_world).scan_map is None  # No run could start on an empty map.


def test_the_tree_composes_the_newest_links_and_knows_their_age():
    tree, odometry = TransformTree(), Transform("odom", "foot", spatial(1, 0, 0.5), 7)
    tree.add([Transform("foot", "base", spatial(0.1))], 0, is_static=True)
    tree.add([Transform("map", "dock", spatial(2, 2, 1))], 0, is_static=True)
    tree.add([odometry], 0)
    assert tree.lookup("base", "map") is None and tree.age("base", "map", 0) == math.inf
    for now in 1, 2:
        tree.add([located := Transform("map", "odom", spatial(0, 3, 1), 99), odometry], now)
    tree.add([Transform("map", "odom", spatial(math.nan)), Transform("map", "odom", [0] * 7)], 3)
    in_map = compose(compose((0, 3, 1), (1, 0, 0.5)), (0.1, 0, 0))
    assert planar_pose(tree.lookup("base", "dock")) == pytest.approx(between((2, 2, 1), in_map))
    assert (tree.age("odom", "map", 4), tree.age("base", "foot", 4)) == (3, 0)
    assert tree.gives_pose([located, odometry], "base", "map") == odometry
    assert tree.gives_pose([located], "base", "map") is None
    tree.add([Transform("base", "map", spatial())], 5)
    assert tree.lookup("base", "nowhere") is None  # A loop does not hang it.


def localised(until=math.inf, namespace=""):
    """A lap whose map → odom jumps by 15 cm at 5 s, and comes a second ahead, as AMCL's does."""
    events = []
    for at, topic, kind, values in drive():
        events.append((at, namespace + topic, kind, values))
        if topic == "/odom":
            events.append(tf(at, "odom", "base", spatial(*values), namespace + "/tf"))
        elif round(at * 20) % 4 == 0 and at < until:
            pose = spatial(10, 0.15 * (at > 5), 1)
            events.append(tf(at, "map", "odom", pose, namespace + "/tf", ahead=1))
    return events


@pytest.mark.parametrize("task", [IN_MAP, FROM_TF])
def test_poses_are_read_in_the_fixed_frame(tmp_path, task):
    stranger = [tf(at / 10, "map", "odom", spatial(), "/r10/tf") for at in range(100)]
    bag = write_bag(tmp_path / "bag", by_time(localised(namespace="/r1") + stranger))
    record(recording := Recording(tmp_path / "demos", task), localised())
    odometry = read(drive()).states
    expected = [compose((10, 0.15 * (step > 30), 1), pose) for step, pose in enumerate(odometry)]
    for source in bag, recording.save():
        assert load_demonstrations(source, task).states == pytest.approx(np.array(expected))
    assert len(read(localised(until=0.1), task).states) < LAP_STEPS - 25  # The localiser died.
    with pytest.raises(InputError, match="`map`; record /tf"):
        read(drive(), task)


def test_an_object_that_a_camera_sees_is_brought_into_the_robots_frame():
    kind, events = "geometry_msgs/msg/PoseStamped", []
    camera = Rotation.from_euler("x", 2.5)
    for at in np.arange(30) / 10:
        seen = make(kind, (0, 0), frame="camera")
        x, y, z = camera.inv().apply(np.array([0.2, 0.3, 0]) - (0, 0, 1))
        turn = (camera.inv() * Rotation.from_euler("z", 0.7)).as_quat()
        seen.pose.position = replace(seen.pose.position, x=x, y=y, z=z)
        seen.pose.orientation = type(seen.pose.orientation)(*turn)
        events += [(at, "/block_pose", kind, seen), (at, "/pusher_pose", kind, (at / 10, 0.1))]
        events.append((at, "/pusher_target", "geometry_msgs/msg/PointStamped", (at / 9, 0.1)))
    events.append(tf(3, "odom", "camera", spatial(roll=2.5, z=1), "/tf_static"))
    assert read(events, load_task("pusht")).states[5] == pytest.approx((50, 100, 200, 300, 0.7))
