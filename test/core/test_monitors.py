"""Monitors of a user's own slow the robot, make it wait, or stop it."""

import numpy as np
import pytest
import robots

from phaseformer_core import Controller, InputError

START = (5, 0.9, np.pi / 2)


def run(*monitors, lag=0.0):
    controller = Controller.load("nav_dual_path", monitors=monitors)
    return robots.run(controller, robots.Base(START, lag=lag), 0.05)


def test_the_least_scale_slows_the_robot_along_the_same_path():
    (fast, quick), (slow, steps) = run(), run(lambda *_: 0.8, lambda *_: 0.25)
    assert steps[-1].reason == "goal" and len(steps) == pytest.approx(4 * len(quick), rel=0.05)
    assert np.linalg.norm(slow[:, None, :2] - fast[:, :2], axis=2).min(axis=1).max() < 0.06


def test_a_wait_is_no_stall_and_does_not_count_against_the_time_limit():
    scales = iter([1.0] * 40 + [0.0] * 1000 + [1.0] * 1000)
    steps = run(lambda *_: next(scales), lag=0.2)[1]
    assert steps[-1].reason == "goal" and steps[41].phase == steps[1039].phase
    assert not np.any([step.action for step in steps[40:1040]])


@pytest.mark.parametrize(("verdict", "reason"), [("door", "door"), (np.nan, "fault"), (2, "fault")])
def test_a_reason_or_a_bad_scale_stops_it(verdict, reason):
    poses, steps = run(lambda observation, _: verdict if observation[1] > 2 else 1)
    assert steps[-1].reason == reason and not steps[-1].action.any()
    assert poses[-2, 1] <= 2 < poses[-1, 1]


def test_a_refused_observation_reaches_no_monitor():
    controller = Controller.load("nav_dual_path", monitors=[lambda *_: "seen"])
    with pytest.raises(InputError):
        controller.step([np.nan, 0, 0])
    assert controller.stop().reason == "asked"
