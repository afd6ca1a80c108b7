"""A table's columns are matched by name, brought to the task's units, and resampled."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from tabular import TURN, V, circle, task_of, waves, write_csv

from phaseformer_core import InputError
from phaseformer_core.datasets.loading import read_datasets
from phaseformer_core.datasets.search import find_datasets

TIMES = np.arange(40) / 10
CIRCLE = circle(TIMES)
SEEDED = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def load(folder, columns, task="wheeled", topics=None, **units):
    datasets = find_datasets(write_csv(folder / "a.csv", columns))
    return read_datasets(datasets, task, topics, units=units)[0]


def off_circle(demos):
    """The largest error of a state, in m or rad."""
    true = circle(np.arange(len(demos.states)) / 10)
    errors = demos.states - np.column_stack([true["x"], true["y"], true["yaw"]])
    return np.abs(np.angle(np.exp(1j * errors))).max()


@SEEDED
@given(st.floats(6, 200), st.integers(0, 99))
def test_any_uneven_rate_follows_the_circle_across_the_wrap(tmp_path_factory, rate, seed):
    steps = np.random.default_rng(seed).uniform(0.5, 1.5, int(4 * rate)) / rate
    demos = load(tmp_path_factory.mktemp("t"), circle(np.append(0, steps.cumsum())))
    assert len(demos.states) == int(steps.sum() * 10 + 0.02) + 1
    assert off_circle(demos) < 0.004 and np.allclose(demos.actions, [V, TURN])


@SEEDED
@given(st.floats(7, 60), st.integers(0, 99))
def test_quaternions_turn_the_short_way_whatever_their_sign(tmp_path_factory, rate, seed):
    random, times = np.random.default_rng(seed), np.arange(int(4 * rate)) / rate
    axis = Rotation.random(random_state=seed).apply([2.0, 0, 0])
    turns = Rotation.from_rotvec(np.outer(times, axis)).as_quat()
    turns *= random.choice([-1, 1], (len(times), 1))
    columns = {"t": times} | {f"tool/position/{a}": times for a in "xyz"}
    columns |= {f"tool/orientation/{a}": turns[:, i] for i, a in enumerate("xyzw")}
    task = task_of({"hand": {"kind": "pose3"}}, {"hand": ("position", 3)})
    states = load(tmp_path_factory.mktemp("t"), columns, task).states
    true = Rotation.from_rotvec(np.outer(np.arange(len(states)) / 10, axis))
    assert (Rotation.from_quat(states[:, 3:]) * true.inv()).magnitude().max() < 0.005
    assert np.allclose(np.linalg.norm(states[:, 3:], axis=1), 1)


def test_roll_pitch_and_yaw_are_about_fixed_axes(tmp_path):
    columns = {"t": TIMES} | dict.fromkeys("xyz", TIMES)
    columns |= {"roll_deg": 90 + 0 * TIMES, "pitch_deg": 0 * TIMES, "yaw_deg": 90 + 0 * TIMES}
    task = task_of({"hand": {"kind": "pose3"}}, {"hand": ("position", 3)})
    assert np.allclose(load(tmp_path, columns, task).states[:, 3:], 0.5)


def test_a_velocity_is_its_mean_and_a_target_the_one_in_force(tmp_path):
    times, joints = np.arange(40) / 40, {"kind": "vector", "joints": ["a"]}
    columns = {"t": times, "a": times, "a_cmd": np.arange(40.0), "a_vel_cmd": np.arange(40.0) % 4}
    for kind, actions in ("position", 4 * np.arange(10) + 1), ("velocity", 1.5):
        demos = load(tmp_path, columns, task_of({"arm": joints}, {"arm": (kind, 1)}))
        assert np.allclose(demos.states[:, 0], np.arange(10) / 10)
        assert np.allclose(demos.actions[:, 0], actions)


def test_a_joint_that_wraps_goes_on(tmp_path):
    columns = circle(np.arange(120) / 30)
    columns = {"t": columns["t"], "a": columns["yaw"], "a_cmd": columns["yaw"]}
    task = task_of({"arm": {"kind": "vector", "joints": ["a"]}}, {"arm": ("position", 1)})
    demos = load(tmp_path, columns, task)
    assert np.allclose(demos.states[:, 0], 2 + TURN * TIMES)
    assert np.allclose(demos.actions, demos.states + TURN / 30)


def test_a_coarse_clock_is_spread_out(tmp_path):
    columns = circle(np.arange(130) / 20)
    demos = load(tmp_path, {"t (s)": np.floor(columns.pop("t") + 0.4)} | columns)
    assert len(demos.states) == 65 and off_circle(demos) < 1e-6


def test_each_topic_on_rows_of_its_own(tmp_path):
    """As PlotJuggler exports a bag. The measured twist is not the command."""
    true, blank = circle(np.arange(160) / 40), np.where(np.arange(160) % 2, np.nan, 0)
    pose = {"position/x": true["x"], "position/y": true["y"]}
    pose |= {"orientation/z": np.sin(true["yaw"] / 2), "orientation/w": np.cos(true["yaw"] / 2)}
    columns = {f"/odom/pose/pose/{key}": values + blank for key, values in pose.items()}
    for axis, value in {"linear/x": V, "linear/y": 0, "angular/z": TURN}.items():
        columns[f"/odom/twist/twist/{axis}"] = value / 2 + blank
        columns[f"/cmd_vel/{axis}"] = value + blank[::-1]
    demos = load(tmp_path, {"__time": true["t"]} | columns)
    assert off_circle(demos) < 1e-6 and np.allclose(demos.actions[1:], [V, TURN])


def test_names_choose_among_entities(tmp_path):
    values = waves(40, 10)
    names = "target_x target_y cmd_hand_y cmd_hand_x PuckX PuckY hand.y hand.x right.j left.j"
    columns = {"t": TIMES} | dict(zip(names.split(), values.T, strict=True))
    entities = {name: {"kind": "point"} for name in ("hand", "puck", "target")}
    entities["left"] = {"kind": "vector", "joints": ["j"]}
    demos = load(tmp_path, columns, task_of(entities, {"hand": ("position", 2)}))
    assert np.allclose(demos.states, values[:, [7, 6, 4, 5, 0, 1, 9]])
    assert np.allclose(demos.actions, values[:, [3, 2]])
    task = task_of({"arm": entities["left"]}, {"arm": ("position", 1)})
    columns = {key: columns[key] for key in ("t", "left.j", "right.j")}
    with pytest.raises(InputError, match="`arm` could be in .*left.j, right.j.*--topic arm="):
        load(tmp_path, columns, task)
    assert np.allclose(load(tmp_path, columns, task, {"arm": "right"}).states[:, 0], values[:, 8])


def test_actions_are_derived_only_if_there_are_none(tmp_path):
    poses = {key: CIRCLE[key] for key in ("t", "x", "y", "yaw")}
    demos = load(tmp_path, poses)
    assert np.allclose(demos.actions[:-1], [V, TURN], atol=1e-3) and "derived" in demos.notes[0]
    with pytest.raises(InputError, match=r"no columns for `action` \(vx, wz\).*cmd_left"):
        load(tmp_path, poses | {"cmd_left": TIMES})


def test_sideways_commands_need_the_holonomic_task(tmp_path):
    columns = {"t": TIMES, "x": 0 * TIMES, "y": TIMES / 2, "yaw": 0 * TIMES}
    columns |= {"cmd_vx": 0 * TIMES, "cmd_vy": 0.5 + 0 * TIMES, "cmd_wz": 0 * TIMES}
    with pytest.raises(InputError, match="sideways"):
        load(tmp_path, columns)
    assert np.allclose(load(tmp_path, columns, None).actions, [0, 0.5, 0])


@pytest.mark.parametrize("speed, turn", [(V, TURN), (1000 * V, np.degrees(TURN))])
def test_units_by_header_by_option_and_by_the_values(tmp_path, speed, turn):
    """A velocity with no unit is in that of the states or in SI, as the motion shows."""
    x, y, yaw = 1000 * CIRCLE["x"], 1000 * CIRCLE["y"], np.degrees(CIRCLE["yaw"])
    commands = {"t": TIMES, "v": speed + 0 * x, "w": turn + 0 * x}
    for demos in (
        load(tmp_path, commands | {"x_mm": x, "y [cm]": y / 10, "yaw (°)": yaw}),
        load(tmp_path, commands | {"x": x, "y": y, "yaw": yaw}, length="mm"),
    ):
        assert off_circle(demos) < 1e-6 and np.allclose(demos.actions, [V, TURN])


def test_units_that_cannot_be_right_are_refused(tmp_path):
    spinning = {"t": TIMES, "x": 0 * TIMES, "y": 0 * TIMES, "yaw": 10 * TIMES}
    with pytest.raises(InputError, match=r"unit of `yaw`.*--unit angle=rad\|deg"):
        load(tmp_path, spinning)
    assert np.allclose(load(tmp_path, spinning, angle="deg").states[:, 2], np.radians(10 * TIMES))
    with pytest.raises(InputError, match="`v` goes from 500 to 500, but task wheeled allows -3"):
        load(tmp_path, CIRCLE | {"v": 500 + 0 * TIMES})
