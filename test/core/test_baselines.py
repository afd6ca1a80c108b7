"""One contract for every method, and what defines each baseline."""

import dataclasses
import subprocess
import sys
from functools import cache

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from phaseformer_core import Controller, Policy
from phaseformer_core.datasets.demonstrations import Demonstrations
from phaseformer_core.errors import InputError
from phaseformer_core.experiments.baselines.engine import TorchNetwork
from phaseformer_core.experiments.baselines.unet import UNet
from phaseformer_core.features import feature_sizes
from phaseformer_core.learning.methods import installed_method
from phaseformer_core.learning.sampling import Sampler
from phaseformer_core.learning.training import train
from phaseformer_core.objects.transfer import Examples
from phaseformer_core.recipe import load_recipe
from phaseformer_core.routes.scales import measure_scales
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import load_task

BASELINES = ["diffusion", "diffusion_ddim", "act", "mip", "streaming_flow"]
NAVIGATION, PUSHT = "nav_dual_path", "pusht"


@cache
def demonstrations(name):
    """From one exact start, 16 steps to the left and 16 to the right."""
    task = load_task(name)
    simulator, episodes = make_simulator(task), []
    for side in 1, -1:
        states, actions = [simulator.reset(0)], []
        for step in range(1, 17):
            push = states[0][:2] + [4 * side * step, 2 * step]
            actions.append(push if task.has_objects else [0.2 + step / 100, 0.5 * side])
            states.append(simulator.step(np.array(actions[-1])))
        episodes.append((np.array(states[:-1]), np.array(actions)))
    return Demonstrations.from_episodes(episodes, task.rate)


@cache
def trained(recipe, name=NAVIGATION, steps=8, episodes=(0, 1)):
    task, demos = load_task(name), demonstrations(name).select(np.array(episodes))
    changes = {"training": {"steps": steps, "batch": 32}}
    policy = train(task, demos, load_recipe(recipe, task, changes))
    # So brief a training asks for leaps, which the limit on a target's rate would make all alike.
    targets = policy.description.targets and replace(policy.description.targets, rate=(1e6, 1e6))
    return Policy(replace(policy.description, targets=targets), policy.tensors)


def drive(controller, seed=0, steps=10):
    """The actions for the first demonstration's observations."""
    controller.reset(seed)
    states = demonstrations(controller.task.name).states[:steps]
    return np.array([controller.step(state).action for state in states])


def watched(recipe, part, name=NAVIGATION):
    """A controller, and the (inputs, output) of each call of a part of its model."""
    controller, calls = Controller(trained(recipe, name)), []
    module = controller._engine.model.get_submodule(part)
    module.register_forward_hook(lambda _, inputs, output: calls.append((inputs, output)))
    return controller, calls


@pytest.mark.parametrize("name", [NAVIGATION, PUSHT])
@pytest.mark.parametrize("recipe", ["default", *BASELINES, *(f"{b}_matched" for b in BASELINES)])
def test_contract(recipe, name, tmp_path):
    policy = trained(recipe, name)
    policy.save(tmp_path / "policy.safetensors")
    controller = Controller.load(tmp_path / "policy.safetensors")
    actions, limits = drive(controller), controller.task.action
    assert np.array_equal(actions, drive(Controller(policy)))
    assert ((limits.low <= actions) & (actions <= limits.high)).all()
    assert len(np.unique(actions, axis=0)) > 2

    drive(controller, seed=5, steps=3)
    assert np.array_equal(drive(controller), actions)
    assert np.array_equal(drive(controller, seed=5), actions) != recipe.startswith("diffusion")

    stop, states = controller.stop(), demonstrations(name).states
    assert np.allclose(stop.action, states[9, :2] if name == PUSHT else 0)
    for state in states[10:14]:
        step = controller.step(state)
        assert step.done and np.array_equal(step.action, stop.action)


@pytest.mark.parametrize("sampler", ["ddpm", "ddim"])
def test_diffusion_takes_both_routes_from_one_start(sampler):
    policy = trained("diffusion", steps=400)
    method = policy.description.recipe["method"] | {"sampler": sampler}
    controller = Controller(described(policy, method=method))
    turns = np.array([drive(controller, seed, 8)[:, 1].mean() for seed in range(40)])
    assert (turns > 0.4).sum() >= 8 and (turns < -0.4).sum() >= 8
    assert (np.abs(turns) > 0.4).mean() >= 0.8  # the mean of the two routes is 0


def test_diffusion_also_learns_by_predicting_the_noise():
    task, demos = load_task(NAVIGATION), demonstrations(NAVIGATION).select(np.array([0]))
    changes = {"method": {"predicts": "noise"}, "training": {"steps": 300, "batch": 32}}
    controller = Controller(train(task, demos, load_recipe("diffusion", task, changes)))
    assert np.abs(drive(controller) - demos.actions[:10])[:, 0].mean() < 0.02


@given(steps=st.integers(1, 20), depth=st.integers(1, 3))
def test_the_unet_takes_a_chunk_of_any_length(steps, depth):
    chunk = torch.zeros(2, steps, 3)
    assert UNet(3, 5, 16, depth, 1)(chunk, torch.zeros(2), torch.zeros(2, 5)).shape == chunk.shape


def test_act_decodes_a_zero_latent_and_ensembles_oldest_first():
    controller, latents = watched("act", "embed.0", PUSHT)
    plans = []
    controller._engine.model.head.register_forward_hook(lambda *call: plans.append(call[2][0]))
    actions, tensors = drive(controller), controller.policy.tensors
    assert len(latents) == 10 and not any(inputs[0].any() for inputs, _ in latents)
    for_last_step = [plan[9 - made].numpy() for made, plan in enumerate(plans)]
    mean = np.average(for_last_step, 0, np.exp(-0.01 * np.arange(10)))
    assert np.allclose(actions[9], mean * tensors["action_unit"] + tensors["action_mean"], 0, 1e-3)


def test_mip_refines_its_own_first_pass():
    controller, calls = watched("mip", "field")
    drive(controller, steps=controller.policy.description.actions.execute)
    ((zeros, early, _), guess), ((given, late, _), _) = calls
    assert not zeros.any() and guess.any() and torch.equal(given, guess)
    assert (early.item(), late.item()) == pytest.approx((0, 0.9))


def test_the_flow_contracts_to_the_demonstration():
    policy = trained("streaming_flow", PUSHT, steps=500, episodes=(0,))
    controller, seen = Controller(policy), []
    model, tensors = controller._engine.model, policy.tensors
    model.field.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[2]))
    drive(controller, steps=1)
    with torch.no_grad():
        starts = model.start(seen[0]) + 0.4 * torch.tensor([[1, 0], [-1, 0], [0, 1], [0, -1]])
        paths = model.flow(starts, seen[0].expand(4, -1))[:, :8].numpy()
    shown = (demonstrations(PUSHT).actions[:8] - tensors["action_mean"]) / tensors["action_unit"]
    assert np.abs(paths - shown).max() < 0.15


@pytest.mark.parametrize("name", [NAVIGATION, PUSHT])
@pytest.mark.parametrize("recipe", ["streaming_flow", "streaming_flow_matched"])
def test_the_flow_starts_from_standing_still(recipe, name):
    controller = Controller(trained(recipe, name))
    controller._engine.model.velocity = lambda action, *_: torch.zeros_like(action)
    for state in demonstrations(name).states[:3]:
        controller.reset()
        still = state[:2] if name == PUSHT else 0
        assert np.allclose(controller.step(state).action, still, atol=1e-3)


def test_range_scaling_fills_what_the_samplers_clip_to():
    task, demos = load_task(PUSHT), demonstrations(PUSHT)
    settings = load_recipe("diffusion", task), measure_scales(task, demos), 1.0
    sampler = Sampler(task, np.zeros(2, int), *settings, Examples.plain(demos))
    batch = sampler.draw(512, np.random.default_rng(0))
    assert np.allclose([-batch.actions.amin((0, 1)), batch.actions.amax((0, 1))], 1, atol=1e-5)


@pytest.mark.parametrize(("recipe", "millions"), [("diffusion", 65.4), ("act", 40.1)])
def test_published_sizes(recipe, millions):
    task = load_task(PUSHT)
    recipe = load_recipe(f"{recipe}_published", task)
    with torch.device("meta"):
        model = installed_method(recipe.method.name)(recipe, *feature_sizes(task, recipe.inputs), 2)
    assert sum(p.numel() for p in model.parameters()) / 1e6 == pytest.approx(millions, rel=0.01)


@pytest.mark.parametrize("name", [NAVIGATION, PUSHT])
@pytest.mark.parametrize("recipe", BASELINES)
def test_matched_recipes_change_only_inputs_and_augmentation(recipe, name):
    task = load_task(name)
    default, matched = load_recipe("default", task), load_recipe(f"{recipe}_matched", task)
    inputs = msgspec.structs.replace(default.inputs, track=False)
    borrowed = {"inputs": inputs, "augmentation": default.augmentation}
    small = load_recipe(recipe, task)
    assert matched == msgspec.structs.replace(small, name=matched.name, **borrowed)
    assert load_recipe(f"{recipe}_published", task).method.name == small.method.name


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("borrows: default", "for each section"),
        ("borrows: {input: default}", "did you mean `inputs`"),
        ("borrows: {inputs: mine.yaml}", "circle"),
        ("method: {name: diffusion}", "actions.scaling"),
        ("extends: diffusion\nnetwork: {depth: 12}", "network.depth"),
        ("extends: act\nnetwork: {width: 50}", "multiple of 8"),
        ("extends: mip\nscore: {weight: 1}", "score"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(text, complaint, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        load_recipe(tmp_path / "mine.yaml", load_task(NAVIGATION))


def described(policy, **sections):
    recipe = policy.description.recipe | sections
    return dataclasses.replace(
        policy, description=msgspec.structs.replace(policy.description, recipe=recipe)
    )


def test_weights_that_do_not_fit_are_refused(tmp_path):
    policy, name = trained("mip"), "torch.field.head.bias"
    bias, rest = policy.tensors[name], {k: v for k, v in policy.tensors.items() if k != name}
    changes = {}, {name: bias[1:]}, {name: bias.astype(np.int8)}, {name: bias * np.nan}
    damaged = [dataclasses.replace(policy, tensors=rest | change) for change in changes]
    damaged += [described(policy, method={"name": n}) for n in ("act", "regression", "other")]
    damaged += [described(policy, network={"width": 2048, "depth": 16})]
    damaged += [described(policy, actions={"chunk": 16})]
    for each in damaged:
        each.save(tmp_path / "damaged.safetensors")
        with pytest.raises(InputError, match=r"damaged\.safetensors"):
            Controller.load(tmp_path / "damaged.safetensors")


def test_without_torch_one_line_says_what_to_install(tmp_path):
    trained("mip").save(tmp_path / "mip.safetensors")
    code = (
        "import sys; sys.modules['torch'] = None; import phaseformer_core.cli as c; exit(c.main())"
    )
    command = [sys.executable, "-c", code, "evaluate", "mip.safetensors"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert "mip.safetensors: its engine `torch` needs torch" in line


def test_a_missing_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="CUDA"):
        TorchNetwork(trained("mip")).to("cuda")
