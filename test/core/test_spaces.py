"""Laws that every space and every kind of action must keep. A new one is tested by its table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core.actions import ACTIONS
from phaseformer_core.spaces import SPACES

each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
seeds = st.integers(0, 10**6)


def draw(space, seed, count):
    return np.random.default_rng(seed).normal(0, 2, (count, len(space.axes) or 4))


def point_of(space, state):
    space.embed(state, 0.5, point := np.zeros(space.embedded_size(len(state))))
    return point


@each_space
@given(seed=seeds)
def test_difference_undoes_a_small_displacement(space, seed):
    state, change = draw(space, seed, 2) * [[1], [1e-4]]
    change[6:] = 0  # a rotation has three degrees of freedom
    space.displace(moved := state.copy(), change)
    space.difference(state, moved, found := np.zeros_like(state))
    np.testing.assert_allclose(found, change, atol=1e-6)


@each_space
@given(seed=seeds)
def test_distances_do_not_depend_on_the_origin(space, seed):
    def measures(a, b):
        apart = np.linalg.norm(point_of(space, a) - point_of(space, b))
        return apart, space.goal_error(a, b, (0.1, 0.2), 0.5)

    states = draw(space, seed, 2)
    moved = np.transpose(space.transform((1.0, -2.0, 2.5), states.T))
    assert measures(*moved) == pytest.approx(measures(*states))


@pytest.mark.parametrize(
    "space", [s for s in SPACES.values() if s.lengths == 2], ids=lambda s: s.name
)
@given(seed=seeds)
def test_two_reflections_are_none(space, seed):
    states = draw(space, seed, 3)
    np.testing.assert_allclose(space.mirror(space.mirror(states, 1, 0.3), 1, 0.3), states)


@pytest.mark.parametrize(
    ("kind", "space"),
    [(k, s) for k in ACTIONS for s in SPACES.values() if k.suits(s) and not k.is_target],
    ids=lambda item: item.name,
)
@given(seed=seeds)
def test_the_travel_of_a_move_is_its_distance(kind, space, seed):
    state, change = draw(space, seed, 2) * [[1], [0.1]]
    distance = change[kind.moves(len(state))]
    kind.add_travel(state, state, before := np.zeros_like(distance))
    kind.move(moved := state.copy(), distance)
    kind.add_travel(state, moved, after := before.copy())
    np.testing.assert_allclose(after - before, distance, atol=1e-9)
