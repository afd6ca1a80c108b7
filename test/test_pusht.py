import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core.datasets.loading import load_demonstrations
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.sims.pusht import shapes as tee
from phaseformer_core.task import load_task

TASK = load_task("pusht")


@pytest.fixture(scope="module")
def gym():
    pytest.importorskip("gym_pusht")
    return make_simulator(TASK).in_gymnasium()


@pytest.fixture(scope="module")
def demos(public_data):
    return load_demonstrations(public_data / "pusht/pusht_cchi_v7_replay.zarr", TASK)


def place_in_gym(gym, state):
    gym.reset(0)
    environment = gym.environment.unwrapped
    environment._setup()
    environment.agent.position = tuple(state[:2])
    environment.block.angle = state[4]
    environment.block.position = tuple(state[2:4])


def test_a_seed_gives_the_start_that_gym_gives(gym):
    simulator = make_simulator(TASK)
    for seed in range(100_000, 100_100):
        assert simulator.reset(seed) == pytest.approx(gym.reset(seed), abs=1e-9)
        # Some starts overlap the pusher or a wall, which shows only on the first step.
        assert simulator.step((256, 256)) == pytest.approx(gym.step((256, 256)), abs=1e-6)


def test_human_demonstrations_replay_as_in_gym(gym, demos):
    simulator = make_simulator(TASK)
    for states, actions in demos.select(range(0, len(demos), 10)):
        simulator.place(states[0])
        place_in_gym(gym, states[0])
        for action in actions:
            assert simulator.step(action) == pytest.approx(gym.step(action), abs=1e-6)
            assert simulator.coverage == pytest.approx(gym.info["coverage"], abs=1e-6)
        assert simulator.episode_score == pytest.approx(gym.episode_score, abs=1e-6)


def test_human_demonstrations_replay_as_recorded(demos):
    simulator, errors = make_simulator(TASK), []
    for states, actions in demos:
        assert simulator.place(states[0]) == pytest.approx(states[0])
        replayed = [simulator.step(action) for action in actions[:-1]]
        errors.append(np.abs(replayed - states[1:])[:, :4].max())
    assert np.median(errors) < 0.1  # px


@given(x=st.floats(100, 400), y=st.floats(100, 400), yaw=st.floats(-7, 7))
def test_coverage_is_that_of_gym(gym, x, y, yaw):
    place_in_gym(gym, (0, 0, x, y, yaw))
    assert tee.coverage(x, y, yaw) == pytest.approx(
        gym.environment.unwrapped._get_coverage(), abs=1e-9
    )


@pytest.mark.parametrize(
    ("side", "turn", "area"), [(0, 0, 6300), (10, 0, 5100), (120, 0, 0), (0, math.pi, 0)]
)
def test_coverage_where_edges_coincide(side, turn, area):
    x = 256 + side / math.sqrt(2)
    assert tee.coverage(x, x, math.pi / 4 + turn) == pytest.approx(area / 6300, abs=1e-9)


def test_time_may_come_in_any_pieces_and_nothing_outlives_a_reset():
    simulator = make_simulator(TASK)
    target = simulator.reset(3)[2:4]
    for _ in range(10):
        whole = simulator.step(target)
    assert np.abs(whole[2:4] - target).max() > 1
    simulator.reset(3)
    simulator.step(target, 0.004)
    for _ in range(83):
        pieces = simulator.step(None, 0.012)
    assert pieces.tolist() == whole.tolist()


def test_the_score_is_the_best_so_far():
    simulator = make_simulator(TASK)
    simulator.place((300, 230, *tee.GOAL))
    simulator.step(None)
    assert simulator.on_goal
    for _ in range(5):
        simulator.step((240, 300))
    assert not simulator.on_goal
    assert simulator.episode_score == 1
