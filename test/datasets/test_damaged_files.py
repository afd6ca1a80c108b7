"""Files cut short or with a byte changed give one line, or data that fits the task."""

import os
import shutil

import numpy as np
import pytest
import zarr
from scripted import JOINTS, array, drive, trajectory, transforms, write_bag
from tabular import circle, write_csv, write_robomimic, write_zarr_3

from phaseformer_core import InputError, load_demonstrations, save_lerobot
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.settings import convert
from phaseformer_core.task import Task, load_task

TASK = load_task("wheeled")
ROUNDS = int(os.environ.get("PHASEFORMER_FUZZ_ROUNDS", 60))
EVENTS = drive([(0.4, 0, 0), (1, 0.4, 0), (1, 0.4, 0.8), (0.4, 0, 0)], rate=10)


def outcomes(file, path, rounds=ROUNDS, task=TASK):
    """What `path` loads as, each time that `file` is damaged and the damage is not refused."""
    random, whole = np.random.default_rng(0), file.read_bytes()
    # Most of a bag is padding and zero covariances, where a change would test nothing.
    places = np.flatnonzero(np.convolve(np.frombuffer(whole, np.uint8), np.ones(5), "same"))
    for attempt in range(rounds):
        content, at = bytearray(whole), random.choice(places)
        content[at] ^= random.integers(1, 256)
        file.write_bytes(whole[:at] if attempt % 4 == 0 else content)
        try:
            demos = load_demonstrations(path, task)
        except InputError as error:
            assert "\n" not in str(error) and path.name in str(error)
        else:
            demos.check(task, path)
            yield demos
    file.write_bytes(whole)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "storage, mode",
    [
        *(("MCAP", mode) for mode in ("NONE", "STORAGE", "FILE", "MESSAGE")),
        ("SQLITE3", "NONE"),
        ("ROS1", "NONE"),
        ("ROS1", "BZ2"),
    ],
)
def test_bags(tmp_path, storage, mode):
    write_bag(tmp_path / "bag", EVENTS, storage, mode)
    (file,) = (path for path in tmp_path.rglob("bag.*") if path.is_file())
    true, errors = load_demonstrations(file), []
    for demos in outcomes(file, file):
        assert len(demos.states) < 200
        assert (np.abs(demos.actions) <= TASK.action.high).all()
        errors.append(np.abs(demos.states[0] - true.states[0]).max())
    # With no checksum, a changed digit cannot be told from a measurement. Most do no harm.
    assert sum(error > 0.1 for error in errors) <= 0.1 * ROUNDS


def arm_that_is_told(command):
    """Two drivers and a publisher of zeros share the topic, and the shoulder wraps."""
    for at in np.arange(0, 2, 0.1):
        sent = {"shoulder": (at + 5.5) % 6.28 - 3.14, "elbow": at}, {"wrist": 1}
        for joints in *sent, dict.fromkeys(JOINTS, 0):
            yield at, "/joint_states", "sensor_msgs/msg/JointState", joints
        yield from command(at)


ARM = {"name": "arm", "rate": 20, "robot": "arm"}
ARM["entities"] = {"arm": {"kind": "vector", "joints": JOINTS}}
ARM = convert(ARM | {"action": {"kind": "position", "low": [-7] * 3, "high": [7] * 3}}, Task, "arm")
HAND = {"name": "hand", "rate": 10, "robot": "hand", "fixed_frame": "a"}
HAND["entities"] = {"hand": {"kind": "pose3"}, "tag": {"kind": "pose3", "tf_frame": "tag"}}
HAND["action"] = {"kind": "velocity", "low": [-1] * 6, "high": [1] * 6}
PLAN = [(0.2, (3, 1, 1), (1, 1, 0)), (0.6, (-3, 1, 1), (0, 0, 0))]
RECORDED = {
    "pushed": (TASK, [event for event in EVENTS if event[1] == "/odom"]),
    "guided": (ARM, list(arm_that_is_told(lambda at: []))),
    "planned": (ARM, list(arm_that_is_told(lambda at: [trajectory(at, PLAN)]))),
    "arrays": (ARM, list(arm_that_is_told(lambda at: [array(at, (3, at, 1))]))),
    "on TF": (
        convert(HAND, Task, "hand"),
        [
            transforms(
                at, *(("a", name, (at / 9, 0, 1, 0, at / 9, 0, 1)) for name in ("hand", "tag"))
            )
            for at in np.arange(0, 2, 0.1)
        ],
    ),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("task, events", RECORDED.values(), ids=RECORDED)
def test_bags_of_arms_and_without_commands(tmp_path, task, events):
    file = write_bag(tmp_path / "bag", events, stamp=lambda seconds: 9 + seconds) / "bag.mcap"
    (low, high), read = task.action_limits, list(outcomes(file, file, task=task))
    assert len(read) > ROUNDS / 4
    for demos in read:
        assert len(demos.states) < 400
        assert np.array_equal(demos.actions, demos.actions.clip(low, high))


def test_npz_and_zarr(tmp_path):
    true = load_demonstrations(write_bag(tmp_path / "bag", EVENTS))
    save_npz(true, tmp_path / "a.npz", TASK)
    group = zarr.open_group(str(folder := tmp_path / "a.zarr"), "w")
    group["data/state"], group["data/action"] = true.states, true.actions
    group["meta/episode_ends"] = true.episode_ends
    shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.zarr")
    for file in tmp_path / "a.npz", tmp_path / "a.zip":
        for demos in outcomes(file, file):
            assert np.array_equal(demos.states, true.states)
            assert np.array_equal(demos.actions, true.actions)
    for name in ".zarray", "0.0":  # A zarr folder has no checksums.
        for demos in outcomes(folder / "data/state" / name, folder):
            assert np.array_equal(demos.actions, true.actions)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tables_and_zarr_3(tmp_path):
    text = write_csv(tmp_path / "a.csv", circle(np.arange(30) / 10))
    true = load_demonstrations(text, TASK)
    save_lerobot(true, lerobot := tmp_path / "lerobot", TASK)
    for name in "data/chunk-000/file-000.parquet", "meta/tasks.parquet":  # These have checksums.
        for demos in outcomes(lerobot / name, lerobot):
            assert np.array_equal(demos.states, true.states)
    arrays = {"state": true.states, "action": true.actions, "episode_ends": true.episode_ends}
    folder = write_zarr_3(tmp_path / "a.zarr", arrays, is_sharded=True)
    for name in "zarr.json", "c/0/0":
        for demos in outcomes(folder / "data/state" / name, folder):
            assert np.array_equal(demos.actions, true.actions)
    demo = {"obs/state": true.states, "actions": true.actions}
    hdf5 = write_robomimic(tmp_path / "a.hdf5", [demo], compression="gzip")
    for file, path in (text, text), (hdf5, hdf5), (lerobot / "meta/info.json", lerobot):
        first = load_demonstrations(path, TASK).states[0]
        rounds = ROUNDS // 10 if file == hdf5 else ROUNDS  # Each starts a process.
        errors = [np.abs(demos.states[0] - first).max() for demos in outcomes(file, path, rounds)]
        assert sum(error > 0.1 for error in errors) <= 0.1 * rounds
