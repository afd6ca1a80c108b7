"""Bags and recordings of motion that nobody commanded, and bags of many runs."""

import numpy as np
import pytest
from scripted import (
    ARM,
    JOINTS,
    LAP_STEPS,
    WHEELED,
    arm_events,
    drive,
    noted,
    read,
    record,
    renamed,
    replay_error,
    transforms,
    write_bag,
)

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.localisation.transforms import spatial_pose

JOINT_STATE = "sensor_msgs/msg/JointState"
GUIDED = [event for event in arm_events() if event[1] == "/ur/joint_states"]
CIRCLE = 6.3, 0.5, 2 * np.pi / 6.3


def pushed(events):
    return [event for event in events if event[1] == "/odom"]


def on_tf(events, child="base_link"):
    def moved(at, _, __, pose):
        links = ("map", "odom", spatial_pose((5, 5, 1))), ("odom", child, spatial_pose(pose))
        return transforms(at, *links)

    return [moved(*event) if event[1] == "/odom" else event for event in events]


@pytest.mark.parametrize(
    "events",
    [
        pushed(drive()),
        renamed(pushed(drive()), "/odom", "/mocap/cart", "geometry_msgs/msg/PoseStamped"),
        on_tf(pushed(drive())),
        on_tf(pushed(drive()), "r2/base_footprint"),
        on_tf(drive()),
    ],
)
def test_the_poses_alone_give_the_episode_that_commands_would(tmp_path, events):
    demos, true = load_demonstrations(write_bag(tmp_path / "bag", events)), read(drive())
    assert demos.states == pytest.approx(true.states)
    assert demos.actions == pytest.approx(true.actions, abs=1e-3)
    assert noted(demos, "derived its actions") == all(e[1] != "/cmd_vel" for e in events)


def test_noisy_motion_capture_gives_one_calm_episode():
    demos = read(pushed(drive(rate=120, noise=0.003)))
    assert demos.lengths.tolist() == pytest.approx([LAP_STEPS], abs=12)
    assert (np.abs(demos.actions).max(axis=0) < (0.44, 0.88)).all()
    assert replay_error(demos.states, demos.actions) < 0.06


def test_a_cart_that_was_pushed_sideways_is_holonomic(tmp_path):
    events = [(t / 20, "/odom", "nav_msgs/msg/Odometry", (0, t / 100, 0)) for t in range(80)]
    demos = load_demonstrations(bag := write_bag(tmp_path / "bag", events))
    assert demos.actions[5] == pytest.approx((0, 0.2, 0))
    with pytest.raises(InputError, match="sideways.*holonomic"):
        load_demonstrations(bag, WHEELED)


def test_an_arm_is_taught_by_hand_with_the_recorder(tmp_path):
    record(recording := Recording(tmp_path, ARM), [e for e in GUIDED if e[0] < 3])
    with pytest.raises(InputError, match="joint_states was silent from 3.0 s"):
        recording.save(now_ns=1_700_000_006 * 10**9)
    record(recording, GUIDED)
    demos = load_demonstrations(recording.save(), ARM)
    assert demos.states[[0, -1]] == pytest.approx(np.array([(0, 0, 0.5), (1, -1, 0.5)]))
    assert demos.actions[:-1] == pytest.approx(demos.states[1:]) and len(demos.states) == 41


@pytest.mark.parametrize(
    "topic, kind, values, said",
    [
        ("/go", JOINT_STATE, {"joint1": 0}, "no position for shoulder"),
        ("/servo/delta_twist_cmds", "geometry_msgs/msg/TwistStamped", (1, 0), "it is TwistStamped"),
        ("/targets", "geometry_msgs/msg/Twist", (1, 0), "it is Twist, not"),
    ],
)
def test_commands_that_do_not_fit_are_never_passed_over(tmp_path, topic, kind, values, said):
    bag = write_bag(tmp_path / "bag", [(0, topic, kind, values), *GUIDED])
    with pytest.raises(InputError, match=f"{topic} seems.*{said}.*--topic action=/ur/joint_states"):
        load_demonstrations(bag, ARM)
    with pytest.raises(InputError, match="/typo has no messages"):
        load_demonstrations(bag, ARM, {"action": "/typo"})
    assert noted(load_demonstrations(bag, ARM, {"action": "/ur/joint_states"}), "derived")


def test_the_user_may_have_a_bases_commands_ignored(tmp_path):
    idle = [(*e[:3], (0, 0)) if e[1] == "/cmd_vel" else e for e in drive()]
    with pytest.raises(InputError, match="never moves on command"):
        load_demonstrations(bag := write_bag(tmp_path / "bag", idle))
    assert load_demonstrations(bag, topics={"action": "odom"}).lengths.tolist() == [LAP_STEPS]


@pytest.mark.parametrize("heard", [list, pushed])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_twenty_runs_with_rests_between_them_are_twenty_episodes(heard, noise):
    random, events = np.random.default_rng(0), []
    for run in range(20):
        script = (2, 0, 0), CIRCLE, (2, 0, 0)
        events += drive(script, random.normal(0, 0.015, 3), at=10.3 * run, rate=10, noise=noise)
    demos = read(heard(events))
    assert demos.lengths.tolist() == pytest.approx([64] * 20, abs=6)
    assert noted(demos, "between two runs: 19")


HALF, SPIN = (3.15, *CIRCLE[1:]), (2, 0, np.pi / 2)
OUT_AND_BACK = (2, 0.5, 0), SPIN, (2, 0.5, 0)


@pytest.mark.parametrize(
    "script, episodes",
    [
        ([CIRCLE, CIRCLE], 1),
        ([CIRCLE, (1, 0, 0), CIRCLE], 1),
        ([HALF, (9, 0, 0), HALF], 1),
        ([HALF, (4, 0, 0), HALF, (4, 0, 0)] * 3, 3),
        ([*OUT_AND_BACK, (4, 0, 0), (2, 0.5, 0)], 1),  # It passes its start, facing away.
        ([CIRCLE, (4, 0, 0), (1, 0.15, 0)], 1),  # It docks.
        ([CIRCLE, (3, 0, 0), (1, 0.04, 0), (3, 0, 0), CIRCLE], 2),
        ([(4, 0.5, 0), *[(4, 0, 0), CIRCLE] * 3], 4),  # It is first driven to the start.
    ],
)
def test_only_a_rest_at_the_start_ends_a_run(script, episodes):
    assert len(read(drive([(1, 0, 0), *script, (1, 0, 0)]))) == episodes


def test_the_recorder_says_what_is_one_episode(tmp_path):
    record(recording := Recording(tmp_path, WHEELED), drive([CIRCLE, (4, 0, 0)] * 2))
    assert len(load_demonstrations(recording.save())) == 1


@pytest.mark.parametrize("topics", [["/joint_states"], ["/joint_states", "/targets"]])
def test_an_arm_that_returns_home_and_rests_there(topics):
    events = []
    for at in np.arange(0, 40, 0.05):
        for topic, lead in zip(topics, (0, 0.1), strict=False):
            angle = np.interp((at + lead) % 10, [1, 3, 6, 8], [0, 1, 1, 0]) * (1 + at // 10 / 9)
            events.append((at, topic, JOINT_STATE, dict.fromkeys(JOINTS, angle)))
    demos = read(events, ARM)
    assert demos.lengths[1:].tolist() == pytest.approx([143] * 3, abs=2)
    assert [states.max() for states, _ in demos] == pytest.approx(1 + np.arange(4) / 9)
