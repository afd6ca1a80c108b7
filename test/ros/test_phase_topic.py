"""The policy acts on the phase of the very observation, whatever the stamps."""

import math
import signal
import time

import pytest
from harness import STOP, wait_for

pytest.importorskip("rclpy")
from phaseformer_core import Controller
from phaseformer_core.messages import read_header
from phaseformer_ros.io.phase import ObservationMessage, PhaseMessage
from phaseformer_ros.io.qos import LATCHED, STATES

START = [5.0, 0.9, math.pi / 2]
SETTINGS = {"policy": "nav_dual_path", "phase_source": "topic", "max_speed": 0.3}


def test_the_two_nodes_agree_with_one_controller_under_zero_stamps(rig):
    base, states = rig.base(pose=START, stamp=0, rate=20), rig.states()
    rig.node("policy_node", **SETTINGS)
    rig.call_until("policy/start", "no phase estimator")
    estimator = rig.node("phase_estimator_node", policy="nav_dual_path")
    questions = rig.listen(ObservationMessage, "observation", STATES)
    answers = rig.listen(PhaseMessage, "phase", STATES)
    rig.connect(questions, answers)
    for _ in range(2):
        base.order(pose=START)
        del questions[:], answers[:]
        rig.call_until("policy/start")
        wait_for(lambda: min(len(questions), len(answers)) >= 15, lambda: states)
        since = time.monotonic()
        rig.call("policy/stop")
        base.assert_stopped(since)
        controller = Controller.load("nav_dual_path", max_speed=0.3)
        sent = [event["command"] for event in base.commands()]
        assert len({read_header(question)[0] for question in questions}) == len(questions)
        for question, answer in zip(questions[:12], answers, strict=False):
            step = controller.step(question.position[1:], question.position[0])
            assert (answer.header, answer.vector.x) == (question.header, step.phase)
            assert step.action.tolist() in sent
        assert step.phase > 0

    base.order(pose=START)
    rig.call_until("policy/start")
    base.wait_until_driven()
    since = time.monotonic()
    estimator.process.send_signal(signal.SIGKILL)
    base.assert_stopped(since)
    wait_for(lambda: states[-1].data == "stopped: stale_phase", lambda: states, 10)


def test_an_estimator_that_cannot_hear_the_policy_does_not_count(rig):
    rig.base(pose=START)
    rig.node("policy_node", **SETTINGS)
    rig.connect(rig.publisher(PhaseMessage, "phase", LATCHED))
    rig.call_until("policy/start", "no phase estimator")


def test_a_phase_for_another_observation_or_not_a_number_moves_nothing(rig):
    base, states = rig.base(pose=START), rig.states()
    rig.node("policy_node", **SETTINGS)
    phases = rig.publisher(PhaseMessage, "phase", LATCHED)
    questions = rig.listen(ObservationMessage, "observation", STATES)
    rig.connect(phases, questions)
    for reason, seconds, episode, phase in (
        ("stale_phase", 1, "", 0.0),
        ("stale_phase", 0, "another", 0.0),
        ("nan", 0, "", math.nan),
    ):
        del questions[:]
        since = time.monotonic()
        rig.call_until("policy/start")
        answer = PhaseMessage(header=wait_for(lambda: questions)[0].header)
        answer.header.stamp.sec += seconds
        answer.header.frame_id += episode
        answer.vector.x = phase
        phases.publish(answer)
        wait_for(lambda since=since: base.commands(since))
        wait_for(lambda reason=reason: states[-1].data == f"stopped: {reason}", lambda: states, 5)
        time.sleep(0.2)
    assert all(event["command"] == STOP for event in base.commands())
