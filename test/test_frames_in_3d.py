"""Poses and commands in three dimensions, through TF."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from phaseformer_core.localisation.fixed_frame import FixedFrame
from phaseformer_core.localisation.transforms import TransformTree, matrix_of, quaternion_of
from phaseformer_core.messages import Reading
from phaseformer_core.messages.tf import Transform
from phaseformer_core.task import Action, Entity, Task

DOWN = (0.5, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0)  # a camera that looks down: its y and z are reversed
QUARTER = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))
SEEN = (0.1, 0.2, 0.9, *QUARTER)
PLACED = (0.6, -0.2, 0.1, math.sqrt(0.5), -math.sqrt(0.5), 0, 0)


def fixed_frame(kind="position", size=3):
    entities = {"hand": Entity("pose3"), "cube": Entity("pose3", tf_frame="tag")}
    action = Action(kind, (-9,) * size, (9,) * size)
    task, tree = Task("t", 20, entities, "hand", action, fixed_frame="base"), TransformTree()
    tree.add([Transform("base", "camera", DOWN)], 0, is_static=True)
    return FixedFrame(task), tree, task.robot_part


@settings(derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-math.pi, math.pi)] * 3))
def test_a_matrix_gives_its_quaternion_back(turn):
    quaternion = Rotation.from_rotvec(turn).as_quat()
    assert abs(quaternion @ quaternion_of(matrix_of((1, 2, 3, *quaternion)))) == pytest.approx(1)


def test_a_tag_on_tf_is_placed_in_full():
    fixed, tree, _ = fixed_frame()
    tree.add(heard := [Transform("camera", "tag", SEEN, 7)], 0)
    assert fixed.from_tf("cube", heard, tree, 0) == (pytest.approx(PLACED), 7, "base")


def test_a_target_goes_back_to_the_frame_that_the_hand_came_in():
    fixed, tree, part = fixed_frame()
    placed = fixed.transformed("hand", Reading(SEEN, 0, "camera"), SEEN, tree, 0)
    assert placed.values == pytest.approx(PLACED)
    assert fixed.to_robot(PLACED, part) == pytest.approx(SEEN)


def test_a_velocity_is_only_turned():
    fixed, tree, part = fixed_frame("velocity", 6)
    fixed.transformed("hand", Reading(SEEN, 0, "camera"), SEEN, tree, 0)
    assert fixed.to_robot((1, 2, 3, 4, 5, 6), part) == pytest.approx((1, -2, -3, 4, -5, -6))


def test_a_lost_body_is_not_put_at_the_camera():
    fixed, tree, _ = fixed_frame()
    lost = Reading((0, 0, 0, *[math.nan] * 4), 0, "camera")
    assert np.isnan(fixed.transformed("hand", lost, (0,) * 7, tree, 0).values).any()
