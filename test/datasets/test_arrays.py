"""npz files, zarrs and downloads."""

import hashlib
import http.server
import io
import json
import pickle
import shutil
import threading
import zipfile
from functools import partial

import numpy as np
import pytest
import zarr
from msgspec.structs import replace

from phaseformer_core import Demonstrations, InputError, load_demonstrations
from phaseformer_core.datasets.download import fetch
from phaseformer_core.datasets.loading import read_datasets
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.datasets.search import find_datasets
from phaseformer_core.task import Download, load_task

RANDOM = np.random.default_rng(0)
GOOD = {
    "state": RANDOM.normal(size=(30, 5)),
    "action": RANDOM.normal(size=(30, 2)),
    "episode_ends": np.array([10, 30]),
}


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture
def buffer(tmp_path):
    group = zarr.open_group(str(path := tmp_path / "pusht/replay.zarr"), "w")
    for key, values in GOOD.items():
        group.array(f"{'meta' if key == 'episode_ends' else 'data'}/{key}", values, chunks=8)
    return path


def edit_header(buffer, **changes):
    header = buffer / "data/state/.zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | changes))


def test_released_zarr_and_npz_agree(public_data):
    demos = load_demonstrations(public_data / "pusht/pusht_cchi_v7_replay.zarr")
    other = load_demonstrations(public_data / "pusht/pusht.npz", "pusht")
    assert (len(demos), demos.states.shape, demos.rate) == (206, (25650, 5), 10)
    assert (demos.lengths.min(), demos.lengths.max()) == (49, 246)
    assert np.array_equal(demos.states, other.states)
    assert np.array_equal(demos.actions, other.actions)


def test_npz_round_trip_keeps_rate_and_task(tmp_path):
    task = load_task("nav_dual_goal")
    demos = Demonstrations(GOOD["state"][:, :3], GOOD["action"], GOOD["episode_ends"], task.rate)
    save_npz(demos, path := tmp_path / "my démos", task)
    assert read_datasets(find_datasets(path))[1] == task
    assert np.array_equal(load_demonstrations(path).states, demos.states)
    with pytest.raises(InputError, match="6.66667 Hz"):
        load_demonstrations(path, "wheeled")
    save_npz(demos, path)
    with pytest.raises(InputError, match="wheeled would all fit.*--task"):
        load_demonstrations(path)


def test_plural_keys_join_and_copies_count_once(tmp_path):
    np.savez(tmp_path / "a.npz", **GOOD)
    np.savez_compressed(tmp_path / "b.npz", **GOOD)
    ends = np.array([5.0, 30.0])
    np.savez(tmp_path / "c.npz", states=-GOOD["state"], actions=GOOD["action"], episode_ends=ends)
    demos = load_demonstrations([tmp_path, tmp_path / "a.npz"])
    assert demos.episode_ends.tolist() == [10, 30, 35, 60]
    assert ["b.npz is a copy" in note for note in demos.notes] == [True]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"state": None}, "has no `state`, only action, episode_ends"),
        ({"state": np.zeros((30, 4))}, r"shape \(30, 4\)"),
        ({"state": np.zeros(30)}, r"shape \(30,\)"),
        ({"action": np.where(np.arange(60) == 25, np.nan, 0).reshape(30, 2)}, "row 12 .episode 2"),
        ({"action": np.zeros((30, 2), complex)}, "save it as numbers"),
        ({"episode_ends": [20, 10, 30]}, "rise"),
        ({"episode_ends": [10.5, 30]}, "whole numbers"),
        ({"episode_ends": []}, "episode_ends"),
        ({"episode_ends": 30}, "episode_ends"),
        ({"episode_ends": [10, 31]}, "call for .31, 5"),
        ({"rate": 0}, "0 Hz"),
        ({"format": 3}, "newer version"),
        ({"routes": ["dock"]}, "a value for each of"),
        ({"routes": ["dock", " "]}, "cannot name a route"),
        ({"scan_ends": [1]}, "scans need all of"),
        ({"scan_points": [[0, 1]], "scan_ends": [1], "scan_steps": [30]}, "steps must rise"),
    ],
)
def test_bad_npz_is_refused_by_key(tmp_path, changes, message):
    np.savez(
        path := tmp_path / "bad.npz", **{k: v for k, v in (GOOD | changes).items() if v is not None}
    )
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        load_demonstrations(path, "pusht")


def test_missing_and_empty_paths(tmp_path):
    for path, message in (tmp_path / "x", "no such"), (tmp_path, "holds no"), ([], "named"):
        with pytest.raises(InputError, match=message):
            load_demonstrations(path, "pusht")


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", **GOOD | {"state": np.array([Touch(tmp_path / "ran")])})
    with pytest.raises(InputError, match="`state` holds object"):
        load_demonstrations(tmp_path / "a.npz", "pusht")
    assert not (tmp_path / "ran").exists()


def test_npz_that_claims_terabytes_is_refused_from_its_header(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 5)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("state.npy", header.getvalue())
    with pytest.raises(InputError, match="past the limit of 50,000,000"):
        load_demonstrations(tmp_path / "a.npz", "pusht")


def test_npz_whose_header_is_damaged_fails_its_checksum(tmp_path):
    np.savez(path := tmp_path / "a.npz", **GOOD | {"state": np.ones((3000, 5))})
    path.write_bytes(path.read_bytes().replace(b"<f8", b"<f4", 1))
    with pytest.raises(InputError, match="a.npz: not a readable npz"):
        load_demonstrations(path, "pusht")


def test_zarr_with_chunks_in_nested_folders(tmp_path):
    for key, values in GOOD.items():
        group = "meta" if key == "episode_ends" else "data"
        zarr.array(values, store=str(tmp_path / group / key), chunks=4, dimension_separator="/")
    assert np.array_equal(load_demonstrations(tmp_path).states, GOOD["state"])


def test_zip_is_read_in_place_without_its_images(buffer, tmp_path, monkeypatch):
    path = shutil.make_archive(tmp_path / "out/pusht", "zip", tmp_path, "pusht")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("pusht/replay.zarr/data/img/.zarray", "unreadable")
        archive.writestr("../escaped", "")
    opened, original = [], zipfile.ZipFile.open

    def watch(archive, name, *arguments, **options):
        opened.append(name)
        return original(archive, name, *arguments, **options)

    monkeypatch.setattr(zipfile.ZipFile, "open", watch)
    before = set(tmp_path.rglob("*"))
    assert np.array_equal(load_demonstrations(path).states, GOOD["state"])
    assert opened and not any("img" in name for name in opened)
    assert set(tmp_path.rglob("*")) == before
    assert len(load_demonstrations(buffer.parent)) == 2


@pytest.mark.parametrize("key", ["compressor", "filters"])
def test_zarr_codecs_cannot_run_code(buffer, tmp_path, key):
    codec = {"id": "pickle"}
    edit_header(buffer, **{"compressor": None, key: [codec] if key == "filters" else codec})
    (buffer / "data/state/0.0").write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(InputError, match="data/state.*codec"):
        load_demonstrations(buffer)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("key", ["shape", "chunks"])
def test_huge_zarr_is_refused_from_its_header(buffer, key):
    edit_header(buffer, **{key: [10**12, 5]})
    with pytest.raises(InputError, match="past the limit"):
        load_demonstrations(buffer)


def test_lost_or_cut_chunk_is_not_read_as_zeros(buffer):
    chunk = buffer / "data/action/1.0"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged chunk 1.0"):
        load_demonstrations(buffer)
    chunk.unlink()
    with pytest.raises(InputError, match="lacks its file 1.0"):
        load_demonstrations(buffer)


@pytest.fixture
def served(buffer, tmp_path, monkeypatch):
    """A task whose demonstrations are on a loopback server, and that server."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.make_archive(tmp_path / "pusht", "zip", tmp_path, "pusht")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        digest = hashlib.sha256((tmp_path / "pusht.zip").read_bytes()).hexdigest()
        download = Download(f"http://127.0.0.1:{server.server_port}/pusht.zip", digest)
        yield replace(load_task("pusht"), download=download), server
        server.shutdown()


def test_fetch_caches_and_mends(served, tmp_path):
    task, _ = served
    path = fetch(task)
    assert path.is_relative_to(tmp_path / "cache")
    path.write_bytes(b"cut")
    assert fetch(task) == path
    (tmp_path / "pusht.zip").unlink()
    assert len(load_demonstrations(fetch(task), task)) == 2


def test_fetch_needs_no_writable_home(served, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert fetch(served[0]).read_bytes() == (tmp_path / "pusht.zip").read_bytes()


def test_fetch_keeps_nothing_with_the_wrong_hash(served, tmp_path):
    (tmp_path / "pusht.zip").write_bytes(b"a login page")
    with pytest.raises(InputError, match="does not match"):
        fetch(served[0])
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_fetch_offline_says_where_to_get_the_file(served):
    task, server = served
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=f"^could not .* get {task.download.url} .* --demos PATH$"):
        fetch(task)
    with pytest.raises(InputError, match="no published demonstrations"):
        fetch("wheeled")
