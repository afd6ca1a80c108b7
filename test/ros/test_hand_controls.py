"""From input events to an arm's commands."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

pytest.importorskip("pygame")
import pygame

from phaseformer_core import rotations
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.sims.pick_place.kinematics import OPEN, SHUT, hand_of, joints_for
from phaseformer_core.task import load_task
from phaseformer_ros.viewer.controls import ENABLE
from phaseformer_ros.viewer.hand_controls import LEAD, OPENING_BUTTON, hand_controls

Event, DT = pygame.event.Event, 0.025
ARM, PEG = load_task("pick_place"), load_task("peg")
JOINTS = joints_for([0.2, 0.0, 0.05, 0.0])
HOLDING = np.array([*JOINTS, 0.12, 0.2, 0, 0.05, 0, 0, 0, 1])  # The cube keeps the jaw open.
POSES = np.array([0.4, 0, 0.17, 1, 0, 0, 0] * 2)


def pressing(task, *keys):
    controls = hand_controls(task, None, 1.5)
    for key in keys:
        controls.handle(Event(pygame.KEYDOWN, key=key))
    return controls


def action(controls, observation):
    return np.concatenate([[], *(values for _, values in controls.commands(observation, DT))])


@pytest.mark.parametrize("name", ["pick_place", "pick_place_vectors"])
@pytest.mark.parametrize(
    ("key", "way"),
    [
        ("d", (0.09, 0, 0, 0)),
        ("w", (0, 0.09, 0, 0)),
        ("k", (0, 0, -0.09, 0)),
        ("q", (0, 0, 0, 0.9)),
    ],
)
def test_a_key_moves_the_hand_along_one_axis(name, key, way):
    moved = action(pressing(load_task(name), ord(key)), HOLDING)
    assert (hand_of(moved) - hand_of(JOINTS)) / DT == pytest.approx(way, abs=1e-6)


def test_a_takeover_goes_on_from_the_policys_targets_and_keeps_the_grip():
    controls, ahead = pressing(ARM), JOINTS + (0.2, 0.05, -0.05, 0.1, 0)
    for part, values in zip(ARM.parts, (ahead, [-0.05]), strict=True):
        controls.hear(part, values)
    assert not controls.commands(HOLDING, DT)
    controls.handle(Event(pygame.KEYDOWN, key=pygame.K_i))
    first = action(controls, HOLDING)
    assert first == pytest.approx([*ahead, -0.05], abs=0.03) and first[5] == -0.05
    controls.hear(ARM.robot_part, JOINTS)  # the policy's stop
    assert action(controls, HOLDING) == pytest.approx(first, abs=0.03)
    controls.handle(Event(pygame.KEYUP, key=pygame.K_i))
    assert not controls.commands(HOLDING, DT)


def test_an_old_target_that_the_arm_has_left_is_no_place_to_begin():
    controls = pressing(PEG)
    controls.hear(PEG.robot_part, POSES[:7] + (0.03, 0, 0, 0, 0, 0, 0))
    controls.commands(POSES, 1.0)
    controls.handle(Event(pygame.KEYDOWN, key=pygame.K_j))
    target = action(controls, POSES)
    assert target[:3] == pytest.approx(POSES[:3])
    assert rotations.turn_between(POSES[3:7], target[3:]) == pytest.approx((0, 0.9 * DT, 0))


def test_a_new_episode_or_a_lost_observation_needs_a_new_press():
    controls = pressing(ARM, pygame.K_UP)
    controls.restart([*JOINTS, OPEN])
    assert not controls.commands(HOLDING, DT)
    controls = pressing(ARM, pygame.K_UP)
    assert not controls.commands(None, DT) and not controls.commands(HOLDING, DT)


@given(st.lists(st.sampled_from("wasdikqeumjlcv5"), max_size=5))
def test_a_target_never_runs_away_from_an_arm_that_is_held_back(keys):
    arm, peg = (pressing(task, *map(ord, keys)) for task in (ARM, PEG))
    for _ in range(30):
        joints, pose = action(arm, HOLDING), action(peg, POSES)
    if len(joints):
        assert np.abs(joints[:5] - JOINTS).max() <= LEAD[1] and SHUT <= joints[5] <= OPEN
    if len(pose):
        assert np.linalg.norm(pose[:3] - POSES[:3]) <= LEAD[0] + 1e-9


def test_a_hand_beyond_its_limits_does_not_leap_to_them():
    beyond = POSES + np.eye(14)[2]
    assert action(pressing(PEG, pygame.K_i), beyond) == pytest.approx(beyond[:7])


def test_a_velocity_is_stopped_and_a_gripper_is_left_alone_until_asked():
    task = load_task("metaworld", with_simulator=False)
    controls, state = pressing(task, pygame.K_PAGEUP), np.zeros(task.state_size)
    assert action(controls, state) == pytest.approx((0, 0, 0.09))
    controls.handle(Event(pygame.WINDOWFOCUSLOST))
    assert [action(controls, state).tolist() for _ in range(9)] == [[0] * 3] * STOPS + [[]] * 5
    assert action(pressing(task, pygame.K_v), state) == [1]


def test_a_gamepad_moves_the_hand_and_the_jaw_only_while_it_is_enabled():
    controls = pressing(ARM)
    for axis, value in ("RIGHTY", -32767), ("TRIGGERRIGHT", 32767):
        axis = getattr(pygame, f"CONTROLLER_AXIS_{axis}")
        controls.handle(Event(pygame.CONTROLLERAXISMOTION, axis=axis, value=value))
    assert not controls.commands(HOLDING, DT)
    controls.handle(Event(pygame.CONTROLLERBUTTONDOWN, button=ENABLE))
    closing = action(controls, HOLDING)
    assert hand_of(closing)[2] > 0.051 and closing[5] < HOLDING[5]
    controls.handle(Event(pygame.CONTROLLERAXISMOTION, axis=axis, value=0))
    controls.handle(Event(pygame.CONTROLLERBUTTONDOWN, button=OPENING_BUTTON))
    assert action(controls, HOLDING)[5] > closing[5]


def test_joints_whose_kinematics_are_unknown_are_not_driven():
    assert not pressing(replace(ARM, simulator=None)).parts
