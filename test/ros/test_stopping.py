"""The robot moves only when told, and every way of ending leaves it stopped."""

import math
import signal
import subprocess
import sys
import time

import pytest
from harness import STOP, Child, node_command, wait_for

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Bool

from phaseformer_ros.io.qos import LATCHED

START = [5.0, 0.9, math.pi / 2]
SLOW = {"policy": "nav_dual_path", "max_speed": 0.2}


def drive(rig, base):
    base.order(pose=START, twist=STOP, silent=False, paused=False)
    time.sleep(0.15)  # for the new pose to arrive
    rig.call_until("policy/start")
    base.wait_until_driven()


def assert_state(states, state):
    wait_for(lambda: states and states[-1].data == state, lambda: states[-3:], 10)


@pytest.fixture(scope="class")
def robot(open_rig):
    """One base that never brakes by itself, and one policy node, for many episodes."""
    with open_rig() as rig:
        base = rig.base(pose=START, time_factor=1.0)
        rig.node("policy_node", **SLOW, use_sim_time=True)
        yield rig, base, rig.states()
        assert all(math.isfinite(sum(event["command"])) for event in base.commands())


class TestOneNode:
    def test_it_begins_idle_and_silent(self, robot):
        rig, base, states = robot
        reports = rig.listen(DiagnosticArray, "/diagnostics")
        wait_for(lambda: reports and reports[-1].status[0].message == "idle", lambda: reports[-1:])
        assert rig.call("policy/stop").success
        assert [state.data for state in states] == ["idle"]
        assert base.commands() == []

    @pytest.mark.parametrize(
        ("fault", "reason"),
        [
            ({"silent": True}, "stale_observation"),
            ({"pose": [math.nan, 1, 0]}, "nan"),
            ({"pose": [5, 4, math.pi / 2]}, "pose_jump"),
            ({"now": 3.0}, "clock_jump"),
            ({"now": 5000.0}, "clock_jump"),
            ({"paused": True}, "stale_clock"),
            ({"frame": "world"}, "frame_change"),
            ({"key": 0.5}, "takeover"),
            ({"key": 0.0}, "takeover"),
        ],
        ids=str,
    )
    def test_a_fault_stops_it_for_good(self, robot, fault, reason):
        rig, base, states = robot
        drive(rig, base)
        since = base.order(**fault)["time"]
        assert_state(states, f"stopped: {reason}")
        base.order(pose=START, silent=False, paused=False)
        base.assert_stopped(since)
        assert states[-1].data == f"stopped: {reason}"

    @pytest.mark.parametrize("fault", ["frozen", "held"])
    def test_motion_that_does_not_happen_stops_it_for_good(self, robot, fault):
        rig, base, states = robot
        drive(rig, base)
        wait_for(lambda: base.order()["pose"][1] > START[1] + 0.1, lambda: states[-1], 10)
        since = base.order(**{fault: True})["time"]
        try:
            assert_state(states, "stopped: stalled")
            stop = wait_for(lambda: [e for e in base.commands(since) if e["command"] == STOP])[0]
        finally:
            released = base.order(**{fault: False})
        assert stop["time"] - since < 1.5
        base.assert_stopped(stop["time"])
        assert base.order()["pose"] == released["pose"]
        assert states[-1].data == "stopped: stalled"

    def test_the_stop_service(self, robot):
        rig, base, states = robot
        drive(rig, base)
        assert rig.call("policy/start").message == "already running"
        assert not rig.call("policy/set_origin").success
        since = time.monotonic()
        assert rig.call("policy/stop").message == "stopped: requested"
        base.assert_stopped(since)

    def test_the_estop_holds_until_released(self, robot):
        rig, base, states = robot
        button = rig.publisher(Bool, "estop")
        wait_for(button.get_subscription_count)
        drive(rig, base)
        since = time.monotonic()
        button.publish(Bool(data=True))
        base.assert_stopped(since)
        assert_state(states, "stopped: estop")
        assert "emergency stop" in rig.call("policy/start").message
        since = time.monotonic()
        button.publish(Bool(data=False))
        time.sleep(0.3)
        assert base.commands(since) == []
        rig.probe.destroy_publisher(button)

    def test_one_estop_does_not_release_another(self, robot):
        rig, base, states = robot
        pressed, other = (rig.publisher(Bool, "estop") for _ in range(2))
        drive(rig, base)
        pressed.publish(Bool(data=True))
        assert_state(states, "stopped: estop")
        other.publish(Bool(data=False))
        other.wait_for_all_acked()
        assert "emergency stop is on" in rig.call("policy/start").message

        # As after `ros2 topic pub --once`, whose false comes from a new publisher.
        for publisher in pressed, other:
            rig.probe.destroy_publisher(publisher)
        once = rig.publisher(Bool, "estop")
        assert "emergency stop is on" in rig.call("policy/start").message
        once.publish(Bool(data=False))
        drive(rig, base)
        rig.call("policy/stop")
        rig.probe.destroy_publisher(once)

    def test_an_idle_teleop_is_no_takeover_until_it_is_touched(self, robot):
        rig, base, states = robot
        since = base.order(idle_zeros=True)["time"]
        wait_for(lambda: len(base.commands(since)) > 5)
        drive(rig, base)
        wait_for(lambda: base.order()["pose"][1] > START[1] + 0.15, lambda: states[-1], 10)
        assert states[-1].data == "running"
        base.order(key=0.5, idle_zeros=False)
        assert_state(states, "stopped: takeover")

    def test_straying(self, robot):
        rig, base, states = robot
        drive(rig, base)
        for _ in range(200):
            if states[-1].data != "running":
                break
            since = base.order(slide=0.05)["time"]  # it goes on obeying, or it would stall
            time.sleep(0.02)
        assert_state(states, "stopped: strayed")
        base.assert_stopped(since - 0.2)

    def test_a_far_start_is_refused_with_distance_and_remedy(self, robot):
        rig, base, _ = robot
        since = base.order(pose=[5, -9.1, math.pi / 2])["time"]
        time.sleep(0.15)
        answer = rig.call_until("policy/start", "nearest demonstrated start")
        assert not answer.success and "set_origin" in answer.message
        assert 9 < float(answer.message.split()[0]) < 10.1
        assert base.commands(since) == []

    def test_nothing_carries_over(self, robot):
        rig, base, _ = robot
        firsts = []
        for seconds in 1.0, 0.0:
            since = time.monotonic()
            drive(rig, base)
            firsts.append(next(e["command"] for e in base.commands(since) if e["command"] != STOP))
            time.sleep(seconds)
            since = time.monotonic()
            rig.call("policy/stop")
            base.assert_stopped(since)
        assert firsts[0] == firsts[1]

    def test_diagnostics_give_rate_and_latency(self, robot):
        rig, base, _ = robot
        drive(rig, base)
        reports = rig.listen(DiagnosticArray, "/diagnostics")
        wait_for(lambda: len(reports) >= 2)
        values = {item.key: item.value for item in reports[1].status[0].values}
        rig.call("policy/stop")
        assert values["state"] == "running" and float(values["phase"]) > 0
        assert 15 < float(values["observation_rate_hz"]) < 35
        assert 0 < float(values["latency_median_ms"]) <= float(values["latency_max_ms"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal(rig, number):
    base, states = rig.base(pose=START), rig.states()
    node = rig.node("policy_node", **SLOW, autostart=True)
    base.wait_until_driven()
    assert_state(states, "running")
    since = time.monotonic()
    node.process.send_signal(number)
    base.assert_stopped(since)
    assert node.finish() == 0 and "Traceback" not in node.output
    assert_state(states, "stopped: signal")


def test_the_death_of_its_parent(rig):
    base = rig.base(pose=START)
    words = node_command("policy_node", rig.namespace, **SLOW, autostart=True)
    spawn = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    parent = rig.adopt(Child([sys.executable, "-c", spawn, *words]))
    base.wait_until_driven()
    since = time.monotonic()
    parent.process.kill()
    base.assert_stopped(since)
    parent.finish()
    assert "stopped: orphaned" in parent.output


def test_an_exception(rig):
    base = rig.base(pose=START)
    words = node_command("policy_node", rig.namespace, **SLOW, autostart=True)
    words[2] = (
        "import signal; from phaseformer_core import Controller; "
        "signal.signal(signal.SIGUSR1, lambda *_: setattr(Controller, 'step', lambda *_: 1 / 0)); "
    ) + words[2]
    node = rig.adopt(Child(words))
    base.wait_until_driven()
    since = time.monotonic()
    node.process.send_signal(signal.SIGUSR1)
    base.assert_stopped(since)
    assert node.finish() == 1
    assert "stopped: fault" in node.output and "ZeroDivisionError" in node.output


def test_odometry_that_falls_behind_is_stale(rig):
    base, states = rig.base(pose=START, skew=-1000), rig.states()
    rig.node("policy_node", **SLOW)
    drive(rig, base)
    base.order(backlog=0.3)
    assert_state(states, "stopped: stale_observation")
    wait_for(lambda: base.order()["twist"] == STOP)
    rig.call_until("policy/start", "behind their stamps")


def test_an_estop_that_was_latched_earlier_forbids_autostart(rig):
    base = rig.base(pose=START)
    button = rig.publisher(Bool, "estop", LATCHED)
    button.publish(Bool(data=True))
    node = rig.node("policy_node", **SLOW, autostart=True)
    node.wait_to_say("autostart is cancelled")
    rig.call_until("policy/start", "emergency stop is on")
    button.publish(Bool(data=False))
    time.sleep(0.5)
    assert base.commands() == []


@pytest.mark.parametrize("command_type", ["Twist", "TwistStamped"])
def test_the_watchdog_stops_a_base_whose_policy_is_cut_off_or_killed(rig, command_type):
    base, states = rig.base(pose=START, command_type=command_type, rate=5), rig.states()
    rig.node("watchdog_node").wait_to_say("watching")
    node = rig.node("policy_node", **SLOW, autostart=True)  # which lets the watchdog find it
    base.wait_until_driven()
    assert_state(states, "running")
    time.sleep(0.7)  # sparse odometry alone must not trip it
    assert states[-1].data == "running"
    since = time.monotonic()
    node.process.send_signal(signal.SIGSTOP)
    base.assert_stopped(since)
    since = time.monotonic()
    node.process.send_signal(signal.SIGCONT)
    wait_for(lambda: states[-1].data.startswith("stopped"))
    base.assert_stopped(since)
    # The freeze can fall between a command's check and its sending, so one may still be on its way.
    assert all(event["command"] == STOP for event in base.commands(since)[1:])
    drive(rig, base)
    since = time.monotonic()
    node.process.kill()
    base.assert_stopped(since)


def test_the_watchdog_is_small():
    code = "import sys, phaseformer_ros.watchdog_node; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "torch", "safetensors"} & set(modules)
