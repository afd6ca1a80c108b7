"""robomimic's HDF5, and zarr format 3."""

import json
import shutil

import h5py
import numpy as np
import pytest
from tabular import lift, task_of, waves, write_robomimic, write_zarr_3

from phaseformer_core import InputError, load_demonstrations, load_task

DEMOS = [lift(20 + number, number) for number in range(11)]
ENTITIES = {
    "hand": {"kind": "pose3", "topic": "robot0_eef"},
    "jaw": {"kind": "vector", "joints": ["robot0_gripper_qpos.0"]},
    "cube": {"kind": "point3", "topic": "object0"},
}
LIFT = task_of(ENTITIES, {"hand": ("velocity", 6), "jaw": ("gripper", 1)}, rate=20)
ARRAYS = {"state": waves(30, 5), "action": waves(30, 2), "episode_ends": np.array([10, 30])}


@pytest.mark.parametrize("controller", ["OSC_POSE", "unknown"])
def test_robomimic_in_the_order_of_its_numbers(tmp_path, controller):
    write_robomimic(tmp_path / "lift.hdf5", DEMOS, controller, compression="gzip")
    for (states, actions), true in zip(load_demonstrations(tmp_path, LIFT), DEMOS, strict=True):
        hand = np.hstack([true["obs/robot0_eef_pos"], true["obs/robot0_eef_quat"]])
        others = np.hstack([true["obs/robot0_gripper_qpos"][:, :1], true["obs/object"][:, :3]])
        assert np.array_equal(states, np.hstack([hand, others]))
        assert np.array_equal(actions, true["actions"])


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"shape": (10**9, 7), "chunks": (10**4, 7)}, "past the limit"),
        ({"shape": (20, 7)}, "not written to its end"),
        ({"shape": (20, 7), "external": "elsewhere.bin"}, "needs another file"),
        ({"data": np.zeros((19, 7))}, "differ in length"),
    ],
)
def test_hdf5_arrays_that_cannot_be_trusted(tmp_path, options, cause):
    with h5py.File(write_robomimic(tmp_path / "a.hdf5", DEMOS[:1]), "a") as file:
        del file["data/demo_0/actions"]
        file.create_dataset("data/demo_0/actions", dtype="f8", **options)
    with pytest.raises(InputError, match=cause):
        load_demonstrations(tmp_path / "a.hdf5", LIFT)


def test_a_file_that_crashes_the_hdf5_library_is_refused(tmp_path):
    content = bytearray((path := write_robomimic(tmp_path / "a.hdf5", DEMOS[:1])).read_bytes())
    content[content.index(b"env_args") + 17] = 38  # in the type of that text
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a readable HDF5 file"):
        load_demonstrations(path, LIFT)


def test_other_hdf5_files_are_told_what_they_lack(tmp_path):
    with pytest.raises(InputError, match="no `obs`.*dataset_states_to_obs"):
        load_demonstrations(write_robomimic(tmp_path / "a.h5", [{"actions": waves(9, 7)}]), LIFT)
    h5py.File(tmp_path / "a.h5", "w").close()
    with pytest.raises(InputError, match="only robomimic's"):
        load_demonstrations(tmp_path / "a.h5", LIFT)


@pytest.mark.parametrize("is_sharded", [False, True])
def test_zarr_3_in_a_folder_and_in_a_zip(tmp_path, is_sharded):
    root = write_zarr_3(tmp_path / "a.zarr", ARRAYS, is_sharded=is_sharded)
    for path in root, shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.zarr"):
        demos = load_demonstrations(path, load_task("pusht", with_simulator=False))
        assert np.array_equal(demos.states, ARRAYS["state"])
        assert np.array_equal(demos.actions, ARRAYS["action"]) and len(demos) == 2


def test_zarr_3_is_checked_first(tmp_path):
    header = write_zarr_3(tmp_path, ARRAYS) / "data/state/zarr.json"
    whole = json.loads(header.read_text())
    for change, cause in [
        ({"shape": [10**12, 5]}, "past the limit"),
        ({"codecs": [{"name": "numcodecs.pickle"}]}, "has the codec"),
        ({"shape": [40, 5]}, "lacks its file"),
    ]:
        header.write_text(json.dumps(whole | change))
        with pytest.raises(InputError, match=cause):
            load_demonstrations(tmp_path)
