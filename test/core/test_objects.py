"""What training finds out about objects, and a policy that handles them."""

import dataclasses

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("torch")

from phaseformer_core import Controller, Demonstrations, load_task, train
from phaseformer_core.evaluation.episodes import run_episode
from phaseformer_core.evaluation.held_out import check
from phaseformer_core.geometry import wrap
from phaseformer_core.learning.sizing import sized_for
from phaseformer_core.objects.contacts import Contacts
from phaseformer_core.objects.symmetry import find_symmetries
from phaseformer_core.objects.tracker_noise import denoised
from phaseformer_core.objects.transfer import transferred
from phaseformer_core.recipe import exact_steps, load_recipe
from phaseformer_core.routes.teaching import Teaching
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import convert_task

seeds = st.integers(0, 10**6)
#: A gantry with a wrist and a jaw, as one vector of joints, and a block on the table.
GANTRY = convert_task(
    {
        "name": "gantry",
        "rate": 10,
        "entities": {
            "arm": {"kind": "vector", "joints": ["a", "b", "wrist", "jaw"]},
            "block": {"kind": "pose"},
        },
        "robot": "arm",
        "action": {"kind": "position", "low": [-4] * 4, "high": [4] * 4},
    },
    "gantry",
)
GRIPPED, RELEASED = 25, 45  # steps


def pick(random, folds=4, noise=0.0, detour=0.0):
    """Go to the block, close on it, carry it to (-1, 0) and let go."""
    x, y, yaw = random.uniform([0.6, -0.4, -np.pi], [1.4, 0.4, np.pi])
    wrist = wrap(folds * yaw) / folds
    keys = {
        0: [0, 1, 0, 1],
        10: [x / 2 + detour, (1 + y) / 2 + detour, wrist / 2, 1],
        20: [x, y, wrist, 1],
        GRIPPED: [x, y, wrist, 0],
        RELEASED: [-1, 0, 0, 0],
        50: [-1, 0, 0, 1],
    }
    steps, columns = np.arange(54), np.transpose(list(keys.values()))
    arm = np.transpose([np.interp(steps, list(keys), column) for column in columns])
    block = arm[steps.clip(GRIPPED, RELEASED), :3] + [0, 0, yaw - wrist]
    block += random.normal(0, noise, block.shape)
    actions, arm[:, 3] = arm[np.minimum(steps + 1, 53)], arm[:, 3].clip(0.3)
    return np.hstack([arm, block]), actions


def picks(seed, count=20, **options):
    random = np.random.default_rng(seed)
    return Demonstrations.from_episodes([pick(random, **options) for _ in range(count)], 10)


def analysed(demos):
    scales = Teaching(GANTRY, demos).scales
    return Contacts(GANTRY, demos, scales), scales


@settings(max_examples=5)
@given(seed=seeds, noise=st.sampled_from([0, 0.01]))
def test_a_contact_is_the_carry_and_the_jaw_is_found_among_the_joints(seed, noise):
    demos = picks(seed, 6, noise=noise)
    contacts, _ = analysed(demos)
    spans = contacts.spans - demos.episode_starts[:, None]
    assert np.abs(spans - [GRIPPED, RELEASED]).max() <= 4
    assert contacts.grips.tolist() == [False, False, False, True]
    assert (contacts.to_go[demos.episode_starts] > 1).all()
    assert not contacts.to_go[demos.episode_ends - 1].any()


@pytest.mark.parametrize("folds", [1, 2, 3, 4, 6])
def test_a_symmetry_is_found_from_the_faces_that_were_taken(folds):
    demos = picks(folds, 25, folds=folds)
    contacts, scales = analysed(demos)
    seen, found = find_symmetries(GANTRY, demos, contacts, scales.units)
    assert [symmetry.folds for symmetry in found.values()] == [folds] * (folds > 1)
    gripped = seen.states[demos.episode_starts + GRIPPED]
    in_hand = gripped[:, 6] - gripped[:, 2]
    np.testing.assert_allclose(wrap(in_hand - in_hand[0]), 0, atol=1e-6)


def test_a_moved_demonstration_meets_its_block_and_keeps_its_way_round():
    random = np.random.default_rng(0)
    episodes = [pick(random, 4, detour=0.5 * (-1) ** number) for number in range(20)]
    demos = Demonstrations.from_episodes(episodes, 10)
    contacts, scales = analysed(demos)
    demos = find_symmetries(GANTRY, demos, contacts, scales.units)[0]
    copies, sources, _ = transferred(GANTRY, demos, scales, 0.6)
    states = copies.states.reshape(len(copies), 54, -1)
    assert len(copies) >= 200 and states[20:, 0, 4].std() > states[:20, 0, 4].std()
    assert np.abs(states[:, GRIPPED, :2] - states[:, 0, 4:6]).mean() < 0.03
    assert np.abs(states[:, -1, :2] - [-1, 0]).max() < 0.01
    detours = (states[:, 10, :2] - (states[:, 0, :2] + states[:, 20, :2]) / 2).mean(axis=1)
    assert (detours * (-1) ** sources > 0.3).all()


def test_demonstrations_that_do_not_follow_from_their_scenes_are_not_moved():
    demos = picks(0)
    states = demos.states.reshape(20, 54, -1).copy()
    states[..., 4:] = np.roll(states[..., 4:], 1, axis=0)
    demos = dataclasses.replace(demos, states=states.reshape(demos.states.shape))
    assert not transferred(GANTRY, demos, analysed(demos)[1], 0.6).is_aligned


def test_a_trackers_noise_is_measured_and_taken_out():
    clean, (smooth, noise) = picks(0), denoised(GANTRY, picks(0, noise=0.02))
    assert not denoised(GANTRY, clean)[1].any() and not noise[:4].any()
    np.testing.assert_allclose(noise[4:], 0.02, rtol=0.2)
    assert smooth.states.reshape(20, 54, -1)[:, 3:18, 4].std(axis=1).mean() < 0.01


def test_little_data_gets_a_smaller_network_unless_one_is_asked_for():
    def sized(count, changes=None):
        return sized_for(load_recipe("default", GANTRY, changes), GANTRY, picks(0, count), True)

    assert (sized(10).network.backbone, sized(100).network.backbone) == ("mlp", "residual")
    assert sized(10).training.steps < sized(100).training.steps
    assert sized(10, {"network": {"width": 32}}).network.width == 32
    assert sized(10, exact_steps(7)).training.steps == 7


def test_the_check_tells_a_policy_that_looks_from_one_that_does_not():
    demos, recipe = picks(0), load_recipe("default", GANTRY, exact_steps(700))
    looks = train(GANTRY, demos, recipe)
    facts = check(looks, demos, lambda *_: looks).facts
    assert facts["verdict"] == "unproven" and facts["miss"] < 0.25
    gains = looks.tensors["input_gain"].copy()
    gains[12:16] = 0  # where the block is
    blind = dataclasses.replace(looks, tensors=looks.tensors | {"input_gain": gains})
    facts = check(blind, demos, None).facts
    assert (facts["verdict"], facts["cause"]) == ("poor", "blind")


@pytest.mark.parametrize(
    ("keys", "falls"),
    [({}, False), ({"width": [0.021, 0.021]}, False), ({"missed_grasp": 0.03}, True)],
)
def test_the_shipped_arm_lets_go_before_it_stops_and_a_miss_is_no_progress(keys, falls):
    pytest.importorskip("mujoco")
    task, controller = load_task("pick_place"), Controller.load("pick_place")
    simulator = make_simulator(msgspec.structs.replace(task, simulator=task.simulator | keys))
    episodes = [run_episode(controller, simulator, seed) for seed in range(5)]
    assert sum((e.outcome, e.reason) == ("success", "goal") for e in episodes) >= 4
    setbacks = [(np.maximum.accumulate(e.phases) - e.phases).max() for e in episodes]
    assert (np.median(setbacks) > 0.08) == falls
