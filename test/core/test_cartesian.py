"""End effectors in six degrees of freedom, grippers and observed goals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from phaseformer_core import Controller, Demonstrations, InputError, rotations, train
from phaseformer_core.actions.base import Steering
from phaseformer_core.layout import correct_action, displace_entities, make_layout, move_robot
from phaseformer_core.recipe import load_recipe
from phaseformer_core.spaces.se3 import continuous
from phaseformer_core.task import convert_task

seeds = st.integers(0, 10**6)
RATE = 20
DOWN = Rotation.from_euler("x", np.pi)  # qw is 0, where the sign of a quaternion is most fickle
TURN = Rotation.from_rotvec([0.5, 0.3, 1.6])


def hand_task(kind, **more):
    size = 3 if kind == "position" else 6
    action = {"kind": kind, "low": [-2] * size, "high": [2] * size}
    content = {"name": "t", "rate": RATE, "entities": {"hand": {"kind": "pose3"}}, "robot": "hand"}
    return convert_task(content | {"action": action} | more, "t")


def follow(task, state, action):
    if task.is_target.all():
        return action.copy()
    move_robot(make_layout(task), state := state.copy(), action / RATE)
    return state


def sweeps(task, random):
    """A reach of 30 cm that turns by 98°, with quaternions of either sign."""
    episodes = []
    for _ in range(4):
        share = (1 - np.cos(np.linspace(0, np.pi, random.integers(55, 65)))) / 2
        turns = Slerp([0, 1], Rotation.concatenate([DOWN, TURN * DOWN]))(share)
        places = np.outer(share, [0.3, 0.05, -0.1]) + random.normal(0, 0.002, 3)
        states = np.hstack([places, turns.as_quat()])
        actions = np.vstack([states[1:], states[-1:]])
        if task.is_target.all():
            actions[:, 3:] *= random.choice([-1, 1], (len(states), 1))
        else:
            steps = np.diff(places, axis=0), (turns[1:] * turns[:-1].inv()).as_rotvec()
            actions = np.vstack([np.hstack(steps) * RATE, np.zeros(6)])
        states[:, 3:] *= random.choice([-1, 1], (len(states), 1))
        episodes.append((states, actions))
    return Demonstrations.from_episodes(episodes, RATE)


@given(seed=seeds)
def test_rotations_agree_with_scipy(seed):
    a, b = Rotation.random(2, seed)
    q, p, v = a.as_quat(), b.as_quat(), np.random.default_rng(seed).normal(size=3)
    assert Rotation.from_quat(rotations.multiply(q, p)).approx_equal(a * b)
    assert Rotation.from_quat(rotations.exp(v)).approx_equal(Rotation.from_rotvec(v))
    np.testing.assert_allclose(rotations.rotate(q, v), a.apply(v), atol=1e-12)
    np.testing.assert_allclose(rotations.turn_between(-3 * q, p), (b * a.inv()).as_rotvec())


@given(seed=seeds)
def test_continuous_quaternions_do_not_depend_on_their_signs(seed):
    random = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(np.outer(np.arange(40), random.normal(0, 0.2, 3))) * DOWN
    plain = continuous(turns.as_quat())
    np.testing.assert_allclose(continuous(plain * random.choice([-2, 1], (40, 1))), plain, 0, 1e-12)
    assert ((plain[1:] * plain[:-1]).sum(axis=1) > 0.8).all()


@given(seed=seeds, sign=st.sampled_from([-1, 1]))
def test_the_tube_steers_down_the_gradient_of_its_error(seed, sign):
    task, random, turn = (
        hand_task("velocity"),
        np.random.default_rng(seed),
        Rotation.random(None, seed),
    )
    shown, error = np.append([0.1, 0.2, 0.3], sign * turn.as_quat()), random.normal(0, 0.2, 7)
    displace_entities(make_layout(task), state := shown.copy(), error)
    correct_action(make_layout(task), action := np.zeros(6), error, np.ones(6), Steering(1, 1, 0))

    def cost(move):
        angle = Rotation.from_rotvec(move[3:]) * Rotation.from_quat(state[3:]) * turn.inv()
        return (np.square(state[:3] + move[:3] - shown[:3]).sum() + angle.magnitude() ** 2) / 2

    slope = [(cost(step) - cost(-step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(action, np.negative(slope), atol=1e-6)


@pytest.mark.parametrize("kind", ["position", "velocity"])
@pytest.mark.parametrize("recipe", ["default", "trackless"])
def test_a_hand_retraces_a_turn_whatever_the_sign_of_its_quaternions(kind, recipe):
    task, random = hand_task(kind), np.random.default_rng(0)
    recipe = load_recipe(recipe, task, {"training": {"steps": 400, "batch": 128}})
    controller, runs = Controller(train(task, sweeps(task, random), recipe)), []
    for flips in 0, 0.5:
        controller.reset()
        state, actions = np.append([0.003, 0, 0], DOWN.as_quat()), []
        while True:
            seen = state * np.repeat([1, -1 if random.random() < flips else 1], [3, 4])
            step = controller.step(seen)
            state = follow(task, state, step.action)
            actions.append(step.action)
            if step.done:
                break
        assert step.reason == "phase"
        assert np.linalg.norm(state[:3] - [0.3, 0.05, -0.1]) < 0.015
        assert (Rotation.from_quat(state[3:]) * (TURN * DOWN).inv()).magnitude() < 0.08
        assert np.linalg.norm(state[3:]) == pytest.approx(1)
        runs.append(actions)
    np.testing.assert_array_equal(*runs)


def test_an_observed_goal_is_measured_from_its_entity():
    entities = {"hand": {"kind": "pose3"}, "hole": {"kind": "pose3"}, "mark": {"kind": "point3"}}
    state = np.concatenate(
        [[0, 0, 0.3], DOWN.as_quat(), [0, 0, 0], (TURN * DOWN).as_quat(), [0.4, 0, 0]]
    )
    errors = {"hole": np.hypot(0.3, 0.1 * TURN.magnitude()), "mark": 0.5}
    for target, error in errors.items():
        goal = {"entity": "hand", "target": target, "tolerance": 0.01, "radius": 0.1}
        task = hand_task("position", entities=entities, goal=goal)
        assert task.goal_error(state) == pytest.approx(error)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"goal": {"entity": "hand", "tolerance": 1}}, "give `states`, or the `target`"),
        ({"goal": {"entity": "hand", "target": "hand", "tolerance": 1}}, "another entity"),
        ({"frame": "hand"}, "`frame` is planar"),
        ({"mirror": {"x": 0}}, "cannot reflect a pose3"),
        ({"action": {"kind": "gripper", "low": [0], "high": [1]}}, "position or velocity for a"),
        ({"action": {"kind": "position", "low": [0] * 7, "high": [1] * 7}}, "need 3 values"),
    ],
)
def test_mistakes_in_a_task_are_named(change, message):
    with pytest.raises(InputError, match=message):
        hand_task("position", **change)


def test_two_arms_with_128_observed_and_64_commanded_values():
    entities = {side: {"kind": "pose3"} for side in ("left", "right")}
    actions = {side: {"kind": "position", "low": [-9] * 3, "high": [9] * 3} for side in entities}
    for side in "left_fingers", "right_fingers":
        entities[side] = {"kind": "vector", "joints": [f"j{number}" for number in range(25)]}
        actions[side] = {"kind": "gripper", "low": [-9] * 25, "high": [9] * 25}
    entities |= {f"part{n}": {"kind": "pose3" if n < 7 else "point3"} for n in range(12)}
    content = {"name": "t", "rate": RATE, "entities": entities, "robot": "left", "actions": actions}
    task, random = convert_task(content, "t"), np.random.default_rng(0)
    assert (task.state_size, task.action_size) == (128, 64)
    states = random.normal(size=128) + np.outer(np.linspace(0, 0.3, 30), random.normal(size=128))
    demos = Demonstrations.from_episodes([(states, np.roll(states, -1, 0)[:, :64])] * 2, RATE)
    demos.actions[[29, 59]] = states[-1, :64]
    recipe = load_recipe("default", task, {"training": {"steps": 60, "batch": 32}})
    step = Controller(train(task, demos, recipe)).step(states[0])
    shown = demos.without_flips(task).actions[0]
    assert not step.done and np.abs(step.action - shown).max() < 0.2
    entities["more"] = {"kind": "point"}
    with pytest.raises(InputError, match="at most 128 observed and 64 commanded"):
        convert_task(content, "t")
