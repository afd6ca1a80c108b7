"""What each library alone makes of a damaged file, beside what `load_demonstrations` does.

This is why the readers check a file before they give it to NumPy, zarr, h5py, pyarrow or the like.
"""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import tensorstore
import zarr
from mcap.reader import NonSeekingReader
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from pyarrow import parquet
from rosbags import rosbag1, rosbag2

from phaseformer_core import (
    Demonstrations,
    InputError,
    load_demonstrations,
    load_task,
    save_lerobot,
)
from phaseformer_core.datasets.notes import Notes
from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.datasets.rosbag.storage import read_messages

sys.path.append(str(Path(__file__).parents[1] / "test/datasets"))
from tabular import write_zarr_3

STATES = np.random.default_rng(0).normal(size=(3000, 5))
ARRAYS = {"state": STATES, "action": STATES[:, :2], "episode_ends": np.array([3000])}
HUGE = 1_000_000_000  # bytes, past every limit
TYPE = "geometry_msgs/msg/Twist"


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[object, ...]:
        return open, (str(self.path), "w")


def npz_with_changed_type(folder: Path) -> Path:
    np.savez(path := folder / "a.npz", **ARRAYS)
    path.write_bytes(path.read_bytes().replace(b"<f8", b"<f4", 1))
    return path


def huge_npz(folder: Path) -> Path:
    np.savez_compressed(path := folder / "a.npz", **ARRAYS | {"state": np.zeros(HUGE // 8)})
    return path


def sound_zarr(folder: Path, rows: int = 1000) -> Path:
    group = zarr.open_group(str(path := folder / "a.zarr"), "w")
    for key, values in ARRAYS.items():
        name = f"{'meta' if key == 'episode_ends' else 'data'}/{key}"
        group.array(name, values, chunks=(rows, *values.shape[1:]))
    return path


def zarr_without_chunk(folder: Path) -> Path:
    ((path := sound_zarr(folder)) / "data/state/1.0").unlink()
    return path


def zarr_with_cut_chunk(folder: Path) -> Path:
    chunk = (path := sound_zarr(folder, rows=8)) / "data/state/1.0"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    return path


def zarr_with_pickle(folder: Path) -> Path:
    header = (path := sound_zarr(folder)) / "data/state/.zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"compressor": {"id": "pickle"}}))
    (path / "data/state/0.0").write_bytes(pickle.dumps(Touch(folder / "ran")))
    return path


def zarr_3_without_chunk(folder: Path) -> Path:
    ((path := write_zarr_3(folder / "a.zarr3", ARRAYS, 1000)) / "data/state/c/1/0").unlink()
    return path


def partial_hdf5(folder: Path, rows: int = len(STATES)) -> Path:
    with h5py.File(path := folder / "a.hdf5", "w") as file:
        states = file.create_dataset("data/demo_0/obs/state", (rows, 5), "f8", chunks=(1000, 5))
        states[:1000] = STATES[:1000]
        file.create_dataset("data/demo_0/actions", (rows, 2), "f8")[:1] = 0
    return path


def parquet_with_changed_value(folder: Path) -> Path:
    demos = Demonstrations(*ARRAYS.values(), 10)
    save_lerobot(demos, path := folder / "a.lerobot", load_task("pusht"))
    (file,) = path.glob("data/*/*")
    file.write_bytes(file.read_bytes().replace(STATES[9, 4].tobytes(), np.float64(7).tobytes(), 1))
    return path


def write_mcap(folder: Path, contents: list[bytes], compression: CompressionType) -> Path:
    with (path := folder / "a.mcap").open("wb") as file:
        writer = McapWriter(file, compression=compression)
        writer.start()
        channel = writer.register_channel("/a", "cdr", writer.register_schema(TYPE, "ros2msg", b""))
        for time, content in enumerate(contents):
            writer.add_message(channel, time, content, time)
        writer.finish()
    return path


def cut_mcap(folder: Path) -> Path:
    path = write_mcap(folder, [bytes(700)] * 1000, CompressionType.NONE)
    path.write_bytes(path.read_bytes()[:600_000])
    return path


def huge_mcap(folder: Path) -> Path:
    return write_mcap(folder, [bytes(HUGE)], CompressionType.ZSTD)


def cut_sqlite(folder: Path, messages: int = 1000, lost: int = 4096) -> Path:
    with rosbag2.Writer(folder / "a", version=8) as writer:
        connection = writer.add_connection("/a", TYPE, typestore=typestore())
        for time in range(messages):
            writer.write(connection, time, bytes(700))
    path = folder / "a/a.db3"
    path.write_bytes(path.read_bytes()[:-lost])
    return path


def huge_ros1(folder: Path) -> Path:
    writer = rosbag1.Writer(path := folder / "a.bag")
    writer.set_compression(writer.CompressionFormat.LZ4)
    with writer:
        writer.write(writer.add_connection("/a", TYPE, typestore=typestore(True)), 1, bytes(HUGE))
    return path


CASES: dict[str, Callable[[Path], Path]] = {
    "npz, one digit of its header changed": npz_with_changed_type,
    "npz that unpacks to 1 GB": huge_npz,
    "zarr, a chunk missing": zarr_without_chunk,
    "zarr, a chunk 9 bytes short": zarr_with_cut_chunk,
    "zarr with a pickle codec": zarr_with_pickle,
    "zarr 3, a chunk missing": zarr_3_without_chunk,
    "HDF5, an array partly written": partial_hdf5,
    "HDF5, an array declared as 1 GB": lambda folder: partial_hdf5(folder, HUGE // 40),
    "Parquet with checksums, a value changed": parquet_with_changed_value,
    "MCAP, cut in its first chunk": cut_mcap,
    "MCAP chunk that unpacks to 1 GB": huge_mcap,
    "sqlite3, without its last page": cut_sqlite,
    "sqlite3 of 4,000 messages, cut in half": lambda folder: cut_sqlite(folder, 4000, 1_700_000),
    "ROS 1 chunk that unpacks to 1 GB": huge_ros1,
}


def by_library(path: Path) -> np.ndarray | int:
    """The states, or how many messages were read."""
    if path.suffix == ".npz":
        return np.load(path, allow_pickle=False)["state"]
    if path.suffix == ".zarr":
        return zarr.open_group(str(path), "r")["data/state"][:]
    if path.suffix == ".zarr3":
        spec = {"driver": "zarr3", "kvstore": f"file://{path}/data/state"}
        return tensorstore.open(spec).result().read().result()
    if path.suffix == ".hdf5":
        with h5py.File(path) as file:
            return file["data/demo_0/obs/state"][()]
    if path.suffix == ".lerobot":
        return np.array(parquet.read_table(path / "data")["observation.state"].to_pylist())
    if path.suffix in (".bag", ".db3"):
        with (
            rosbag1.Reader(path) if path.suffix == ".bag" else rosbag2.Reader(path.parent) as reader
        ):
            return sum(1 for _ in reader.messages())
    with path.open("rb") as file:
        messages = NonSeekingReader(file, validate_crcs=True).iter_messages(log_time_order=False)
        return sum(1 for _ in messages)


def by_reader(path: Path) -> np.ndarray | int:
    if path.suffix not in (".bag", ".mcap"):
        return load_demonstrations(path, "pusht").states
    return sum(1 for _ in read_messages(path, lambda *_: True, Notes()))


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def outcome(read: Callable[[Path], np.ndarray | int], path: Path) -> str:
    before = peak_megabytes()
    try:
        result = read(path)
    except Exception as error:
        said = "refuses it" if isinstance(error, InputError) else f"raises {type(error).__name__}"
    else:
        is_wrong = np.shape(result) == STATES.shape and not np.array_equal(result, STATES)
        said = "gives wrong values" if is_wrong else "reads it"
        said = f"reads {result} messages" if isinstance(result, int) and result > 1 else said
    if (path.parent / "ran").exists():
        return "runs its code"
    return (
        f"{said}, and takes {grown:,.0f} MB" if (grown := peak_megabytes() - before) > 100 else said
    )


def main() -> None:
    print("| File | The library alone | With the checks |\n|---|---|---|")
    for name, make in CASES.items():
        said = {}
        with TemporaryDirectory() as folder:
            path = make(Path(folder))
            # Each in a process of its own, to see its peak memory and to outlive a crash.
            for side in "by_reader", "by_library":
                command = [sys.executable, __file__, side, str(path)]
                run = subprocess.run(command, capture_output=True, text=True, timeout=120)
                said[side] = run.stdout.strip() or "crashes"
        print(f"| {name} | {said['by_library']} | {said['by_reader']} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(outcome(globals()[sys.argv[1]], Path(sys.argv[2])))
    else:
        main()
