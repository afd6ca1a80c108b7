"""What forbids or ends a run, without ROS: marks, lag, e-stops, frames, drivers and teleops."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core import Controller
from phaseformer_core.geometry import compose
from phaseformer_core.localisation.frames import SETTLED, Frames, is_odometry
from phaseformer_core.localisation.origin import Origin, anchor_of
from phaseformer_core.robot.checks import judge_estop
from phaseformer_core.robot.drivers import ODOMETRY, GraphNode, Wiring
from phaseformer_core.robot.lag import Lag
from phaseformer_core.robot.supervisor import TIMEOUT, Supervisor
from phaseformer_core.robot.teleop import GAP, IdleTeleops
from phaseformer_core.runtime.monitors.estop import EmergencyStop
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.task import load_task

TASK = load_task("nav_dual_path")
DRIVER = frozenset({"driver"})
TWIST = "geometry_msgs/msg/Twist"


@pytest.mark.parametrize(
    ("frame", "in_odometry_message", "expected"),
    [
        ("odom", True, True),
        ("robot1/odom", False, True),
        ("odom_combined", False, True),
        ("camera_init", True, True),
        ("", True, True),
        ("map", True, False),
        ("/world", True, False),
        ("lab", False, False),
    ],
)
def test_which_frames_are_odometry(frame, in_odometry_message, expected):
    assert is_odometry(frame, in_odometry_message) == expected


def test_odometry_needs_a_mark_from_this_run_and_this_frame(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def problem(sources, frame, needed=True):
        origin = Origin(TASK, "/odom")  # as a newly launched node has it
        origin.refresh(sources, frame)
        return origin.problem(needed)

    assert "no origin is marked" in problem(DRIVER, "odom")
    assert not problem(DRIVER, "map", needed=False)
    Origin(TASK, "/odom").mark((1.0, 2.0, 3.0), DRIVER, "odom")
    assert not problem(DRIVER, "odom")
    assert "restarted" in problem(frozenset({"rebooted"}), "odom")
    assert "set_origin" in problem(DRIVER, "odom_combined")


@pytest.mark.parametrize("name", ["nav_single_path", "nav_dual_goal", "nav_dual_path"])
def test_the_mark_of_marked_demonstrations_is_the_tasks_origin(name):
    policy = Policy.load(name)
    assert anchor_of(policy) == policy.description.task.origin


@pytest.mark.parametrize("zero", [(12.0, -7.0, 2.0), (0.0, 3.0, 0.0), (10.0, 1.8, np.pi)])
def test_the_mark_of_unmarked_demonstrations_is_their_central_start(zero):
    policy = Policy.load("nav_dual_path")
    starts = np.array([compose(zero, tuple(map(float, s))) for s in policy.tensors["starts"]])
    x, y, yaw = anchor_of(replace(policy, tensors=policy.tensors | {"starts": starts}))
    expected = compose(zero, TASK.origin)
    assert (x, y) == pytest.approx(expected[:2], abs=0.15)
    assert np.cos(yaw - expected[2]) > np.cos(0.15)


def lags(stamp_at, rate=30, seconds=60, jitter=0.03):
    """The lag after each message, where `stamp_at` gives the stamp of one that leaves at a time."""
    lag, chance, arrival, result = Lag(), random.Random(0), 0.0, []
    for sent in np.arange(0, seconds, 1 / rate):
        arrival = max(arrival + 1e-5, sent + chance.uniform(0, jitter))
        lag.add(stamp_at(sent), arrival)
        result.append(lag.seconds)
    return np.array(result)


@pytest.mark.parametrize("rate", [5, 30, 200])
@pytest.mark.parametrize(
    "stamp_at",
    [
        lambda t: 1.7e9 + t - 96 * 86_400,
        lambda t: 0.0,
        lambda t: 1.7e9 + t + 3600 * (t > 20),
        lambda t: 1.7e9 + t - 3600 * (t > 20),
        lambda t: 1.7e9 + t - 0.6 * (t > 20),
        lambda t: 1.7e9 + t * 0.995,
        lambda t: 1.7e9 + int(t),
    ],
    ids=["skew", "zero", "step ahead", "step back", "small step back", "drift", "whole seconds"],
)
def test_a_wrong_clock_is_no_lag(stamp_at, rate):
    assert lags(stamp_at, rate).max() < TIMEOUT / 2


@given(st.floats(0.05, 0.9), st.floats(-1e7, 1e7), st.sampled_from([5, 30, 100]))
def test_a_growing_backlog_is_measured_whatever_the_skew(growth, skew, rate):
    seen = lags(lambda t: 1.7e9 + skew + t - growth * max(t - 5, 0), rate, seconds=20)
    true = growth * (np.argmax(seen > TIMEOUT) / rate - 5)
    assert TIMEOUT - 0.05 < true < TIMEOUT + 0.15 + 2 * growth / rate


def test_a_backlog_that_clears_is_forgotten():
    seen = lags(lambda t: 1.7e9 + (t / 2 if t < 4 else t), seconds=5)
    assert seen.max() > 1.8 and seen[-1] < 0.05


def test_lagging_observations_stop_a_run_and_forbid_a_start():
    supervisor = Supervisor(Controller.load("nav_dual_path"), lambda _: None, int)
    supervisor.observe(TASK.origin, 1.0, 1.0)
    supervisor.start()
    assert supervisor.observe(TASK.origin, 1.05, 1.05, lag=0.5) is None
    assert supervisor.state == "stopped: stale_observation"
    assert "0.5 s behind" in supervisor.refusal(1.05)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans())))
def test_an_estop_is_on_while_any_publishers_last_word_is_true(messages):
    estop, last = EmergencyStop(), {}
    for sender, pressed in messages:
        estop.hear(pressed, sender, set("abc"))
        last[sender] = pressed
        assert bool(estop.reason) == any(last.values())


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans())))
def test_an_estop_errs_towards_on_where_senders_are_unknown(messages):
    estop, last = EmergencyStop(), {}
    for sender, pressed in messages:
        estop.hear(pressed, None, set("abc"))
        last[sender] = pressed
        assert estop.reason or not any(last.values())


@pytest.mark.parametrize("is_named", [True, False])
def test_a_press_whose_publisher_has_gone_is_released_only_by_a_new_one(is_named):
    estop = EmergencyStop()

    def hear(pressed, sender):
        estop.hear(pressed, sender if is_named else None, {"button", sender})
        return estop.reason

    assert hear(True, "once")
    assert hear(False, "button")
    assert not hear(False, "once more")


def test_an_estop_is_a_monitor_that_no_new_episode_gets_past():
    estop = EmergencyStop()
    controller = Controller.load("nav_dual_path", monitors=[estop])
    for pressed in False, True, True, False:
        estop.hear(pressed, "button", {"button"})
        controller.reset()
        step = controller.step(TASK.origin)
        assert (step.reason, step.action.any()) == ("estop" * pressed, not pressed)


def test_an_estop_that_nobody_has_heard_is_not_called_released():
    assert "nothing publishes" in judge_estop("/estop", 0, False).text
    assert judge_estop("/estop", 1, False).level == "warn"
    assert "not pressed" in judge_estop("/estop", 1, True).text


def test_frames_must_agree_and_stay():
    frames = Frames()
    assert not any(frames.add(*pair, 0.0) for pair in [("a", "map"), ("b", "map"), ("c", "")])
    assert not frames.problem(0.0)
    assert frames.add("b", "camera", 5.0) and frames.mixed
    assert "b in `camera`" in frames.problem(60.0)
    assert frames.add("b", "map", 60.0) and "changed" in frames.problem(60.0)
    assert not frames.problem(60.0 + SETTLED)


def node(name, publishes=(), subscribes=()):
    def typed(topics):
        return {topic: [ODOMETRY if "odom" in topic else TWIST] for topic in topics}

    return GraphNode(name, typed(publishes), typed(["/cmd_vel", *subscribes]))


WIRING = Wiring("/cmd_vel", [TWIST], ["/odom"])
ONLOOKERS = [
    node("foxglove_bridge"),
    node("dashboard", subscribes=["/odom"]),
    node("guard", publishes=["/cmd_vel"]),
]


@pytest.mark.parametrize(
    "robot",
    [
        node("policy_bridge", publishes=["/odom"]),
        node("viewer_base", publishes=["/wheel/odom"]),
        node("recorder_mux", publishes=["/cmd_vel_out"]),
        node("policy_motors"),
    ],
    ids=lambda robot: robot.name,
)
def test_a_robot_is_known_by_what_it_does(robot):
    assert WIRING.drivers([robot, *ONLOOKERS], []) == [True, False, False, False]
    assert not any(WIRING.drivers(ONLOOKERS, []))


def test_a_bare_subscriber_is_an_onlooker_where_the_robot_is_evident():
    base, plot = node("base", publishes=["/odom"]), node("plot")
    assert WIRING.drivers([plot, base], [base]) == [False, True]
    elsewhere = GraphNode("base", {"/odom": [ODOMETRY]}, {"/base/cmd_vel": [TWIST]})
    assert WIRING.drivers([plot], [elsewhere]) == [False]


def test_a_watchdog_is_known_by_what_it_does():
    assert WIRING.is_watchdog(node("guard", publishes=["/cmd_vel"]))
    assert not WIRING.is_watchdog(node("watchdog"))
    assert not WIRING.is_watchdog(node("policy", ["/cmd_vel"], ["/odom"]))


def test_only_a_stream_of_zeros_is_idle():
    teleops = IdleTeleops()
    assert [teleops.hear("a", True, t / 10) for t in range(4)] == [False, False, True, True]
    assert not teleops.hear("b", True, 0.35)  # a stop key beside the idle teleop
    assert not teleops.hear("a", False, 0.4)
    assert not any(teleops.hear("a", True, 1 + t * 2 * GAP) for t in range(5))
