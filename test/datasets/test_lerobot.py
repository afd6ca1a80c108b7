"""LeRobot data sets in, and out again."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from tabular import circle, task_of, waves, write_csv, write_lerobot

from phaseformer_core import (
    Demonstrations,
    EpisodeLabel,
    InputError,
    Scans,
    load_demonstrations,
    load_task,
    save_lerobot,
)
from phaseformer_core.cli import main
from phaseformer_core.datasets import lerobot

STATE, NAMES = "observation.state", ["elbow.pos", "pan.pos", "gripper.pos"]
EPISODES = [{STATE: waves(n, 3, n), "action": waves(n, 3, n) + 0.5} for n in (20, 31)]
JOINTS = {"arm": ["pan", "elbow"], "jaw": ["gripper"]}
ARM = task_of(
    {name: {"kind": "vector", "joints": joints} for name, joints in JOINTS.items()},
    {"arm": ("position", 2), "jaw": ("gripper", 1)},
)


def joined(key):
    return np.concatenate([episode[key] for episode in EPISODES])


@pytest.fixture
def root(tmp_path):
    return write_lerobot(tmp_path / "set", EPISODES, {STATE: NAMES, "action": NAMES})


@pytest.mark.parametrize("version, names", [("v2.1", {"motors": NAMES}), ("v3.0", NAMES)])
def test_joints_are_matched_by_name_and_tasks_are_routes(tmp_path, version, names):
    tasks = ["put it " * 10 + "down", "put it " * 10 + "back"]
    write_lerobot(tmp_path / "set", EPISODES, {STATE: names, "action": names}, version, 10, tasks)
    demos = load_demonstrations(tmp_path, ARM)
    assert demos.lengths.tolist() == [20, 31]
    assert np.allclose(demos.states, joined(STATE)[:, [1, 0, 2]], atol=1e-6)
    assert np.allclose(demos.actions, joined("action")[:, [1, 0, 2]], atol=1e-6)
    assert [label.route for label in demos.labels] == [tasks[0][:64], tasks[0][:62] + " 1"]


def test_unnamed_values_are_taken_in_order_and_resampled(tmp_path):
    demos = load_demonstrations(write_lerobot(tmp_path / "set", EPISODES, {}, fps=30), ARM)
    assert demos.lengths.tolist() == [7, 11]
    assert np.allclose(demos.states[:7], EPISODES[0][STATE][::3], atol=1e-6)
    assert np.allclose(demos.actions[:7], EPISODES[0]["action"][1::3], atol=1e-6)


def test_what_is_missing_or_too_large_is_named(root, monkeypatch):
    info, data = root / "meta/info.json", root / "data/chunk-000/file-000.parquet"
    whole = info.read_text()
    for old, new, cause in [
        ("v3.0", "v1.6", "format 'v1.6'"),
        ('"shape": [3]', '"shape": [4]', "lacks the 4 values"),
        ('"action"', '"actions"', "lacks `actions`"),
    ]:
        info.write_text(whole.replace(old, new))
        with pytest.raises(InputError, match=cause):
            load_demonstrations(root, ARM)
    info.write_text(whole.replace('"total_frames": 51', '"total_frames": 99'))
    assert "only 51 of its 99 frames" in load_demonstrations(root, ARM).notes[0]
    monkeypatch.setattr(lerobot, "MAX_VALUES", 400)
    monkeypatch.setattr(parquet.ParquetFile, "iter_batches", None)
    with pytest.raises(InputError, match="459 values is past the limit"):
        load_demonstrations(root, ARM)
    data.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match="git lfs pull"):
        load_demonstrations(root, ARM)


TWINS = {"kind": "vector", "joints": ["1", "target", "a-b", "a_b"]}
TASKS = [
    ARM,
    load_task("holonomic"),
    load_task("pusht", with_simulator=False),
    task_of({"a": TWINS, "b": TWINS}, {"b": ("velocity", 4), "a": ("position", 4)}, rate=12.5),
    task_of({"hand": {"kind": "pose3"}, "target": {"kind": "point3"}}, {"hand": ("velocity", 6)}),
    task_of({"hand": {"kind": "pose3"}}, {"hand": ("position", 3)}, rate=20 / 3, unit=0.001),
    task_of({"lift": {"kind": "vector", "joints": ["z"]}}, {"lift": ("position", 1)}),
]
ROUTES = st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=64) | st.just("own")


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(TASKS), st.lists(ROUTES, min_size=1, max_size=4), st.integers(0, 99))
def test_an_export_reads_back_the_same(tmp_path_factory, task, routes, seed):
    random, labels = np.random.default_rng(seed), [*map(EpisodeLabel, ["", *routes])]
    labels.append(EpisodeLabel(routes[0], is_correction=True))
    episodes = [
        (random.normal(size=(n, task.state_size)) * 9, random.normal(size=(n, task.action_size)))
        for n in random.integers(2, 30, len(labels))
    ]
    demos = Demonstrations.from_episodes(episodes, task.rate, labels=labels)
    sentences = save_lerobot(demos, folder := tmp_path_factory.mktemp("out"), task)
    again = load_demonstrations(folder, task)
    assert len(set(sentences)) == len({"", *routes}) and set(routes) - {""} <= set(sentences)
    assert again.labels == demos.labels and not again.notes
    for name in "states", "actions", "episode_ends":
        assert np.array_equal(getattr(again, name), getattr(demos, name))


def test_scans_come_back_too(tmp_path):
    demos = load_demonstrations(write_csv(tmp_path / "a.csv", circle(np.arange(20) / 10)))
    scans = Scans.of([(3, np.ones((4, 2))), (7, np.zeros((2, 2)))])
    save_lerobot(replace(demos, scans=(scans,)), tmp_path / "out", load_task("wheeled"))
    (again,) = load_demonstrations(tmp_path / "out").scans
    assert again.steps.tolist() == [3, 7] and np.array_equal(again.points, scans.points)


def test_export_command_writes_lerobots_layout_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "a.csv", circle(np.arange(20) / 10))
    assert main(["export", "--route", "dock=a.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tasks"] == ["dock"]
    info = json.loads((tmp_path / "a-lerobot/meta/info.json").read_text())
    assert (info["codebase_version"], info["fps"], info["total_frames"]) == ("v3.0", 10, 20)
    assert info["features"]["action"]["names"] == ["base.vx", "base.wz"]
    (episode,) = parquet.read_table(
        "a-lerobot/meta/episodes/chunk-000/file-000.parquet"
    ).to_pylist()
    assert (episode["tasks"], episode["dataset_to_index"]) == (["dock"], 20)
    assert episode["stats/action/mean"] == pytest.approx([0.5, 0.8])
    assert main(["export", "a.csv"]) == 2 and "exists" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-lerobot", "a.csv"]


def test_a_follower_that_snaps_to_its_leader_begins_once_it_is_there(tmp_path):
    states = waves(60, 3, 1)
    actions, snapping = states.copy(), states.copy()
    snapping[:4, 0] += np.array([4, 3, 2, 1]) * np.ptp(states)
    episodes = [{STATE: each, "action": actions} for each in (snapping, states)]
    demos = load_demonstrations(
        write_lerobot(tmp_path / "set", episodes, {STATE: NAMES, "action": NAMES}), ARM
    )
    assert demos.lengths.tolist() == [56, 60] and "caught up" in " ".join(demos.notes)
    assert np.allclose(demos.states[:56], demos.states[60:], atol=1e-6)
