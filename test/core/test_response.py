"""The fitted response, and policies for robots that do not do as they are told at once."""

import dataclasses

import numpy as np
import pytest
import robots
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import ARM, WHEELED, Arm, Base

from phaseformer_core import Controller, Demonstrations
from phaseformer_core.response.fitting import fit_response, unexplained

pytest.importorskip("torch")

LEGS = [(2.2, 0.2, 0), (0.6, 0, 0), (1.6, -0.2, 0), (0.7, 0, 0), (3.5, 0, -0.3), (1.5, 0.2, 0.4)]
LEGS += [(3, 0, 0)]


@settings(max_examples=8)
@given(st.floats(0, 0.6), st.floats(0, 0.4), st.floats(0.5, 1.5))
def test_the_fit_finds_a_bases_delay_lag_and_gain(delay, lag, gain):
    demos = robots.driven(LEGS, delay=delay, lag=lag, gain=gain)
    response = fit_response(WHEELED, demos)
    assert np.add(response.delay, response.lag) == pytest.approx([delay + lag] * 2, abs=0.07)
    assert response.gain == pytest.approx([gain] * 2, rel=0.04)
    assert response.offset == (0, 0) and unexplained(WHEELED, demos, response) < 0.1


def test_a_grip_or_a_support_is_not_taken_for_a_gain_or_an_offset():
    response = fit_response(ARM, robots.pick_demonstrations(5))
    assert response.gain == (1, 1, 1)
    assert (np.abs(response.offset - np.array([0, -robots.SAG, 0])) < [0.005, 0.005, 2]).all()


def test_a_lag_under_steady_motion_is_not_taken_for_an_offset():
    targets = robots.REST + np.outer(np.arange(40), (0.02, 0.01, 0))
    episode = robots.record(Arm(), targets, ARM.rate)
    response = fit_response(ARM, Demonstrations.from_episodes([episode], ARM.rate))
    assert response.offset[0] == 0


def test_a_base_that_answers_late_reverses_as_far_as_it_was_shown():
    demos, base = robots.driven(LEGS, delay=0.5), Base(delay=0.5)
    poses, steps = robots.run(Controller(robots.trained(WHEELED, demos, 1000)), base, 0.05)
    assert steps[-1].reason == "phase"
    assert poses[:, 0].max() == pytest.approx(0.44, abs=0.04)
    assert np.linalg.norm(base.step((0, 0), 1)[:2] - demos.states[-1, :2]) < 0.05


def test_an_arm_that_sags_and_starts_on_a_support_finishes():
    poses, steps = robots.run(Controller(robots.pick_policy()), Arm(), 0.05)
    assert steps[-1].reason == "phase" and len(steps) < 1.3 * 175
    assert (np.abs(poses[-1] - (-0.6, 0.85, 200)) < (0.04, 0.04, 5)).all()


@pytest.mark.parametrize("how", ["asked", "pose_jump"])
def test_a_stop_keeps_the_grip_and_the_load(how):
    controller, arm = Controller(robots.pick_policy()), Arm()
    robots.run(controller, arm, 0.05, until=lambda _, pose: pose[1] > 0.8 and pose[2] < 100)
    before = arm.pose
    step = controller.stop() if how == "asked" else controller.step(arm.pose + (1, 0, 0))
    for _ in range(100):
        step = controller.step(arm.step(step.action, 0.05))
    assert step.reason == how and step.action[2] == pytest.approx(20, abs=8)
    assert arm.pose == pytest.approx(before, abs=0.04) and arm.pose[1] > before[1] - 0.005


def test_no_target_moves_much_faster_than_was_shown():
    controller, start = Controller(robots.pick_policy()), robots.REST + (-0.1, 0, 0)
    steps = robots.run(controller, Arm(start), 0.05)[1]
    shown = np.vstack([np.diff(targets, axis=0) for _, targets in robots.pick_demonstrations(10)])
    moves = np.abs(np.diff([start, *(step.action for step in steps)], axis=0))
    assert steps[-1].reason == "phase" and (moves <= 1.5 * np.abs(shown).max(axis=0)).all()


def test_a_joint_in_counts_leaves_the_others_guarded():
    controller = Controller(robots.pick_policy())
    assert controller.step(robots.REST + (1, 0, 0)).reason == "far_start"
    controller.reset()
    assert not controller.step(robots.REST + (0, 0, 10)).done
    assert controller.step(robots.REST + (0, 0.6, 0)).reason == "pose_jump"


def test_no_limit_rests_on_one_sample():
    one = robots.driven([(4, 0.2, 0), (4, 0.2, 0.3)])
    clean = Demonstrations.from_episodes(list(one) * 20, one.rate)
    states, actions = clean.states.copy(), clean.actions.copy()
    states[10 : 10 + round(3 * one.rate)], actions[5] = states[10], (1.5, 2)  # a backlog, a slip
    faulty = dataclasses.replace(clean, states=states, actions=actions)
    a, b = (robots.trained(WHEELED, demos, 1).description.envelope for demos in (clean, faulty))
    assert (b.jump, b.speed, *b.high) == pytest.approx((a.jump, a.speed, *a.high), rel=0.15)
