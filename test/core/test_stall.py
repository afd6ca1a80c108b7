"""Commanded motion that does not happen ends the episode, and nothing else is taken for it."""

import numpy as np
import pytest
import robots
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import Arm, Base

from phaseformer_core import Controller, load_demonstrations
from phaseformer_core.runtime import control_step
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.runtime.preparation import prepare_arrays
from phaseformer_core.runtime.reasons import STALLED

START = (5, 0.9, np.pi / 2)


def noisy(sigma, seed=0):
    random = np.random.default_rng(seed)
    return lambda pose: random.normal(pose, sigma)


@settings(max_examples=25)
@given(
    dt=st.sampled_from([0.01, 0.03, 0.1, 0.2]),
    max_speed=st.sampled_from([None, 0.22]),
    when=st.floats(0, 5),
    noise=st.sampled_from([0, 0.002]),
)
def test_a_held_base_stalls_within_one_and_a_half_seconds(dt, max_speed, when, noise):
    controller, base = Controller.load("nav_dual_path", max_speed=max_speed), Base(START)
    robots.run(controller, base, dt, noisy(noise), until=lambda seconds, _: seconds >= when)
    base.held = True
    steps = robots.run(controller, base, dt, noisy(noise, 1))[1]
    assert steps[-1].reason == "stalled" and (len(steps) - 1) * dt <= 1.5
    base.held = False  # as when its own e-stop is released
    assert not any(controller.step(base.step((0.1, 0), dt), dt).action.any() for _ in range(20))


def test_frozen_odometry_stalls():
    controller, base = Controller.load("nav_dual_path"), Base(START)
    frozen = robots.run(controller, base, 0.05, until=lambda seconds, _: seconds > 2)[0][-1]
    steps = robots.run(controller, base, 0.05, see=lambda _: frozen)[1]
    assert steps[-1].reason == "stalled" and len(steps) <= 30


@pytest.mark.parametrize(
    "base", [{"delay": 0.5}, {"lag": 1}, {"acceleration": 0.1}, {"gain": 0.4, "delay": 0.2}]
)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_sluggish_base_does_not_stall(base, noise):
    controller = Controller.load("nav_dual_path", max_speed=0.22)
    steps = robots.run(controller, Base(START, **base), 0.05, noisy(noise))[1]
    assert steps[-1].reason != "stalled" and len(steps) > 100


def test_a_held_arm_stalls_and_stops_pressing():
    pytest.importorskip("torch")
    controller, arm = Controller(robots.pick_policy()), Arm()
    robots.run(controller, arm, 0.05, until=lambda _, pose: pose[0] < 0 and pose[2] < 100)
    arm.held = True
    steps = robots.run(controller, arm, 0.05)[1]
    assert steps[-1].reason == "stalled" and len(steps) <= 30
    assert abs(steps[-1].action[0] - arm.pose[0]) < 0.03 and steps[-1].action[2] < 30


@pytest.mark.parametrize(
    "name",
    ["bags/tb3-jazzy-mcap-stamped", "bags/neato-v4-db3-testdrive", "bags/turtlesim-jazzy-mcap"],
)
def test_no_public_drive_stalls(public_data, name):
    pytest.importorskip("torch")
    demos = load_demonstrations(public_data / name, robots.WHEELED)
    assert not stalls(robots.trained(robots.WHEELED, demos, 1), demos)


def test_no_person_pressing_on_the_block_stalls(public_data):
    demos = load_demonstrations(public_data / "pusht/pusht.npz", "pusht")
    assert not stalls(Policy.load("pusht"), demos)


def stalls(policy, demos):
    """In how many recorded episodes the monitor objects to the recorded commands and motion."""
    arrays, task, count = prepare_arrays(policy)[0], policy.description.task, 0
    settings, episode = arrays.settings[0], arrays.episode[0]
    for states, actions in demos:
        arrays.episode.view(np.uint8).fill(0)
        settings.guards, settings.time_limit, settings.goal_tolerance = True, np.inf, 0
        for state, action in zip(states.astype(float), actions, strict=True):
            control_step.prepare_step(arrays, state, 1 / task.rate, 0.0)
            count += episode.reason == STALLED
            episode.action[:2], episode.pace, episode.reason = action, 1, 0
    return count
