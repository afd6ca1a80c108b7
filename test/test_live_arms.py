"""The ROS-free side of a live arm: its joint states, trackers, gripper, controllers and presets."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseformer_core import InputError, load_task
from phaseformer_core.messages import Reading
from phaseformer_core.robot.arm_checks import judge_tracker, read_joint_limits
from phaseformer_core.robot.controllers import command_stamp, driver_problem
from phaseformer_core.robot.drivers import GraphNode, Wiring
from phaseformer_core.robot.gripper_goals import GoalFilter, GripEstimate
from phaseformer_core.robot.joint_states import JointStates, Unwrapper
from phaseformer_core.robot.leader import Leader
from phaseformer_core.robot.presets import load_preset
from phaseformer_core.robot.synchroniser import Synchroniser
from phaseformer_core.robot.trackers import Trackers
from phaseformer_core.task import Action, Entity, Task

JAW = Entity("vector", joints=("jaw",))


def arm_task(kind="position", arm=None):
    arm = arm or Entity("vector", joints=("a", "b", "c"))
    actions = {"arm": Action(kind, (-1,) * 3, (1,) * 3), "jaw": Action("gripper", (0,), (1,))}
    return Task("t", 20, {"arm": arm, "jaw": JAW, "cube": Entity("pose3")}, "arm", actions=actions)


def merged(*publishers, named=True):
    """Each publisher is (its times, a function of time that gives its joints)."""
    states = JointStates(("a", "b"))
    heard = sorted((t, n, say(t)) for n, (times, say) in enumerate(publishers) for t in times)
    results = [(t, states.add(joints, t, n if named else None)) for t, n, joints in heard]
    return [(t, values) for t, values in results if values]


def every(period, until=3.0, since=0.0):
    return np.arange(since, until, period).tolist()


def test_an_arm_and_its_gripper_make_one_state_until_one_dies():
    states = merged((every(0.02), lambda t: {"a": t}), (every(0.1, 1, 0.01), lambda t: {"b": 7}))
    assert all(values == (t, 7) for t, values in states)
    assert len(states) > 60 and states[-1][0] < 1.4


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("periods", [(0.02, 0.1), (0.1, 0.01), (0.2, 0.1)])
@pytest.mark.parametrize("speed", [0, 1])
def test_zeros_never_stand_in_for_the_driver(named, periods, speed):
    driver = every(periods[0], 2.0, 0.003), lambda t: {"a": 1 + speed * t, "b": 0.0}
    states = merged(driver, (every(periods[1]), lambda _: {"a": 0.0, "b": 0.0}), named=named)
    assert [t for t, _ in states if t > 0.7] == [t for t in driver[0] if t > 0.7]
    assert all(values[0] >= 1 for t, values in states if t > 0.7)


@pytest.mark.parametrize("named", [True, False])
def test_a_driver_may_itself_report_zeros(named):
    states = merged((every(0.02), lambda t: dict.fromkeys("ab", max(1 - t, 0))), named=named)
    assert states[-1][1] == (0, 0) and np.diff([t for t, _ in states]).max() < 0.2


def test_a_driver_that_restarts_is_followed():
    first = every(0.02, 1), lambda t: {"a": t, "b": 1}
    assert merged(first, (every(0.02, 3, 1.2), lambda _: {"a": 5, "b": 5}))[-1][1] == (5, 5)


@settings(derandomize=True, deadline=None)
@given(st.floats(-3, 3), st.lists(st.floats(-0.1, 0.4), max_size=100), st.sampled_from([-1, 1]))
def test_a_joint_that_wraps_is_continuous_and_is_sent_the_short_way(start, steps, sign):
    turns = Unwrapper([1])
    for angle in start + sign * np.cumsum([0, *steps]):
        turns.add(state := (9, math.remainder(angle, math.tau)))
        assert turns.unwrapped(state) == pytest.approx((9, angle))
        assert turns.as_read([angle + 0.1], 1) == pytest.approx([state[1] + 0.1])
    turns.rewind({1: 0.0})
    assert turns.unwrapped(state) == pytest.approx(state)


def test_a_joint_may_wrap_from_a_whole_turn_to_zero():
    turns = Unwrapper([0])
    for angle in 6.1, 6.2, 6.4, 9.0, 10.0, 6.3, 6.0:
        turns.add(state := [angle % math.tau])
        assert turns.unwrapped(state) == pytest.approx([angle])


def test_degrees_do_not_wrap():
    turns = Unwrapper([0])
    for degrees in 9, 3, -3:
        turns.add([degrees])
    assert not turns.offsets


def test_a_hidden_object_does_not_hold_up_the_arm():
    joiner = Synchroniser(["arm", "cube"], held=["cube"])
    assert not any(joiner.add("arm", Reading((0,), stamp)) for stamp in range(1, 6))
    assert joiner.add("cube", Reading((7,), 99))
    assert [joiner.add("arm", Reading((s,), s)).values for s in (6, 7)] == [(6, 7), (7, 7)]
    joiner.add("cube", Reading((8,), 7))  # From here on they stamp alike.
    assert not joiner.add("arm", Reading((8,), 8))
    assert joiner.add("cube", Reading((9,), 8)).values == (8, 9)


def test_neither_a_lost_body_nor_an_old_stamp_is_a_sighting():
    trackers = Trackers(arm_task())
    assert "cube has not been seen yet" in trackers.problem(0)
    assert trackers.add("cube", Reading((1,), 5), 0) and not trackers.problem(0.5)
    assert not trackers.add("cube", Reading((math.nan,), 6), 1)
    assert trackers.add("cube", Reading((1,), 5), 2) and trackers.problem(2)


def led(path, sent=(0.5, 0.5, 0.5, 0.0)):
    """The follower's targets, if its leader goes along `path` at 50 Hz."""
    leader, targets = Leader(arm_task()), []
    for step, positions in enumerate(path):
        if leader.hear(positions, step / 50) and not leader.is_followed:
            leader.engage([0.49] * 4 + [0] * 7, np.array(sent), is_recent=False)
        if leader.is_followed:
            targets.append(leader.target())
    return np.array(targets)


def test_a_leader_is_joined_without_a_jump_and_only_by_its_own_motion():
    tremor = np.random.default_rng(0).normal(0, 0.001, (600, 4))
    path = np.array([0, 0, 0, 1]) + tremor
    assert not len(led(path))
    path[:400, 0] += 0.4 * np.sin(np.linspace(0, 2 * np.pi, 400))
    targets = led(path)
    assert (targets[0] == (0.5, 0.5, 0.5, 0)).all() and np.abs(
        np.diff(targets, axis=0)
    ).max() < 0.02
    assert targets[-1] == pytest.approx((0, 0.5, 0.5, 0), abs=0.01)


def test_a_leaders_leap_is_not_followed_nor_a_target_that_has_lapsed():
    path = np.outer(np.linspace(0, 0.2, 40), (1, 0, 0, 0))
    path[20:, 1] = -0.9
    assert led(path, sent=(0.5, 0.5, -0.5, 0))[-1][1:] == pytest.approx((0.5, 0.49, 0))


def test_only_a_change_is_a_goal():
    goals, noise = GoalFilter(0, 1), np.random.default_rng(0).normal(0, 0.003, 300)
    commands = np.repeat([1.0, 0.2, 0.2], 100) + noise
    assert [i for i, value in enumerate(commands) if goals.accepts(value, i / 100)] == [0, 100]
    assert [goals.accepts(value, 9 + at) for at, value in [(0, 1), (0.01, 0), (0.2, 0)]] == [
        1,
        0,
        1,
    ]


def test_a_jaw_that_is_stopped_short_is_pressing():
    grip, clock = GripEstimate(0, 1), iter(np.arange(0, 9, 0.05))

    def move(*positions):
        return [grip.command(position, next(clock)) for position in positions][-1]

    assert move(*[1.0] * 9) == 1
    grip.begin()
    assert move(1, 0.8, 0.6) == 0.6 and move(*[0.6] * 5) == 0
    grip.end(stalled=True), grip.begin()  # The teleop repeats itself.
    assert move(0.6) == 0 and move(0.7, 0.8) == 0.8
    grip.end(stalled=False)
    assert move(*[0.8] * 9) == 0.8


@pytest.mark.parametrize(
    ("kind", "parameters", "problem"),
    [
        ("position", {}, ""),
        ("position", {"joints": list("cab"), "interface_name": "position"}, ""),
        ("position", {"joints": list("abcd"), "allow_partial_joints_goal": True}, ""),
        ("position", {"joints": list("abcd")}, "needs a command for d too"),
        ("position", {"joints": list("ab")}, "does not move c"),
        ("position", {"interface_name": "effort"}, "takes the effort"),
        ("velocity", {"interface_name": "position"}, "takes the position"),
        ("velocity", {"allow_integration_in_goal_trajectories": False}, "takes the position"),
        ("velocity", {"moveit_servo.command_in_type": "unitless"}, "speed_units"),
    ],
)
def test_a_controller_that_would_misread_a_command(kind, parameters, problem):
    found = driver_problem("node", parameters, arm_task(kind).parts[:1])
    assert problem in found and bool(found) == bool(problem)


@pytest.mark.parametrize(("ours", "stamp"), [(100.06, 100.06), (130, 100.05), (70, 100.05)])
def test_a_stamp_is_by_the_robots_clock(ours, stamp):
    assert command_stamp(100 * 10**9, 0.05, round(ours * 1e9)) == round(stamp * 1e9)


def test_a_controller_is_known_by_its_private_topic():
    wiring, takes = Wiring("/r/arm/commands", ["Array"], ["/r/joint_states"]), {"/r/x": ["Array"]}
    controller = GraphNode("arm", {}, {"/r/joint_states": []}, "/r")
    assert wiring.drivers([controller, GraphNode("plot", {}, {})], [GraphNode("s", {}, takes)]) == [
        1,
        0,
    ]


def test_an_arms_preset_gives_each_part_its_topic():
    assert load_preset("joint_trajectory_controller", task := arm_task()).remappings(task) == {
        "arm": "joint_states",
        "jaw": "joint_states",
        "arm_command": "joint_trajectory_controller/joint_trajectory",
        "jaw_command": "gripper_controller/gripper_cmd",
    }
    for kind, topic, teleops in ("velocity", "delta_twist", 0), ("position", "pose_target", 1):
        preset = load_preset("moveit_servo", task := arm_task(kind, Entity("point3")))
        assert preset.remappings(task)["arm_command"] == f"servo_node/{topic}_cmds"
        assert len(preset.other_inputs(task)) == teleops


def test_the_files_in_the_docs_fit_their_presets(tmp_path):
    page = (Path(__file__).parents[1] / "docs/arms.md").read_text()
    for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page, re.S)):
        (tmp_path / f"{number}.yaml").write_text(text)
    joints, hand = load_task(tmp_path / "0.yaml"), load_task(tmp_path / "1.yaml")
    assert load_preset("moveit_servo", hand).remappings(hand)["jaw"] == "joint_states"
    assert load_preset(tmp_path / "2.yaml", joints).leader_topic


@pytest.mark.parametrize(
    ("robot", "task", "text"),
    [
        ("forward_position_controller", arm_task("velocity"), "takes no velocity"),
        ("moveit_servo", arm_task(), "an end effector"),
        ("joint_trajectory_controller", load_task("wheeled"), "an arm's joints"),
    ],
)
def test_a_preset_for_another_action_is_refused(robot, task, text):
    with pytest.raises(InputError, match=text):
        load_preset(robot, task)


@pytest.mark.parametrize(
    ("arrivals", "level"),
    [(every(0.05), "ok"), (every(0.5), "warn"), (every(0.05, 1), "fail"), ([], "fail")],
)
def test_a_trackers_rate(arrivals, level):
    assert judge_tracker("cube", "camera", arrivals, 3.0).level == level


def test_only_a_joint_with_ends_has_limits():
    joint = '<joint name="{0}" type="{0}"><limit lower="-1" upper="2"/></joint>'.format
    urdf = f"<robot>{joint('revolute')}{joint('continuous')}</robot>"
    assert read_joint_limits(urdf) == {"revolute": (-1, 2)} and not read_joint_limits("<robot")
