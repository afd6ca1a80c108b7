"""Bags whose messages did not arrive when they happened, or not in one frame."""

import numpy as np
import pytest
from scripted import LAP_STEPS, WHEELED, drive, noted, read, record, replay_error, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.task import load_task


def true_stamps(seconds):
    return 100 + seconds


def assert_is_the_lap(demos, tolerance=0.01):
    assert demos.lengths.tolist() == [pytest.approx(LAP_STEPS, abs=1)]
    assert np.linalg.norm(np.diff(demos.states[:, :2], axis=0), axis=1).max() < 0.045
    assert demos.actions.max(axis=0) == pytest.approx((0.4, 0.8))
    assert replay_error(demos.states, demos.actions) < tolerance


def backlog(topics, pace=1, drain=0.001):
    """Nothing arrives from 3 s to 6 s, and then each second's worth takes `drain` seconds."""

    def arrival(seconds, topic):
        is_held = topic in topics and seconds > 3
        return max(seconds, is_held * (6 + drain * (seconds - 3))) / pace

    return arrival


@pytest.mark.parametrize("stamp", [true_stamps, lambda _: 0])
@pytest.mark.parametrize("topics", [["/odom"], ["/odom", "/cmd_vel"]])
def test_a_backlog_is_put_back_in_its_place(tmp_path, topics, stamp):
    record(recording := Recording(tmp_path, WHEELED), stamp=stamp, arrival=backlog(topics))
    assert_is_the_lap(demos := load_demonstrations(recording.save()))
    assert noted(demos, "arrived late")


def test_a_backlog_that_drains_slowly_is_too():
    assert_is_the_lap(read(drive(), stamp=true_stamps, arrival=backlog(["/odom"], drain=0.4)))


def test_a_backlog_that_overflowed_is_a_gap_and_no_step():
    events = [e for e in drive() if not (e[1] == "/odom" and 3 < e[0] < 5.5)]
    for stamp in true_stamps, lambda _: 0:
        demos = read(events, stamp=stamp, arrival=backlog(["/odom"]))
        assert len(demos) == 2
        assert all(np.abs(np.diff(states[:, :2], axis=0)).max() < 0.045 for states, _ in demos)


@pytest.mark.parametrize(
    "arrival",
    [
        lambda seconds, _: 2 * seconds,
        lambda seconds, _: seconds / 2,
        lambda seconds, _: np.interp(seconds, [0, 3, 5, 10], [0, 3, 10, 14]),
        lambda seconds, _: seconds + 30 * (seconds > 4.02),
        backlog(["/odom"], pace=0.5),
    ],
    ids=["half", "twice", "uneven", "paused", "backlog"],
)
def test_a_simulator_is_read_in_its_own_time(arrival):
    demos = read(drive(), stamp=true_stamps, arrival=arrival)
    assert_is_the_lap(demos)
    assert noted(demos, "by the stamps") and not noted(demos, "fell short")


@pytest.mark.parametrize("step", [-50, -0.4, 0.4, 3, 8e6])
def test_a_clock_that_is_set_changes_nothing(step):
    demos = read(drive(), stamp=lambda seconds: 100 + seconds + step * (seconds > 5))
    assert np.array_equal(demos.states, read(drive()).states)


def test_entities_in_different_frames_are_refused():
    pose, point = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PointStamped"
    kinds = {"/pusher_pose": pose, "/block_pose": pose, "/pusher_target": point}
    events = [(t / 10, *item, (t / 100, 0)) for t in range(30) for item in kinds.items()]

    def block_in(name):
        return read(events, load_task("pusht"), frame=lambda _, t: name if "block" in t else "map")

    assert len(block_in("/map")) == len(block_in("")) == 1
    with pytest.raises(InputError, match="different frames .pusher in `map`, block in `camera`"):
        block_in("camera")


def test_a_frame_that_changes_is_not_mixed_in(tmp_path):
    def frame(seconds, _):
        return "odom" if seconds < 6 else "map"

    demos = read(drive(), frame=frame)
    assert len(demos.states) == 40 and noted(demos, "between `odom` and `map`")
    record(recording := Recording(tmp_path, WHEELED), frame=frame)
    with pytest.raises(InputError, match="not saved: odom changed its frame.*kept as"):
        recording.save()


def test_bags_in_different_frames_are_pointed_out(tmp_path):
    write_bag(tmp_path / "a", drive())
    write_bag(tmp_path / "b", drive(start=(0, 0, 0)), frame=lambda *_: "map")
    assert noted(load_demonstrations(tmp_path), "different frames (`odom` in")
