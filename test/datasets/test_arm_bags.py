"""Joint states as drivers send them, commands as controllers take them, and hands in 3-D."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scripted import (
    ARM,
    JOINTS,
    array,
    noted,
    read,
    record,
    serialised,
    trajectory,
    transforms,
    write_bag,
)

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag import plans
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.datasets.rosbag.serialisation import deserialise
from phaseformer_core.geometry import wrap
from phaseformer_core.settings import convert
from phaseformer_core.task import Task

JOINT_STATE, POSE = "sensor_msgs/msg/JointState", "geometry_msgs/msg/PoseStamped"
TIMES = np.arange(0, 6, 0.02)


def task_of(entities, actions, **more):
    content = {"name": "t", "rate": 20, "entities": entities, "robot": next(iter(actions))}
    return convert(content | {"actions": actions} | more, Task, "t")


def limits(kind, size, most=7, **more):
    return {"kind": kind, "low": [-most] * size, "high": [most] * size} | more


def joints(*names):
    return {"kind": "vector", "topic": "joint_states", "joints": names}


def reach(at):
    return (0.3, -0.2, 0.1) + np.clip(at - 1, 0, 4) * np.array([0.25, -0.125, 0.05])


def sent(topic, motion, names=JOINTS, times=TIMES):
    return [(t, topic, JOINT_STATE, dict(zip(names, motion(t), strict=True))) for t in times]


def merged(*streams):
    return sorted((event for events in streams for event in events), key=lambda event: event[0])


STATES = sent("/joint_states", reach)
TARGETS = sent("/targets", lambda t: reach(t + 0.1), times=TIMES + 0.001)
CLEAN = read(merged(STATES, TARGETS), ARM)


@pytest.mark.parametrize("every", [2, 50])
def test_drivers_that_each_send_their_own_joints_are_joined(every):
    arm = sent("/joint_states", lambda t: reach(t)[:2], JOINTS[:2])
    wrist = sent("/joint_states", lambda t: reach(t)[2:], JOINTS[2:], TIMES[::every] - 0.001)
    told = [(*e[:3], dict(list(e[3].items())[part])) for e in TARGETS for part in np.s_[:2, 2:]]
    demos = read(merged(arm, wrist, told), ARM)
    assert demos.actions == pytest.approx(CLEAN.actions) and not noted(demos, "dropped")
    assert demos.states == pytest.approx(CLEAN.states, abs=every / 1000)
    with pytest.raises(InputError, match="no position for wrist; it has one for shoulder, elbow"):
        read(merged(arm, TARGETS), ARM)


@pytest.mark.parametrize("period", [0.007, 0.02, 0.1, 1])
@pytest.mark.parametrize("posture", [(0, 0, 0), (0, -1.57, 0)])
@pytest.mark.parametrize("names", [JOINTS, JOINTS[::-1]])
def test_a_second_publisher_that_never_moves_is_ignored(period, posture, names):
    rival = sent("/joint_states", lambda _: posture, names, np.arange(0.0005, 6, period))
    demos = read(merged(STATES, rival, TARGETS), ARM)
    assert demos.states == pytest.approx(CLEAN.states) and len(demos) == 1
    assert noted(demos, "second publisher") or period == 1


def test_an_encoder_that_flickers_in_degrees_is_no_second_publisher():
    task = task_of({"arm": joints(*JOINTS)}, {"arm": limits("position", 3, 180)})
    flicker = sent("/joint_states", lambda t: 57 * reach(t) + 0.088 * (round(50 * t) % 2))
    assert not noted(read(flicker, task), "second publisher")


def test_forces_are_not_taken_for_commands():
    with pytest.raises(InputError, match="/force may or may not.*--topic action=/joint_states"):
        read(merged(STATES, [array(t, (1, 2, 3), "/force") for t in TIMES]), ARM)


def test_the_spare_bytes_that_rclpy_leaves_are_ignored():
    events = STATES[0], trajectory(0, [(1, reach(0))])
    state, plan = (deserialise(raw + b"left", kind) for _, kind, _, raw in serialised(events))
    assert state.position.tolist() == plan.points[0].positions.tolist() == [0.3, -0.2, 0.1]


def test_an_arm_may_really_be_at_zero():
    def motion(at):
        return [np.interp(at, [1, 2, 3, 4], [0, 1, 1, 0])] * 3

    demos = read(merged(sent("/joint_states", motion), sent("/targets", motion)), ARM)
    assert demos.states[[0, 50, -1], 0] == pytest.approx([0, 1, 0], abs=0.03) and len(demos) == 1


@pytest.mark.parametrize("edge", [np.pi, 0])
@pytest.mark.parametrize("commands", ["wrapped", "unwrapped", "planned", "none"])
def test_a_wrapping_joint_is_in_the_same_turn_in_every_episode(tmp_path, edge, commands):
    def as_read(angles):
        return [wrap(angles[0] - edge + np.pi) + edge - np.pi + 2 * np.pi * (not edge), *angles[1:]]

    for name, start in enumerate(edge + np.array([-0.1, 0.05, -0.2])):

        def motion(at, start=start):
            return reach(at) + (start - 0.3, 0, 0)

        told = {
            "wrapped": sent("/targets", lambda t: as_read(motion(t + 0.05))),
            "unwrapped": sent("/targets", lambda t: motion(t + 0.05)),
            "planned": [trajectory(1, [(t, as_read(motion(1 + t))) for t in (1, 2, 3, 4)])],
            "none": [],
        }[commands]
        events = merged(sent("/joint_states", lambda t, m=motion: as_read(m(t))), told)
        write_bag(tmp_path / str(name), events)
    demos, turn = load_demonstrations(tmp_path, task := wider(8)), edge or 2 * np.pi
    assert demos.states[demos.episode_starts, 0] - turn == pytest.approx(
        [-0.1, 0.05, -0.2], abs=0.01
    )
    assert demos.states[demos.episode_ends - 1, 0] - turn == pytest.approx(
        [0.9, 1.05, 0.8], abs=0.01
    )
    assert np.abs(demos.actions - demos.states).max() < 0.03
    assert noted(demos, f"`{task.state_names[0]}` wraps")
    with pytest.raises(InputError, match="shoulder` wraps.*widen its `low` and `high`"):
        load_demonstrations(tmp_path, wider(turn))


def wider(most):
    return task_of({"arm": joints(*JOINTS)}, {"arm": limits("position", 3, most, topic="targets")})


@pytest.mark.parametrize(
    "command",
    [
        lambda t, values: trajectory(t, [(0.1, values)]),
        lambda t, values: trajectory(t, [(0, reach(t)[::-1]), (0.02, values[::-1])], JOINTS[::-1]),
        lambda t, values: array(t, values),
    ],
)
def test_streamed_trajectories_and_arrays_are_targets(command):
    told = [command(t, reach(t + 0.1)) for t in TIMES + 0.001]
    assert read(merged(STATES, told), ARM).actions == pytest.approx(CLEAN.actions)


def test_an_array_holds_the_joints_of_its_parts_in_the_tasks_order():
    entities = {"arm": joints(*JOINTS[:2]), "jaw": joints(JOINTS[2])}
    task = task_of(entities, {"arm": limits("position", 2), "jaw": limits("gripper", 1)})
    told = [array(t, reach(t + 0.1)) for t in TIMES + 0.001]
    assert read(merged(STATES, told), task).actions == pytest.approx(CLEAN.actions)
    with pytest.raises(InputError, match="array has 2 values, for the 3 joints"):
        read(merged(STATES, [array(1, [0, 0])]), ARM)


@pytest.mark.parametrize("ahead", [0, 0.5])
def test_a_plan_is_followed_from_its_stamp_until_the_next_replaces_it(ahead):
    first = [(1 - ahead, reach(2)), (3 - ahead, reach(4)), (3.5, (2, 2, 2))]
    told = (
        trajectory(1, first, stamp=(101 + ahead) * bool(ahead)),
        trajectory(3.5, [(1.5, reach(5))]),
    )
    demos = read(merged(STATES, told), ARM, stamp=lambda seconds: 100 + seconds)
    assert demos.states[[0, -1]] == pytest.approx(np.array([reach(1), reach(5)]), abs=0.013)
    assert demos.actions[:-1] == pytest.approx(demos.states[1:], abs=0.002)


def test_a_plan_with_velocities_is_a_cubic():
    ((_, actions),) = read(merged(STATES, [trajectory(1, [(4, reach(5), (0, 0, 0))])]), ARM)
    share = (np.arange(80) + 1) / 80
    assert actions[:80, 0] == pytest.approx(0.3 + 3 * share**2 - 2 * share**3, abs=1e-3)


def test_plans_that_no_controller_takes_are_dropped_and_long_ones_refused(monkeypatch):
    bad = [[(2, (1, 1, 1)), (1, (0, 0, 0))], [(1e6, (1, 1, 1))], [], [(1, (np.nan, 0, 0))]]
    events = merged(STATES, [trajectory(1, [(4, reach(5))])], [trajectory(2, p) for p in bad])
    demos = read(events, ARM)
    assert noted(demos, "4 on /targets") and np.abs(demos.actions - demos.states).max() < 0.02
    monkeypatch.setattr(plans, "MAX_VALUES", 1000)
    with pytest.raises(InputError, match="values of planned trajectories is past the limit"):
        read(events, ARM)


def gripping(grip, times=TIMES):
    task = task_of(
        {"arm": joints(*JOINTS), "jaw": joints("left")},
        {"arm": limits("position", 3, topic="targets"), "jaw": {"kind": "gripper"} | grip},
    )
    opening = sent("/joint_states", lambda t: [0.025 if 2 < t < 4.1 else 0.04], ["left"], times)
    return task, merged(STATES, TARGETS, opening)


def test_only_the_part_with_no_commands_is_derived_and_it_grips():
    task, events = gripping({"low": [0], "high": [0.04]})
    demos = read(events, task)
    assert demos.actions[:, :3] == pytest.approx(CLEAN.actions)
    assert demos.actions[[5, 40, -1], 3] == pytest.approx([0.04, 0.019, 0.04])
    assert noted(demos, "no commands for `jaw`") and not noted(demos, "no commands for `arm`")


@pytest.mark.parametrize("orders, rest", [({2: 255, 4: 10}, 10), ({2: 255}, 0)])
def test_a_gripper_may_be_commanded_in_other_units_than_it_reports(orders, rest):
    task, events = gripping({"low": [0], "high": [255]}, TIMES[: 200 if len(orders) < 2 else None])
    told = [array(t, [value], "/jaw_command") for t, value in orders.items()]
    assert read(merged(events, told), task).actions[[0, 40], 3].tolist() == [rest, 255]
    with pytest.raises(InputError, match="not in the units of its `low` and `high`"):
        read(events, task)


SPEED = np.array([0.1, 0, -0.05, 0.3, -0.4, 0.9])
TILT = Rotation.from_rotvec([2, 1, 0.5])
CAMERA = np.array([1, 0, 0.5]), Rotation.from_rotvec([0.3, 2, -1])


def hand(at):
    travel = np.clip(at - 1, 0, 4) * SPEED
    return np.append(travel[:3] + 0.3, (Rotation.from_rotvec(travel[3:]) * TILT).as_quat())


def in_camera(pose):
    place, turn = CAMERA[0], CAMERA[1].inv()
    return np.append(turn.apply(pose[:3] - place), (turn * Rotation.from_quat(pose[3:])).as_quat())


def poses(topic, motion, times=TIMES):
    """The sign of the quaternion flips with every message."""
    signs = (np.repeat([1, (-1) ** i], [3, 4]) for i in range(len(times)))
    return [(t, topic, POSE, motion(t) * sign) for t, sign in zip(times, signs, strict=True)]


def assert_are_poses(found, times, motion=hand, error=1e-4):
    true = np.array([motion(t) for t in times])
    assert found[:, :3] == pytest.approx(true[:, :3], abs=error)
    assert np.linalg.norm(found[:, 3:], axis=1) == pytest.approx(1)
    assert (
        Rotation.from_quat(found[:, 3:]) * Rotation.from_quat(true[:, 3:]).inv()
    ).magnitude().max() < 10 * error
    assert (np.sum(found[1:, 3:] * found[:-1, 3:], axis=1) > 0.9).all()


def frames(_, topic):
    return "camera" if topic == "/command" else "base"


MOUNTED = transforms(0, ("base", "camera", [*CAMERA[0], *CAMERA[1].as_quat()]), topic="/tf_static")
STEPS = 1 + np.arange(81) / 20


@pytest.mark.parametrize("is_commanded", [True, False])
@pytest.mark.parametrize("kind", ["position", "velocity"])
def test_an_end_effector_in_six_degrees_of_freedom(kind, is_commanded):
    task = task_of(
        {"hand": {"kind": "pose3"}}, {"hand": limits(kind, 3 if kind == "position" else 6)}
    )
    seen = CAMERA[1].inv().apply(SPEED.reshape(2, 3)).ravel()
    told = {
        "position": poses("/command", lambda t: in_camera(hand(t + 0.05)), STEPS),
        "velocity": [
            (t, "/command", "geometry_msgs/msg/TwistStamped", seen * (t < 5)) for t in STEPS
        ],
    }[kind]
    demos = read(merged([MOUNTED], poses("/hand", hand), told * is_commanded), task, frame=frames)
    assert_are_poses(demos.states, STEPS)
    if kind == "position":
        assert_are_poses(demos.actions, STEPS + 0.05)
    else:
        assert demos.actions[:-1] == pytest.approx(np.tile(SPEED, (80, 1)), abs=1e-3)


def test_an_origin_turns_a_hands_velocity_and_its_pose(tmp_path):
    task = task_of({"hand": {"kind": "pose3"}}, {"hand": limits("velocity", 6)})
    told = [(t, "/command", "geometry_msgs/msg/TwistStamped", SPEED * (t < 5)) for t in STEPS]
    record(
        recording := Recording(tmp_path, task),
        merged(poses("/hand", hand), told),
        (1, 0, np.pi / 2),
    )
    demos = load_demonstrations(recording.save(), task)
    assert demos.states[0, :3] == pytest.approx([0.7, 0.3, 0.3])
    assert demos.actions[9] == pytest.approx([0, 0.1, -0.05, 0.4, 0.3, 0.9])


@pytest.mark.parametrize("kind", ["pose3", "point3"])
@pytest.mark.parametrize("source", ["topic", "lost", "tf"])
@pytest.mark.parametrize("hidden", [(2, 4.5), (-1, 0.9), (4.99, 9)])
def test_a_tag_that_is_hidden_for_a_moment_leaves_the_episode_whole(tmp_path, kind, source, hidden):
    seen = [t for t in TIMES[::2] if not hidden[0] < t < hidden[1]] + [5.0] * (hidden[1] > 5)
    cube = {"kind": kind} | ({"tf_frame": "tag"} if source == "tf" else {})
    actions = {"arm": limits("position", 3, topic="targets")}
    task = task_of({"arm": joints(*JOINTS), "cube": cube}, actions, fixed_frame="base")
    tag = {
        "topic": poses("/cube", hand, seen),
        "lost": poses("/cube", lambda t: hand(t) if t in seen else np.full(7, np.nan), TIMES[::2]),
        "tf": [transforms(t, ("camera", "tag", in_camera(hand(t)))) for t in seen],
    }[source]
    recording = Recording(tmp_path, task)
    record(recording, merged([MOUNTED], STATES, TARGETS, tag), frame=frames)
    demos = load_demonstrations(recording.save(), task)
    assert demos.states[:, :3] == pytest.approx(CLEAN.states) and noted(demos, "`cube` was hidden")
    times = np.arange(len(demos.states)) / 20
    assert demos.states[:, 3:6] == pytest.approx(np.array([hand(t)[:3] for t in times]), abs=0.006)
    if kind == "pose3":
        assert_are_poses(demos.states[:, 3:], times, error=0.01)


@pytest.mark.parametrize("is_put_back, episodes", [(True, 3), (False, 1)])
def test_a_rest_at_home_ends_a_run_only_if_the_object_is_put_back(is_put_back, episodes):
    def arm(at):
        return [np.interp(at % 10, [0.5, 2, 4], [0, 1, 0])] * 3

    def cube(at):
        pushed = np.interp(at % 10, [1.5, 2, 6, 8], [0, 0.2, 0.2, 0.2 * (not is_put_back)])
        return pushed + 0.2 * (at // 10) * (not is_put_back), 0, 0, 0, 0, 0, 1

    times = np.arange(0, 25, 0.05)
    task = task_of(
        {"arm": joints(*JOINTS), "cube": {"kind": "pose3"}}, {"arm": limits("position", 3)}
    )
    demos = read(merged(sent("/joint_states", arm, times=times), poses("/cube", cube, times)), task)
    assert len(demos) == episodes
    assert (np.diff(demos.states[:, 3]) < 0).sum() == episodes - 1  # No hand is seen at work.
