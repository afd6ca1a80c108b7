import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core.geometry import between, compose, drive, exp, log, wrap

places = st.floats(-100, 100)
poses = st.tuples(places, places, st.floats(-20, 20))


def assert_same_pose(a, b):
    np.testing.assert_allclose([a[0] - b[0], a[1] - b[1], wrap(a[2] - b[2])], 0, atol=1e-7)


@given(st.floats(-1e3, 1e3))
def test_wrap_keeps_the_direction(angle):
    assert abs(wrap(angle)) <= math.pi + 1e-12
    assert complex(math.cos(angle), math.sin(angle)) == pytest.approx(np.exp(1j * wrap(angle)))


@given(poses, poses)
def test_between_undoes_compose(a, b):
    assert_same_pose(between(a, compose(a, b)), b)


@given(poses)
def test_exp_undoes_log(pose):
    assert_same_pose(exp(*log(pose)), pose)


@given(poses, st.floats(-2, 2), st.floats(-2, 2))
def test_two_half_steps_are_one_step(pose, speed, turn):
    halfway = drive(pose, speed, turn, 0.5)
    assert_same_pose(drive(halfway, speed, turn, 0.5), drive(pose, speed, turn, 1.0))


def test_a_quarter_circle():
    assert_same_pose(drive((0.0, 0.0, 0.0), 2.0, 1.0, math.pi / 2), (2, 2, math.pi / 2))
