"""The Gymnasium adapter, on a small environment of our own."""

import numpy as np
import pytest

from phaseformer_core import InputError
from phaseformer_core.evaluation.episodes import run_episode
from phaseformer_core.plotting.episodes import save_animation, save_picture
from phaseformer_core.runtime.controller import Step
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import convert_task

gymnasium = pytest.importorskip("gymnasium")
Box = gymnasium.spaces.Box
ID = "phaseformer_test/Reach-v0"


class Reach(gymnasium.Env):
    """A hand that succeeds from x = 1, and falls off from x = -1. The first action is unused."""

    action_space = Box(-1, 1, (3,))
    observation_space = gymnasium.spaces.Dict(hand=Box(-9, 9, (2,)), cup=Box(-9, 9, (2,)))

    def __init__(self, key="is_success", longest=99):
        self.key, self.longest = key, longest

    def reset(self, seed=None, options=None):
        self.hand, self.steps = np.array([0.0, seed]), 0
        return self.observe(), {}

    def step(self, action):
        assert action in self.action_space and action[0] == 0
        self.hand, self.steps = self.hand + action[1:] / 4, self.steps + 1
        x = self.hand[0]
        return self.observe(), x, abs(x) >= 1, self.steps >= self.longest, {self.key: x >= 1}

    def observe(self):
        return {"hand": self.hand, "cup": np.array([1.0, 2.0])}


gymnasium.register(ID, Reach, max_episode_steps=3)


class Steady:
    """A controller that holds one speed along x for 6 steps."""

    def __init__(self, speed):
        self.speed = speed

    def reset(self, seed, route):
        self.steps = 0

    def step(self, observation, dt=None):
        self.steps += 1
        done = self.steps > 6
        return Step(np.array([0 if done else self.speed, 0.0]), 0.0, done, "phase" * done)


def task_with(more=(), **keys):
    simulator = {"kind": ID, "observation": {"hand": "hand", "cup": [0, 1]}, "action": [1, 2]}
    content = {
        "name": "reach",
        "rate": 10,
        "entities": {"cup": {"kind": "point"}, "hand": {"kind": "point"}},
        "robot": "hand",
        "action": {"kind": "velocity", "low": [-2, -2], "high": [2, 2]},
        "simulator": simulator | keys,
    }
    return convert_task(content | dict(more), "reach.yaml")


def test_values_are_mapped_and_time_may_come_in_any_pieces():
    simulator = make_simulator(task_with(kind=f"{__name__}:{ID}"))
    assert simulator.reset(5).tolist() == [1, 2, 0, 5]
    assert simulator.step((2, -1), 0.06).tolist() == [1, 2, 0, 5]
    assert simulator.step(None, 0.14).tolist() == [1, 2, 0.5, 4.5]


@pytest.mark.parametrize(
    ("speed", "keys", "published", "outcome", "steps"),
    [
        (1, {}, False, "success", 4),
        (1, {}, True, "timeout", 3),
        (1, {"runs_on": True}, False, "success", 26),
        (0.5, {}, False, "missed", 26),
        (-1, {}, False, "terminated", 4),
        (-1, {"success": "terminated"}, False, "success", 4),
        (1, {"arguments": {"longest": 2}}, False, "timeout", 2),
        (1, {"arguments": {"key": "there"}, "success": "there"}, False, "success", 4),
    ],
)
def test_how_an_episode_ends(speed, keys, published, outcome, steps):
    episode = run_episode(Steady(speed), make_simulator(task_with(**keys)), 0, published)
    assert (episode.outcome, len(episode.actions)) == (outcome, steps)


def test_the_goal_decides_where_the_environment_does_not():
    goal = {"entity": "hand", "states": [[0.75, 0]], "tolerance": 0.01}
    task = task_with({"goal": goal}, arguments={"key": "unread"}, score="reward")
    episode = run_episode(Steady(0.5), make_simulator(task))
    assert (episode.outcome, episode.episode_score) == ("success", 0.75)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"kind": "no_such_package:Reach-v0"}, "does not run .*no_such_package"),
        ({"arguments": {"colour": 1}}, "does not run .*colour"),
        ({"kind": "CartPole-v1"}, "takes actions in Discrete"),
        ({"kind": "Pendulum-v1", "action": None}, "takes 1 action values, and the task has 2"),
        ({"action": [1, 3]}, "takes 3 action values"),
        ({"action": [1, 1]}, "needs 2 different indices"),
        ({"observation": {"hand": "hand"}}, "must list cup, hand"),
        ({"observation": {"hand": [0], "cup": "cup"}}, "observation.hand` needs 2 indices"),
        ({"observation": {"hand": [3, 4], "cup": "cup"}}, "observes 4 values"),
        ({"observation": {"hand": "arm", "cup": "cup"}}, r"one of hand \(2\), cup \(2\)"),
        ({"arguments": {"key": "there"}}, "reports no success"),
        ({"score": "points"}, "choose `simulator.score` from is_success, reward"),
        ({"score": "reward"}, "must be from 0 to 1"),
        ({"sucess": "x"}, "did you mean `success`"),
    ],
)
def test_a_mistake_is_explained(keys, problem):
    with pytest.raises(InputError, match=problem):
        run_episode(Steady(-1), make_simulator(task_with(**keys)))


@pytest.mark.parametrize("entity", [{"kind": "point"}, {"kind": "vector", "joints": ["a", "b"]}])
def test_pictures_need_no_scene(entity, tmp_path):
    task = task_with({"entities": {"cup": entity, "hand": entity}})
    episodes = [run_episode(Steady(speed), make_simulator(task)) for speed in (1, -1)]
    save_picture(tmp_path / "reach.png", task, episodes, "reach")
    save_animation(tmp_path / "reach.gif", task, episodes)
    assert all(path.stat().st_size > 3000 for path in tmp_path.iterdir())
