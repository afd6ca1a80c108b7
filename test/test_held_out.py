"""The check after training with no simulator, and robots that the recipe was not tuned on."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.spatial import cKDTree

pytest.importorskip("torch")
import robots

from phaseformer_core import Controller, Demonstrations, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.evaluation.episodes import run_episode
from phaseformer_core.evaluation.frechet import evenly, gap
from phaseformer_core.evaluation.held_out import check, choose_held_out
from phaseformer_core.learning import training
from phaseformer_core.plotting.held_out import save_check
from phaseformer_core.recipe import load_recipe
from phaseformer_core.response.fitting import fit_response
from phaseformer_core.routes.teaching import Teaching
from phaseformer_core.sims.fitted_robot import FittedRobot
from phaseformer_core.sims.navigation.simulator import Unicycle
from phaseformer_core.task import Action, Entity, Task, load_task

WHEELED = load_task("wheeled")
START, TABLE, END = (0.3, 0.3, 0.8), np.array([1.0, 1.0]), np.array([1.7, 1.7])


def slow_episode(side, random):
    """At up to 0.2 m/s past a table in a 2 m room, by coarse and late steering."""
    robot = Unicycle(WHEELED)
    robot.place(random.normal(START, (0.02, 0.02, 0.05)))
    states, actions = [], []
    for mark in random.normal([TABLE + side * np.array([-0.5, 0.5]), END], 0.03):
        while np.hypot(*(way := mark - robot.state[:2])) > 0.08:
            error = np.angle(complex(*way) / np.exp(1j * robot.state[2]))
            speed = random.choice([0, 0.12, 0.2], p=[0.1, 0.3, 0.6]) * (abs(error) < 0.9)
            for _ in range(random.integers(1, 5)):
                states.append(random.normal(robot.state, 0.002))
                actions.append((speed, 0.6 * np.sign(error) * (abs(error) > 0.15)))
                robot.step(actions[-1])
    return np.array(states), np.array(actions)


@pytest.fixture(scope="module")
def slow_demos():
    random = np.random.default_rng(0)
    episodes = [slow_episode((-1) ** number, random) for number in range(20)]
    return Demonstrations.from_episodes(episodes, WHEELED.rate)


def briefly(task, demos, steps, **inputs):
    changes = {"training": {"steps": steps}, "inputs": inputs}
    return training.train(task, demos, load_recipe("default", task, changes))


def train_command(demos, folder, capsys):
    policy = folder / "mine.safetensors"
    assert main(["train", "wheeled", "--demos", str(demos), "-o", str(policy), "--json"]) == 0
    return Controller.load(policy), json.loads(capsys.readouterr().out)["check"]


def drive_from(controller, start):
    robot = Unicycle(controller.task)
    robot.place(start)
    return run_episode(controller, robot)


@given(st.integers(0, 10**6), st.floats(0, 3))
def test_the_gap_is_a_distance_that_ignores_pace(seed, shift):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 6, 2)).cumsum(axis=1)
    assert gap(a, np.repeat(a, random.integers(1, 4, 6), axis=0)) < 1e-9
    assert gap(a, a + (shift, 0)) == pytest.approx(shift, abs=1e-9)
    assert gap(a, b) == gap(b, a) >= np.linalg.norm(a[-1] - b[-1]) - 1e-9


def test_the_gap_is_as_fine_on_a_long_path():
    line = np.column_stack([np.linspace(0, 500, 5001), np.zeros(5001)])
    swerve = line + np.outer(np.exp(-((line[:, 0] - 333.3) ** 2) * 20), [0, 0.1])
    assert gap(line, swerve) == pytest.approx(0.1, abs=0.01)


def test_a_path_that_skips_a_lap_is_far():
    angles = np.linspace(0, 4 * np.pi, 201)
    laps = np.column_stack([np.cos(angles), np.sin(angles)])
    assert gap(laps, laps[:101]) > 1.9


def test_a_slow_robot_in_a_small_room_needs_no_tuning(slow_demos, tmp_path, capsys, monkeypatch):
    given, train = [], training.train
    monkeypatch.setattr(training, "train", lambda *words: given.append(words[1]) or train(*words))
    save_npz(slow_demos, tmp_path / "slow.npz")
    controller, result = train_command(tmp_path / "slow.npz", tmp_path, capsys)

    assert (result["verdict"], result["method"]) == ("good", "unicycle")
    assert (tmp_path / "mine.check.png").read_bytes().startswith(b"\x89PNG")
    everything, kept = ({tuple(states[0]) for states, _ in demos} for demos in given)
    held = {tuple(list(given[0])[number - 1][0][0]) for number in result["held_out"]}
    assert (len(everything), len(held)) == (20, 4) and kept == everything - held
    assert len(controller.policy.tensors["starts"]) == 20

    starts = np.random.default_rng(1).normal(START, (0.02, 0.02, 0.05), (100, 3))
    episodes = [drive_from(controller, start) for start in starts]
    for episode in episodes:
        assert episode.reason == "phase" and episode.actions[:, 0].max() <= 0.2 + 1e-6
        assert np.linalg.norm(episode.states[-1, :2] - END) < 0.2
        assert np.linalg.norm(episode.states[:, :2] - TABLE, axis=1).min() > 0.3
    left = sum((episode.states[:, 1] - episode.states[:, 0]).mean() > 0 for episode in episodes)
    assert 20 < left < 80


@pytest.mark.parametrize(
    ("bag", "limit"),
    [("tb3-jazzy-mcap-stamped", 0.15), ("neato-v4-db3-testdrive", 0.25)],  # the Neato backs up
)
def test_a_policy_retraces_a_public_bag(public_data, bag, limit, tmp_path, capsys):
    controller, result = train_command(public_data / "bags" / bag, tmp_path, capsys)
    states = load_demonstrations(public_data / "bags" / bag, WHEELED).states
    episode = drive_from(controller, states[0])
    assert episode.reason == "phase" and gap(episode.states[:, :2], states[:, :2]) < limit
    assert cKDTree(evenly(states[:, :2])).query(episode.states[:, :2])[0].max() < limit
    assert result["held_out"] == [] and result["verdict"] != "good"
    assert "only a check on the training data" in result["summary"]


def test_every_route_is_both_held_out_and_kept(slow_demos):
    demos = slow_demos.select([0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 1, 3])
    held = choose_held_out(Teaching(WHEELED, demos))
    assert (held < 10).sum() == 2 and (held >= 10).sum() == 1
    assert not len(choose_held_out(Teaching(WHEELED, slow_demos.select(range(4)))))


def test_an_untrained_policy_is_poor(slow_demos):
    policy = briefly(WHEELED, slow_demos, 1, track=False)
    result = check(policy, slow_demos, None)
    assert (result.facts["verdict"], result.facts["cause"]) == ("poor", "fit")
    assert not any(result.facts["passed"])


def test_with_objects_the_actions_are_compared(public_data, tmp_path):
    task = replace(load_task("pusht"), simulator=None, name=r"$\nosuch$")
    demos = load_demonstrations(public_data / "pusht/pusht.npz", task).select(range(40))
    policy = briefly(task, demos, 1)
    result = check(policy, demos, None)
    assert (result.facts["method"], result.facts["verdict"]) == ("actions", "poor")
    assert "does not show that it completes the task" in result.facts["summary"]
    fitted = check(briefly(task, demos, 100), demos, lambda *words: briefly(task, *words))
    assert fitted.facts["verdict"] == "unproven"  # never "good": it has barely been trained
    save_check(tmp_path / "check.png", task, result)


@pytest.mark.parametrize("kind", ["position", "velocity"])
def test_the_fitted_robot_replays_the_data_it_was_fitted_to(kind):
    task = Task("t", 10, {"tip": Entity("point")}, "tip", Action(kind, (-9, -9), (9, 9)))
    actions = np.random.default_rng(0).normal(size=(30, 2))
    states = [actions[0]]
    for action in actions[:-1]:
        step = (0.3, 0.8) * (action - states[-1]) if kind == "position" else action / 20
        states.append(states[-1] + step)
    demos = Demonstrations.from_episodes([(np.array(states), actions)], 10)
    model = FittedRobot(task, fit_response(task, demos), demos)
    assert np.allclose([model.step(action) for action in actions[:-1]], states[1:], atol=1e-4)


def test_a_pick_and_place_that_works_is_good():
    demos = robots.pick_demonstrations(10)
    result = check(robots.pick_policy(), demos, lambda *words: briefly(robots.ARM, *words))
    assert result.facts["verdict"] == "good"


@pytest.mark.parametrize(("steps", "verdict"), [(20, "poor"), (800, "unproven")])
def test_with_a_cube_the_verdict_follows_what_the_arm_does(steps, verdict):
    task = replace(robots.ARM, entities=robots.ARM.entities | {"cube": Entity("point")})
    demos = robots.pick_demonstrations(10)
    cubes = np.tile([0.2, 0.1], (len(demos.states), 1))
    demos = dataclasses.replace(demos, states=np.hstack([demos.states, cubes]))
    changes = {"inputs": {"history": 0}, "training": {"steps": steps, "batch": 128}}
    policy = training.train(task, demos, load_recipe("default", task, changes))
    poses = robots.run(Controller(policy), robots.Arm(), 0.05, lambda q: [*q, 0.2, 0.1])[0]
    arrived = (np.abs(poses[-1] - (-0.6, 0.85, 200)) < (0.05, 0.05, 5)).all()
    assert check(policy, demos, lambda *_: policy).facts["verdict"] == verdict
    assert arrived == (verdict == "unproven")


def test_a_long_route_with_no_track_is_allowed_no_wider_a_gap_and_is_named_as_the_cause():
    legs = [(20, 0.5, 0), (5, 0.5, 0.3), (20, 0.5, 0), (5, 0.5, -0.3)] * 20  # 500 m
    demos = robots.driven(legs)
    facts = check(briefly(WHEELED, demos, 20, track=False), demos, None).facts
    assert (facts["verdict"], facts["cause"]) == ("poor", "length")
    assert facts["allowed_gap"] < 0.5 and "more episodes will not help" in facts["summary"]


def test_commands_that_the_robot_did_not_follow_are_named_as_the_cause(slow_demos):
    shuffled = np.random.default_rng(0).permutation(slow_demos.actions)
    demos = dataclasses.replace(slow_demos, actions=shuffled)
    facts = check(briefly(WHEELED, demos, 100), demos, None).facts
    assert (facts["verdict"], facts["cause"]) == ("poor", "commands")


def test_a_brief_second_training_cannot_fail_a_policy(slow_demos):
    policy, asked = briefly(WHEELED, slow_demos, 1600), []

    def train(kept, steps):
        asked.append(steps)
        return policy if steps == 1600 else briefly(WHEELED, kept, 1, track=False)

    assert check(policy, slow_demos, train).facts["verdict"] == "good" and asked == [1500, 1600]
