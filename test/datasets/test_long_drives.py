"""A localiser's corrections, long waits and long routes all stay in one episode."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import ARM, JOINTS, LAP, LAP_STEPS, WHEELED, drive, noted, read, record

from phaseformer_core import load_demonstrations
from phaseformer_core.datasets.rosbag import message_buffer
from phaseformer_core.datasets.rosbag import recording as module
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.geometry import between, compose


def corrected(events, jumps):
    """As a localiser would give the poses, with each (seconds, jump in the base's frame)."""
    offset, jumps, result = (0, 0, 0), sorted(jumps), []
    for at, topic, kind, values in events:
        if topic == "/odom":
            if jumps and at >= jumps[0][0]:
                pose = compose(compose(offset, values), jumps.pop(0)[1])
                offset = compose(pose, between(values, (0, 0, 0)))
            values = compose(offset, values)
        result.append((at, topic, kind, values))
    return result


def saved(folder, events, task=WHEELED):
    record(recording := Recording(folder, task), events, frame=lambda *_: "map")
    return load_demonstrations(recording.save(), task)


@settings(max_examples=25)
@given(
    st.dictionaries(
        st.integers(1, 17),
        st.tuples(st.floats(0.05, 0.2), st.floats(-3.2, 3.2), st.floats(-0.1, 0.1)),
        min_size=4,
    ),
    st.sampled_from([0.05, 0.2, 1.5]),
    st.sampled_from([{}, {"sparse": True}, {"rate": 5}, {"rate": 50, "noise": 0.002}]),
)
def test_map_corrections_change_nothing_but_the_poses(tmp_path_factory, jumps, speed, options):
    events = drive([(2, 0, 0), (3, speed, 0), (7, 0, 0), (3, speed, 0.4), (3, 0, 0)], **options)
    moves = [(t + 0.3, (r * np.cos(a), r * np.sin(a), turn)) for t, (r, a, turn) in jumps.items()]
    events, clean = corrected(events, moves), read(events)
    demos = saved(tmp_path_factory.mktemp("demos"), events)
    assert demos.lengths.tolist() == pytest.approx(clean.lengths.tolist(), abs=1)
    assert demos.actions[:129] == pytest.approx(clean.actions[:129], abs=0.03)
    poses = {round(at, 2): values for at, topic, _, values in events if topic == "/odom"}
    for step in range(0, 130, 2):
        assert demos.states[step, :2] == pytest.approx(poses[round(2 + step / 10, 2)][:2], abs=1e-6)


@pytest.mark.parametrize("at", [1.3, 3.3])
@pytest.mark.parametrize("size, episodes", [(0.34, 1), (0.37, 2)])
def test_a_longer_jump_is_a_reset(at, size, episodes):
    assert len(read(corrected(drive(LAP * 2), [(10 + at, (0, size, 0))]))) == episodes


def test_a_small_wild_pose_is_still_dropped():
    demos = read(corrected(drive(), [(5, (0, 0.2, 0)), (5.01, (0, -0.2, 0))]))
    assert noted(demos, "wild poses dropped: 1") and not noted(demos, "corrections")


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize("options", [{}, {"sparse": True, "timeout": 3, "noise": 0.003}])
def test_a_base_waits_two_minutes(tmp_path, silent, options):
    events = drive([*LAP, (120, 0, 0), *LAP], rate=10, **options)
    heard = [e for e in events if not (silent and e[1] == "/odom" and 9 < e[0] < 131)]
    assert saved(tmp_path, heard).lengths.tolist() == pytest.approx([LAP_STEPS + 1300], abs=1)


def test_a_plain_bag_that_was_paused_is_split():
    events = drive([*LAP, (60, 0, 0), *LAP], rate=10)
    assert len(read([e for e in events if not 9 < e[0] < 71])) == 2
    assert len(read([e for e in events if not (9 < e[0] < 71 and e[1] == "/odom")])) == 1


@pytest.mark.parametrize("silent", [(), ("/targets",), ("/targets", "/joint_states")])
def test_an_arm_waits_two_minutes(tmp_path, silent):
    events = []
    for at in np.arange(0, 128, 0.1):
        for topic, late in ("/joint_states", 0.1), ("/targets", 0):
            angle = np.interp(at - late, [1, 3, 123, 125], [0, 1, 1, 2])
            if not (topic in silent and 4 < at < 122.5):
                joints = dict.fromkeys(JOINTS, angle)
                events.append((at, topic, "sensor_msgs/msg/JointState", joints))
    assert saved(tmp_path, events, ARM).lengths.tolist() == pytest.approx([2500], abs=30)


def test_an_episode_is_held_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr(message_buffer, "BLOCK", 20_000)
    monkeypatch.setattr(module, "MAX_EPISODE_BYTES", 150_000)  # a third of its messages
    assert saved(tmp_path, drive(LAP * 3)).lengths.tolist() == [LAP_STEPS + 200]
