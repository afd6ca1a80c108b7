"""Real, short training runs."""

import json

import numpy as np
import pytest
import torch

from phaseformer_core import Controller, Demonstrations, InputError
from phaseformer_core.cli import main
from phaseformer_core.evaluation.episodes import evaluate, run_episode
from phaseformer_core.evaluation.metrics import summarise
from phaseformer_core.files import shipped
from phaseformer_core.geometry import drive
from phaseformer_core.learning import gradient_descent
from phaseformer_core.learning.augmentation import mirror_actions, mirror_states
from phaseformer_core.learning.sampling import Sampler
from phaseformer_core.learning.training import train
from phaseformer_core.objects.transfer import Examples
from phaseformer_core.recipe import load_recipe
from phaseformer_core.routes.pauses import drop_pauses
from phaseformer_core.routes.scales import measure_scales
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.sims.navigation.planner import plan
from phaseformer_core.sims.navigation.simulator import Unicycle
from phaseformer_core.task import load_task

NAV, PUSHT, WHEELED = (load_task(name) for name in ("nav_dual_path", "pusht", "wheeled"))
WHEELED_TEXT = shipped("task")["wheeled"].read_text()


def recipe_for(task, steps, name="default", training=None, **changes):
    return load_recipe(name, task, {"training": {"steps": steps, **(training or {})}, **changes})


def driven(actions):
    states = [(0.0, 0.0, 0.0)]
    for speed, turn in actions[:-1]:
        states.append(drive(states[-1], speed, turn, 0.1))
    return Demonstrations.from_episodes([(np.array(states), np.array(actions))], 10)


@pytest.fixture(scope="module")
def pushes():
    episodes = evaluate(Controller.load("pusht"), make_simulator(PUSHT), range(6))
    pairs = ((e.states[: e.driven], e.actions[: e.driven]) for e in episodes)
    return Demonstrations.from_episodes(pairs, PUSHT.rate)


def test_the_command_trains_a_policy_that_takes_both_routes(tmp_path, capsys):
    path = tmp_path / "new folder/mine.safetensors"
    assert main(["train", "nav_dual_path", "--steps", "1200", "-o", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] == 1024
    summary = summarise(evaluate(Controller.load(path), make_simulator(NAV), range(300)), NAV)
    assert summary["self_stopped_successes"] >= 297
    assert min(summary["route_shares"]) > 0.4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wheeled"], "give --demos"),
        (["nav"], "no such task"),
        (["nav_dual_path", "--recipe", "nope"], "no such recipe"),
        (["nav_dual_path", "--demos", "absent.npz"], "absent.npz"),
        (["nav_dual_path", "-o", __file__], "not a .safetensors file"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, capsys, words, message):
    assert main(["train", "-o", str(tmp_path / "p.safetensors"), *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_an_interrupted_run_resumes_to_the_same_weights(pushes, tmp_path, monkeypatch):
    training = {"batch": 32, "average": 0.9, "validation": 0.2}
    recipe = recipe_for(PUSHT, 12, training=training, network={"width": 48, "dropout": 0.1})
    whole, learn, calls = train(PUSHT, pushes, recipe), gradient_descent.Trainer._learn, []

    def interrupted(self, draw):
        calls.append(draw)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return learn(self, draw)

    monkeypatch.setattr(gradient_descent, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(gradient_descent.Trainer, "_learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(PUSHT, pushes, recipe, checkpoints=tmp_path)
    resumed = train(PUSHT, pushes, recipe, checkpoints=tmp_path)
    np.testing.assert_equal(resumed.tensors, whole.tensors)
    assert (len(calls), list(tmp_path.iterdir())) == (13, [])
    other = train(PUSHT, pushes, recipe, seed=1)
    assert any((other.tensors[name] != values).any() for name, values in whole.tensors.items())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_cuda():
    policy = train(NAV, plan(NAV), recipe_for(NAV, 1200), device="cuda")
    assert run_episode(Controller(policy), make_simulator(NAV)).outcome == "success"


def test_constant_channels_give_the_right_result():
    demos = driven([(0.5, 0.0)] * 40)
    for name, steps in ("default", 400), ("paper", 100):
        recipe = recipe_for(WHEELED, steps, name, {"batch": 128})
        episode = run_episode(Controller(train(WHEELED, demos, recipe)), Unicycle(WHEELED))
        assert episode.reason == "phase"
        np.testing.assert_allclose(episode.states[-1], demos.states[-1], atol=0.12)


def test_a_long_pause_does_not_freeze_a_policy_with_no_track():
    demos = driven([(0.5, 0.3)] * 20 + [(0.0, 0.0)] * 200 + [(0.5, -0.3)] * 20)
    assert list(drop_pauses(WHEELED, demos).lengths) == [40]
    policy = train(WHEELED, demos, load_recipe("trackless", WHEELED, {"training": {"steps": 500}}))
    end = run_episode(Controller(policy), Unicycle(WHEELED)).states[-1]
    np.testing.assert_allclose(end, demos.states[-1], atol=0.12)


def test_a_long_route_gets_more_steps_if_the_recipe_asks():
    recipe = load_recipe("default", WHEELED, {"training": {"steps": 2, "span": 40}})
    policy = train(WHEELED, driven([(0.5, 0.1)] * 1200), recipe)
    assert policy.description.recipe["training"]["steps"] == 6


def test_a_round_trip_does_not_end_where_it_begins(tmp_path):
    goal = "goal: {entity: base, states: [[0, 0]], tolerance: 0.15}\n"
    (tmp_path / "loop.yaml").write_text(WHEELED_TEXT + goal)
    task = load_task(tmp_path / "loop.yaml")
    policy = train(task, driven([(0.5, 1.0)] * 64), recipe_for(task, 500))
    episode = run_episode(Controller(policy), Unicycle(task))
    assert (episode.reason, episode.driven > 50) == ("goal", True)


def test_data_that_cannot_teach_is_refused():
    with pytest.raises(InputError, match="never moves"):
        train(WHEELED, driven([(0.0, 0.0)] * 9), recipe_for(WHEELED, 1))
    with pytest.raises(InputError, match="NaN"):
        train(WHEELED, driven([(0.5, np.nan)] * 9), recipe_for(WHEELED, 1))


def test_a_mirror_image_replays_as_the_mirror_of_the_replay(pushes):
    simulator, (states, actions) = make_simulator(PUSHT), next(iter(pushes))
    image = mirror_states(PUSHT, states)
    simulator.place(image[0])
    replay = np.array([simulator.step(action) for action in mirror_actions(PUSHT, actions, True)])
    first_push = np.flatnonzero(np.abs(states[:, 2:4] - states[0, 2:4]).max(axis=1) > 10)[0]
    np.testing.assert_allclose(replay[first_push - 1, :4], image[first_push, :4], atol=1)


def test_the_robot_computes_the_features_that_training_drew(pushes):
    plain = {"tube": 0, "mirror": False, "end_goals": False, "hindsight": 0}
    recipe, one = recipe_for(PUSHT, 1, augmentation=plain), pushes.select([0])
    scales, zero = measure_scales(PUSHT, one), np.zeros(1, int)
    sampler = Sampler(PUSHT, zero, recipe, scales, 1.0, Examples.plain(one))
    batch = sampler.draw(64, np.random.default_rng(0))
    controller, seen = Controller(train(PUSHT, one, recipe), until="time"), []
    for state in one.states:
        controller.step(state)
        seen.append(controller._arrays.memory[: batch.features.shape[1]].copy())
    rows = (batch.phase[:, 0] * (len(seen) - 1)).round().int().numpy()
    np.testing.assert_allclose(np.array(seen)[rows], batch.features, atol=1e-4)


def test_the_published_servo_inverse_achieves_the_predicted_motion(pushes):
    changes = {"network": {"width": 8}, "phase": {"estimator": {"width": 8}}}
    policy = train(PUSHT, pushes, recipe_for(PUSHT, 1, "paper", **changes))
    constant = {"action_mean": np.float32([300, -200]), "action_unit": np.float32([0, 0])}
    controller = Controller(
        Policy(policy.description, {**policy.tensors, **constant}), guards=False
    )
    simulator = make_simulator(PUSHT)
    states = [simulator.place([100, 300, 400, 400, 0])]
    for _ in range(8):
        states.append(simulator.step(controller.step(states[-1]).action))
    expected = constant["action_mean"] / (pushes.lengths.mean() - 1)
    np.testing.assert_allclose(np.diff(states, axis=0)[:, :2], [expected] * 8, atol=1e-6)
