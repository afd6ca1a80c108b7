"""Actions derived from the motion alone."""

import numpy as np
import pytest
from scripted import ARM, HOLONOMIC, WHEELED, replay_error

from phaseformer_core.datasets.base import WrongTask
from phaseformer_core.datasets.derived_actions import derive_actions
from phaseformer_core.datasets.notes import Notes
from phaseformer_core.geometry import compose, exp
from phaseformer_core.settings import convert
from phaseformer_core.task import Task

TWISTS = np.repeat([(0, 0, 0), (0.4, 0, 0), (0.3, 0, 0.8), (-0.2, 0, 0), (0, 0, 0)], 30, axis=0)


def poses(twists, rate=10):
    path = [(1.0, 2.0, 2.5)]
    for twist in twists[:-1]:
        path.append(compose(path[-1], exp(*np.divide(twist, rate))))
    return np.array(path)


def derived(states, task):
    return derive_actions(states, task, Notes(), "data")


def one_part(entity, action, rate=20):
    content = {"name": "t", "rate": rate, "entities": {"it": entity}, "robot": "it"}
    return convert(content | {"action": action}, Task, "t")


def test_clean_motion_gives_the_very_twists_that_made_it_across_the_wrap():
    actions = derive_actions(poses(TWISTS), WHEELED, notes := Notes(), "data")
    assert actions == pytest.approx(TWISTS[:, [0, 2]], abs=1e-6)
    assert list(notes) == ["no commands for `base`: derived its actions from its motion"]


def test_sideways_motion_needs_a_holonomic_base():
    twists = np.repeat([(0.2, 0.3, 0.2), (0, -0.2, 0), (0, 0, 0)], 30, axis=0)
    assert derived(poses(twists), HOLONOMIC) == pytest.approx(twists, abs=1e-6)
    with pytest.raises(WrongTask, match="sideways.*holonomic"):
        derived(poses(twists), WHEELED)
    ahead_of_the_axle = np.array([compose(pose, (0.3, 0, 0)) for pose in poses(TWISTS)])
    assert derived(ahead_of_the_axle, WHEELED)[:, 1] == pytest.approx(TWISTS[:, 2], abs=1e-6)


@pytest.mark.parametrize("rate", [10, 100])
def test_noise_and_swapped_markers_make_no_wild_commands(rate):
    pose, twist = {"kind": "pose"}, {"kind": "twist", "low": [-9, -9], "high": [9, 9]}
    twists = np.repeat(TWISTS, rate // 10, axis=0)
    true = poses(twists, rate)
    seen = np.random.default_rng(0).normal(true, (0.003, 0.003, 0.01))
    seen[[4 * rate, 7 * rate, 7 * rate + 1]] += 0.3, -0.2, 0.6
    actions = derived(seen, one_part(pose, twist, rate))
    assert (np.abs(actions).max(axis=0) < (0.45, 0.9)).all()
    assert (np.median(np.abs(actions - twists[:, [0, 2]]), axis=0) < (0.01, 0.02)).all()
    assert not actions[rate // 2 : 2 * rate].any()
    assert replay_error(true, actions, rate) < 0.06


def test_a_target_is_the_next_state_and_a_velocity_leads_there():
    times = np.arange(100)[:, None] / 20
    states = np.sin(times * [0.5, 1, 2])
    assert derived(states, ARM) == pytest.approx(states[[*range(1, 100), 99]])
    joints = {"kind": "vector", "joints": ["a", "b", "c"]}
    speeds = derived(
        states, one_part(joints, {"kind": "velocity", "low": [-3] * 3, "high": [3] * 3})
    )
    assert np.cumsum(speeds, axis=0)[:-1] / 20 == pytest.approx(states[1:], abs=1e-6)


def test_a_known_servo_gets_the_targets_that_make_it_follow():
    servo = {"stiffness": 100, "damping": 20, "step": 0.01}
    action = {"kind": "position", "low": [-9, -9], "high": [9, 9], "servo": servo}
    states = np.outer(np.arange(40) / 20, [0.5, -1])
    targets = derived(states, one_part({"kind": "point"}, action))
    assert (targets - states)[:-2] == pytest.approx(np.tile([0.1125, -0.225], (38, 1)))


@pytest.mark.parametrize(
    ("stops", "targets"),
    [
        ([0.04, 0.025, 0.04], [0.04, 0.019, 0.04]),
        ([0.0, 0.04, 0.025, 0.04], [0.0, 0.04, 0.019, 0.04]),  # begins closed
        ([0.04, 0.032, 0.02], [0.04, 0.032, 0.014]),  # half closes first, and ends holding
        ([0.0, 0.015, 0.0], [0.0, 0.021, 0.0]),  # closes upwards
    ],
)
def test_a_jaw_presses_on_what_it_stopped_on(stops, targets):
    arm = {"kind": "vector", "joints": ["gripper_roll", "left_finger"]}
    task = one_part(arm, {"kind": "position", "low": [0, 0], "high": [0.04, 0.04]})
    opening = np.convolve(np.repeat(stops, 40), np.ones(10) / 10, "valid")
    opening += np.random.default_rng(0).normal(0, 5e-5, len(opening))
    actions = derived(np.column_stack([opening, opening]), task)
    assert actions[15::40, 0] == pytest.approx(stops, abs=3e-4)
    assert actions[15::40, 1] == pytest.approx(targets, abs=3e-4)


def test_motion_beyond_the_limits_is_clipped_with_a_note():
    actions = derive_actions(np.linspace([0, 0, 0], [4, 0, 0], 41), ARM, notes := Notes(), "data")
    assert actions.max() == 3 and "derived actions clipped to the task's limits: 11" in notes


@pytest.mark.parametrize("steps", [1, 2, 7, 8, 9])
def test_a_few_steps_are_enough(steps):
    states = np.random.default_rng(0).normal(0, 0.01, (steps, 3))
    assert derived(states, ARM).shape == (steps, 3) and derived(states, WHEELED).shape == (steps, 2)
