"""The score is the gradient of the KDE's log density."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phaseformer_core import Demonstrations
from phaseformer_core.geometry import between, compose, exp, log
from phaseformer_core.layout import make_layout
from phaseformer_core.learning.score import action_scores, kde_score
from phaseformer_core.task import Action, Entity, Task, load_task

H = 0.2
WHEELED = load_task("wheeled")


def score_of_first(cloud, task=WHEELED):
    return kde_score(make_layout(task), np.ones(task.state_size), cloud[0], cloud[1:], H)


def gradient(squares_after, size):
    """Of log Σ exp(-square / 2h²), by central differences over a move."""

    def density(move):
        return np.log(np.exp(-np.array(squares_after(move)) / (2 * H**2)).sum())

    return np.array([(density(step) - density(-step)) / 2e-6 for step in 1e-6 * np.eye(size)])


@pytest.mark.parametrize("size", [2, 6])
def test_points_against_finite_differences(size):
    arm, action = (
        Entity("vector", joints=tuple("abcdef"[:size])),
        Action("velocity", *[(0,) * size] * 2),
    )
    task = Task("t", 10, {"arm": arm}, "arm", action)
    cloud = np.random.default_rng(0).normal(0, 0.15, (40, size))
    expected = gradient(lambda move: np.square(cloud - cloud[0] - move).sum(axis=1), size)
    np.testing.assert_allclose(score_of_first(cloud, task), expected, atol=1e-4)


@pytest.mark.parametrize("heading", [0.3, np.pi, -np.pi])
def test_poses_against_finite_differences(heading):
    # Log is linear in a move only to first order, so the two agree to the cloud's second order.
    cloud = np.random.default_rng(1).normal([2, 1, heading], 0.08, (40, 3))
    cloud[:, 2] = np.angle(np.exp(1j * cloud[:, 2]))

    def squares(move):
        moved = compose(cloud[0], exp(*move))
        return [np.square(log(between(moved, other))).sum() for other in cloud]

    expected = gradient(squares, 3)
    error = score_of_first(cloud) - expected
    assert np.linalg.norm(error) < 0.08 * np.linalg.norm(expected)


@pytest.mark.parametrize("seed", range(3))
def test_poses_in_space_against_finite_differences_with_either_sign(seed):
    hand, action = Entity("pose3"), Action("velocity", *[(0,) * 6] * 2)
    task, random = Task("t", 10, {"hand": hand}, "hand", action), np.random.default_rng(seed)
    places, radius = random.normal(0, 0.1, (40, 3)), 0.3
    turns = Rotation.from_rotvec(random.normal(0, 0.4, (40, 3))) * Rotation.random(None, seed)

    def squares(move):
        angles = (turns * (Rotation.from_rotvec(move[3:]) * turns[0]).inv()).magnitude()
        return np.square(places - places[0] - move[:3]).sum(axis=1) + (radius * angles) ** 2

    cloud = np.hstack([places, turns.as_quat() * random.choice([-1, 1], (40, 1))])
    weights = np.array([1, 1, 1, *[radius] * 4])
    score = kde_score(make_layout(task), weights, cloud[0], cloud[1:], H)
    np.testing.assert_allclose(score, [*gradient(squares, 6), 0], atol=1e-5)


def test_the_score_of_poses_is_the_same_across_the_wrap():
    cloud = np.random.default_rng(2).normal(0, 0.15, (30, 3))
    turned = np.array([compose((4.0, -1.0, np.pi), pose) for pose in cloud])
    assert np.ptp(turned[:, 2]) > 6
    scores = [score_of_first(poses) for poses in (cloud, turned)]
    np.testing.assert_allclose(*scores, atol=1e-9)


def test_episodes_of_unequal_length_meet_at_equal_phase():
    def straight(steps, lead):
        x = np.linspace(0, 5, steps) + lead
        return np.stack([x, 0 * x, 0 * x], axis=1), np.ones((steps, 2))

    demos = Demonstrations.from_episodes([straight(128, 0), straight(255, 0.1)], 10)
    weight = np.exp(-(0.1**2) / (2 * H**2))
    forward = weight * 0.1 / (1 + weight) / H**2
    scores = action_scores(load_task("wheeled"), demos, np.ones(3), H, 1024)
    np.testing.assert_allclose(scores[:128], [[forward, 0]] * 128, atol=1e-9)
    np.testing.assert_allclose(scores[128::2], [[-forward, 0]] * 128, atol=1e-9)
