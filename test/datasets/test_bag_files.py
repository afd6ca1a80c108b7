"""The forms that bags come in, whole and damaged."""

import shutil
import sqlite3
import struct
import zlib
from contextlib import closing
from functools import partial

import lz4.frame
import numpy as np
import pytest
from scripted import LAP_STEPS, ODOMETRY, TWIST, drive, renamed, replay_error, serialised, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.notes import Notes
from phaseformer_core.datasets.rosbag import compression, storage


def assert_is_the_lap(demos):
    assert demos.lengths.tolist() == [LAP_STEPS]
    assert demos.states[0] == pytest.approx((1, 2, 2.5))
    assert demos.actions.sum(axis=0) / 10 == pytest.approx((2.4, 1.6), abs=1e-3)
    assert replay_error(demos.states, demos.actions) < 0.002


def snapshot(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def path_length(states):
    return np.linalg.norm(np.diff(states[:, :2], axis=0), axis=1).sum()


def test_turtlebot3(public_data):
    demos = load_demonstrations(public_data / "bags/tb3-jazzy-mcap-stamped")
    assert (len(demos), demos.rate) == (1, 10)
    assert len(demos.states) == pytest.approx(464, abs=5)
    assert demos.states[0] == pytest.approx((-0.643, -0.570, -1.842), abs=0.005)
    assert path_length(demos.states) == pytest.approx(4.46, abs=0.05)
    # This robot does nine tenths of what it is told. Replayed as sent, its commands miss by far.
    assert demos.actions.max(axis=0) == pytest.approx((0.11, 0.27), abs=0.005)
    assert replay_error(demos.states, demos.actions) < 0.1


def test_neato_holds_each_key_press_and_reverses(public_data):
    demos = load_demonstrations(public_data / "bags/neato-v4-db3-testdrive")
    assert len(demos) == 1
    assert len(demos.states) == pytest.approx(246, abs=3)
    assert path_length(demos.states) == pytest.approx(8.88, abs=0.1)
    assert (demos.actions[:, 0] == -0.5).sum() == pytest.approx(39, abs=1)
    assert demos.actions[:242].any(axis=1).all()  # and then it coasts
    assert replay_error(demos.states, demos.actions) < 0.4  # it takes 0.5 s to change speed


def test_turtlesim_stops_a_second_after_each_key_press(public_data):
    demos = load_demonstrations(public_data / "bags/turtlesim-jazzy-mcap")
    assert len(demos) == 1
    assert len(demos.states) == pytest.approx(155, abs=3)
    assert demos.states[0] == pytest.approx((5.5444, 5.5444, 0), abs=1e-3)
    assert demos.actions[:9, 0].tolist() == [2] * 9
    assert not demos.actions[10:15].any()  # the next key press comes after 1.5 s
    assert demos.actions[:, 0].sum() / 10 == pytest.approx(path_length(demos.states), rel=0.02)
    assert "gap in the poses: 1" in demos.notes[0]


@pytest.mark.parametrize("task", [None, "wheeled"])
def test_bag_with_no_pose_lists_its_topics(public_data, task):
    with pytest.raises(InputError, match="/clock .*/cmd_vel_smoothed .Twist.*/local_costmap/cost"):
        load_demonstrations(public_data / "bags/nav2-mcap-zstd-file", task)


@pytest.mark.parametrize(
    "storage, mode",
    [
        *((s, m) for s in ("SQLITE3", "MCAP") for m in ("NONE", "FILE", "MESSAGE")),
        ("MCAP", "STORAGE"),
        *(("ROS1", m) for m in ("NONE", "BZ2", "LZ4")),
    ],
)
def test_every_storage_with_and_without_metadata(tmp_path, storage, mode):
    write_bag(tmp_path / "lap", drive(), storage, mode)
    assert_is_the_lap(load_demonstrations(tmp_path))
    (tmp_path / "lap/metadata.yaml").unlink(missing_ok=True)
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    odd = file.rename(tmp_path / f"50% #1? é{''.join(file.suffixes)}")
    odd.chmod(0o444)
    before = snapshot(tmp_path)
    assert_is_the_lap(load_demonstrations(odd))
    assert snapshot(tmp_path) == before


def test_split_bag_is_one_and_a_lost_part_is_reported(tmp_path):
    (folder := tmp_path / "split").mkdir()
    for part, events in enumerate(np.array_split(np.array(drive(), object), 12)):
        bag = write_bag(tmp_path / f"p{part}", events)
        (bag / f"p{part}.mcap").rename(folder / f"split_{part}.mcap")
    (folder / "split_12.mcap").touch()
    (folder / "metadata.yaml").write_text("  relative_file_paths:\n    - split_13.mcap\n")
    demos = load_demonstrations(folder / "metadata.yaml")
    assert_is_the_lap(demos)
    assert "split_12.mcap is empty" in demos.notes[0]
    assert "lacks split_13.mcap" in demos.notes[1]


def test_folder_of_bags_skips_hidden_ones_and_survives_a_link_loop(tmp_path):
    for place, name in enumerate(["a", "b/deep", "b/.hidden"]):
        write_bag(tmp_path / name, drive(start=(place, 0, 0)))
    write_bag(tmp_path / "parked", drive([(2, 0, 0)]))
    (tmp_path / "b/loop").symlink_to(tmp_path)
    demos = load_demonstrations(tmp_path)
    assert demos.states[demos.episode_starts, 0].tolist() == [0, 1]
    assert "parked.mcap gave no episode" in demos.notes[-1]


def test_unpacked_copy_beside_a_compressed_file_counts_once(tmp_path):
    bag = write_bag(tmp_path / "lap", drive(), "SQLITE3", "FILE")
    compression.unpack_file(bag / "lap.db3.zstd", bag / "lap.db3")
    assert_is_the_lap(load_demonstrations(bag))


@pytest.mark.parametrize("tail", [b"", bytes(4096), bytes(10**6)], ids=len)
def test_killed_recorders_mcap_is_read_as_far_as_it_goes(tmp_path, tail):
    file = write_bag(tmp_path / "bag", drive() + drive(start=(5, 5, 0), at=10)) / "bag.mcap"
    (file.parent / "metadata.yaml").unlink()
    content = file.read_bytes()
    file.write_bytes(content[: int(0.53 * len(content))] + tail)
    demos = load_demonstrations(file.parent)
    assert_is_the_lap(demos)
    assert "never closed" in demos.notes[0]


def test_killed_recorders_sqlite_log_is_read_without_touching_it(tmp_path):
    file = write_bag(tmp_path / "live", drive()[:2], "SQLITE3") / "live.db3"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [(1 + (kind == TWIST), t, data) for _, kind, t, data in serialised(drive()[2:])]
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        database.commit()
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    before = snapshot(killed)
    assert_is_the_lap(load_demonstrations(killed))
    assert snapshot(killed) == before


def lz4_mcap(path, damage=0):
    """The lap in one lz4 chunk with a checksum, which rosbags does not write."""

    def record(kind, *fields):
        body = b"".join(
            struct.pack("<I", len(f)) + f.encode() if isinstance(f, str) else f for f in fields
        )
        return struct.pack("<BQ", kind, len(body)) + body

    records = []
    for key, (topic, kind) in enumerate([("/odom", ODOMETRY), ("/cmd_vel", TWIST)], 1):
        records.append(record(3, struct.pack("<H", key), kind, "ros2msg", ""))
        records.append(record(4, struct.pack("<HH", key, key), topic, "cdr", ""))
    for _, kind, arrival, content in serialised(drive()):
        records.append(record(5, struct.pack("<HIQQ", 1 + (kind == TWIST), 0, arrival, 0), content))
    packed = lz4.frame.compress(plain := b"".join(records))
    sizes = struct.pack("<QQQI", 0, 0, len(plain), zlib.crc32(plain) ^ damage)
    chunk = record(6, sizes, "lz4", struct.pack("<Q", len(packed)), packed)
    path.write_bytes(b"\x89MCAP0\r\n" + record(1, "ros2", "") + chunk)
    return path


def test_lz4_chunks_and_their_checksums(tmp_path):
    assert_is_the_lap(load_demonstrations(lz4_mcap(tmp_path / "a.mcap")))
    with pytest.raises(InputError, match="a.mcap.*crc validation failed"):
        load_demonstrations(lz4_mcap(tmp_path / "a.mcap", damage=1))


def test_decompression_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BLOCK_BYTES", 2**21)
    (bomb := tmp_path / "a.mcap.zstd").write_bytes(compression.zstd.compress(bytes(2**24)))
    with pytest.raises(ValueError, match="over 2,097,152 bytes"):
        compression.unpack(bomb.read_bytes(), 2**21)
    with pytest.raises(InputError, match="unpacked bytes is past the limit"):
        load_demonstrations(bomb, "wheeled")


def test_a_ros1_chunk_is_unpacked_within_the_limit(tmp_path, monkeypatch):
    """This reaches into rosbags, so a new version of that could undo it."""
    monkeypatch.setattr(storage, "unpack", partial(compression.unpack, limit=1000))
    with pytest.raises(InputError, match="over 1,000 bytes"):
        load_demonstrations(write_bag(tmp_path / "a", drive(), "ROS1", "BZ2"))


def test_a_cut_mcap_gives_every_whole_chunk_and_no_half_message(tmp_path):
    for mode in "NONE", "STORAGE":
        file = write_bag(tmp_path / mode, drive() * 15, "MCAP", mode) / f"{mode}.mcap"
        content, counts = file.read_bytes(), []
        whole = list(storage.read_messages(file, lambda *_: True, Notes()))
        for size in np.linspace(3, len(content) - 1, 12, dtype=int):
            file.write_bytes(content[:size])
            messages = list(storage.read_messages(file, lambda *_: True, Notes()))
            assert messages == whole[: len(messages)]
            counts.append(len(messages))
        assert counts == sorted(counts) and counts[-1] == len(whole) and len(set(counts)) > 2


@pytest.mark.parametrize("kind", ["PoseStamped", "PoseWithCovarianceStamped"])
def test_topics_are_found_by_type_in_any_namespace(tmp_path, kind):
    events = renamed(drive(), "/odom", "/r2/mocap", f"geometry_msgs/msg/{kind}")
    events = renamed(events, "/cmd_vel", "/r2/teleop", "geometry_msgs/msg/TwistStamped")
    goal = 0, "/goal_pose", "geometry_msgs/msg/PoseStamped", (9, 9, 0)
    assert_is_the_lap(load_demonstrations(write_bag(tmp_path / "a", [goal, *events])))


def test_the_tasks_name_decides_or_else_the_user_does(tmp_path):
    other = renamed(renamed(drive(start=(7, 7, 0)), "/odom", "/b/pose"), "/cmd_vel", "/b/twist")
    events = renamed(drive(), "/odom", "/a/odom")
    assert_is_the_lap(load_demonstrations(write_bag(tmp_path / "named", events + other)))
    bag = write_bag(tmp_path / "two", events + renamed(other, "/b/pose", "/b/odom"))
    with pytest.raises(InputError, match="/a/odom, /b/odom; choose with --topic base=TOPIC"):
        load_demonstrations(bag)
    demos = load_demonstrations(bag, topics={"base": "b/odom", "action": "/b/twist"})
    assert demos.states[0] == pytest.approx((7, 7, 0))
    with pytest.raises(InputError, match="choose from base, action"):
        load_demonstrations(bag, topics={"robot": "/b/odom"})
    with pytest.raises(InputError, match="/typo has no messages.*It has /a/odom"):
        load_demonstrations(bag, topics={"base": "/typo"})
