"""Pictures of worlds in 3-D, with and without a simulator's solids."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from phaseformer_core import Demonstrations, rotations
from phaseformer_core.evaluation.episodes import Episode
from phaseformer_core.plotting.camera import OBLIQUE, Camera
from phaseformer_core.plotting.demonstrations import _channels, save_spread
from phaseformer_core.plotting.episodes import save_animation, save_picture
from phaseformer_core.plotting.painter import paint
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.sims.base import Simulator, make_simulator, scene_of
from phaseformer_core.sims.scene3d import scene3d_of
from phaseformer_core.sims.solids import Solid
from phaseformer_core.task import convert_task, load_task

CAMERA = Camera(OBLIQUE, np.array([0, 0, 1.0]), 100, (160, 160))


def own_task(hand="pose3", target="point3"):
    """With a gripper and an observed goal, and a name that Matplotlib would take for a formula."""
    size = 2 if hand == "point" else 3
    content = {
        "name": "$\\x$",
        "rate": 20,
        "entities": {
            "hand": {"kind": hand},
            "jaw": {"kind": "vector", "joints": ["width"]},
            "$\\y$": {"kind": target},
        },
        "robot": "hand",
        "actions": {
            "hand": {"kind": "position", "low": [-9] * size, "high": [9] * size},
            "jaw": {"kind": "gripper", "low": [0], "high": [1]},
        },
        "goal": {"entity": "hand", "target": "$\\y$", "tolerance": 0.02},
        "simulator": "test_drawing_3d:Still",
    }
    return convert_task(content, "a test")


def reaches(task, count=4):
    """Straight to the target, while each quaternion turns by 1 rad and flips its sign."""
    random, episodes, size = np.random.default_rng(0), [], task.robot_part.entity.space.lengths
    for _ in range(count):
        first = random.uniform(0.2, 0.5, task.state_size)
        last, target = first.copy(), task.columns(task.goal.target)
        last[:size] = first[target][:size]
        states = np.linspace(first, last, 12)
        for column in task.quaternion_columns:
            turns = [rotations.exp((angle, 0, 0)) for angle in np.linspace(0, 1, 12)]
            states[:, column : column + 4] = turns * random.choice([-1, 1], (12, 1))
        episodes.append((states, states[:, task.moved_columns]))
    return Demonstrations.from_episodes(episodes, task.rate)


class Still(Simulator):
    def begin(self, seed):
        return np.zeros(self.task.state_size)

    def advance(self, action, dt):
        return self.state


def depth(box, pixel):
    """Of the point of a box that a ray from the viewer meets first, or −∞."""
    start = CAMERA.centre + (pixel - 80) / CAMERA.scale @ OBLIQUE[:2]
    start, way = (start - box.position) @ box.rotation, OBLIQUE[2] @ box.rotation
    ends = np.sort([(side * box.size - start) / way for side in (-1, 1)], axis=0)
    return ends[1].min() if ends[0].max() < ends[1].min() else -np.inf


@given(st.integers(0, 2**32))
def test_of_two_boxes_that_touch_the_one_in_front_is_seen(seed):
    random = np.random.default_rng(seed)
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    sizes, offset = random.uniform(0.03, 0.5, (2, 3)), random.uniform(-0.3, 0.3, 3)
    offset[0] = sizes[:, 0].sum()
    places, colours = [0 * offset, turn @ offset] + CAMERA.centre, [(1, 0, 0, 1), (0, 1, 0, 1)]
    boxes = [
        Solid("box", size, place, turn, np.array(colour), False)
        for size, place, colour in zip(sizes, places, colours, strict=True)
    ]
    picture = np.array(paint(CAMERA, boxes))
    for pixel in random.integers(50, 110, (6, 2)):
        near = pixel + 2 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1), (0, 0)])
        depths = np.array([[depth(box, each) for box in boxes] for each in near])
        if np.isfinite(depths).all():
            assert picture[pixel[1], pixel[0]].argmax() == depths[-1].argmax()


@pytest.mark.parametrize("kinds", [("pose3", "pose3"), ("point3", "point3"), ("point", "point")])
def test_a_task_with_no_solids_is_drawn_with_its_observed_goal(kinds, tmp_path):
    task = own_task(*kinds)
    demos = reaches(task)
    episodes = [Episode(0, s, a, a[:, 0], "success", "goal", len(a), None) for s, a in demos]
    save_picture(tmp_path / "a.png", task, episodes, task.name)
    save_spread(tmp_path / "b.png", demos, task, find_routes(demos, task))
    save_animation(tmp_path / "a.gif", task, episodes)
    film = Image.open(tmp_path / "a.gif")
    red, green, blue = np.array(film.convert("RGB"), int).T
    assert film.n_frames == 12
    assert (blue > red + 100).any() and (green > np.maximum(red, blue) + 20).any()


def test_a_quaternion_is_plotted_as_its_turn_whatever_its_sign():
    channels = _channels(reaches(task := own_task()), task)
    assert list(channels)[2:5] == ["hand.z", "hand turned", "jaw.width"]
    assert np.abs(channels["hand turned"] - np.linspace(0, 1, 128)).max() < 0.01


def test_a_pose_of_zeros_is_left_out_and_a_planar_task_is_seen_from_above():
    task = own_task("point3", "pose3")
    assert list(scene3d_of(task).places(np.zeros(task.state_size))) == ["hand"]
    assert scene3d_of(load_task("pusht")) is None
    shapes = scene_of(own_task("point", "point")).moving_shapes(np.arange(5))
    assert shapes[0].role == "goal" and shapes[0].outline.mean(axis=0) == pytest.approx((3, 4))


@pytest.mark.parametrize("name", ["pick_place", "pick_place_vectors", "peg"])
def test_a_world_is_drawn_with_its_red_object(name, tmp_path):
    pytest.importorskip("mujoco")
    simulator = make_simulator(task := load_task(name))
    states = np.array([simulator.reset(seed) for seed in range(3)])
    episodes = [Episode(0, states, states, states[:, 0], "missed", "", 2, None)]
    save_picture(tmp_path / "a.png", task, episodes, name)
    save_animation(tmp_path / "a.gif", task, episodes)
    for file in ["a.gif"] + ["a.png"] * bool(
        task.quaternion_columns
    ):  # Otherwise that plots the joints.
        red, green, _ = np.array(Image.open(tmp_path / file).convert("RGB"), int).T
        assert ((red > 150) & (green < 60)).sum() > 200


def test_without_mujoco_the_cube_is_a_marker(monkeypatch):
    monkeypatch.setitem(sys.modules, "phaseformer_core.sims.mujoco_world", None)
    assert not scene3d_of(load_task("pick_place")).is_modelled
