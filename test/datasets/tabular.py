"""Writers of CSV, LeRobot, robomimic and zarr 3 files, and motions whose every value is known."""

import json

import numpy as np

from phaseformer_core.settings import convert
from phaseformer_core.task import Task

V, TURN = 0.5, 0.8  # m/s and rad/s, of the circle


def task_of(entities, actions, rate=10, **keys):
    """`actions` gives each moved entity's kind and its number of limits."""
    parts = {n: {"kind": k, "low": [-200] * s, "high": [200] * s} for n, (k, s) in actions.items()}
    content = {"name": "own", "rate": rate, "entities": entities, "robot": next(iter(actions))}
    return convert(content | {"actions": parts} | keys, Task, "own")


def circle(times, start=2.0):
    """A base's columns. Its yaw wraps after 1.4 s."""
    yaw = start + TURN * times
    x, y = V / TURN * np.sin(yaw), -V / TURN * np.cos(yaw)
    wrapped = np.angle(np.exp(1j * yaw))
    return {"t": times, "x": x, "y": y, "yaw": wrapped, "v": V + 0 * x, "w": TURN + 0 * x}


def csv_text(columns, digits=".9f"):
    cells = [
        [v if isinstance(v, str) else "" if np.isnan(v) else format(v, digits) for v in values]
        for values in columns.values()
    ]
    return "".join(",".join(row) + "\n" for row in [columns, *zip(*cells, strict=True)])


def write_csv(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(csv_text(columns), encoding="utf-8")
    return path


def waves(steps, width, seed=0):
    """Smooth (steps, width) values, each column at its own pace and level."""
    random = np.random.default_rng(seed)
    pace, phase = 0.04 + 0.02 * np.arange(width), random.uniform(0, 6, width)
    return np.sin(np.arange(steps)[:, None] * pace + phase) + 3 * np.arange(width)


def write_lerobot(root, episodes, names, version="v3.0", fps=10, tasks=("fetch",)):
    """`episodes` are dicts of (steps, width) arrays by feature. Each takes the next task."""
    import pyarrow as pa
    from pyarrow import parquet

    (root / "meta").mkdir(parents=True)
    (data := root / "data/chunk-000").mkdir(parents=True)
    tables = []
    for number, arrays in enumerate(episodes):
        frames = np.arange(len(next(iter(arrays.values()))))
        columns = {key: list(values.astype(np.float32)) for key, values in arrays.items()}
        columns |= {"frame_index": frames, "episode_index": 0 * frames + number}
        tables.append(pa.table(columns | {"task_index": 0 * frames + number % len(tasks)}))
    if version == "v3.0":
        parquet.write_table(pa.concat_tables(tables), data / "file-000.parquet")
        sentences = pa.table({"task_index": range(len(tasks)), "__index_level_0__": tasks})
        parquet.write_table(sentences, root / "meta/tasks.parquet")
    else:
        for number, table in enumerate(tables):
            parquet.write_table(table, data / f"episode_{number:06}.parquet")
        lines = (json.dumps({"task_index": i, "task": task}) for i, task in enumerate(tasks))
        (root / "meta/tasks.jsonl").write_text("\n".join(lines))
    features = {
        key: {"dtype": "float32", "shape": [values.shape[1]], "names": names.get(key)}
        for key, values in episodes[0].items()
    }
    features["observation.images.top"] = {"dtype": "video", "shape": [480, 640, 3]}
    info = {"codebase_version": version, "fps": fps, "features": features}
    (root / "meta/info.json").write_text(json.dumps(info | {"total_frames": sum(map(len, tables))}))
    return root


def lift(steps, seed=0):
    """The arrays of one demonstration, as robosuite's Lift names them."""
    hand, cube = (
        waves(steps, 3, seed) / 20 + [0, 0, 0.6],
        waves(steps, 3, seed + 50) / 30 + [0, 0, 0.6],
    )
    half = waves(steps, 1, seed)[:, 0] / 4
    turn = np.column_stack([0 * half, 0 * half, np.sin(half), np.cos(half)])
    jaw = np.where(np.arange(steps) < steps // 2, 0.04, 0.02)
    moves = np.gradient(np.column_stack([hand, 0 * half, 0 * half, 2 * half]), axis=0) * 20
    return {
        "actions": np.column_stack([moves, np.sign(0.03 - jaw)]),
        "obs/robot0_eef_pos": hand,
        "obs/robot0_eef_quat": turn,
        "obs/robot0_eef_vel_lin": moves[:, :3],
        "obs/robot0_gripper_qpos": np.column_stack([jaw, -jaw]),
        "obs/robot0_joint_pos": waves(steps, 7, seed),
        "obs/robot0_joint_pos_cos": np.cos(waves(steps, 7, seed)),
        "obs/object": np.hstack([cube, turn, cube - hand, turn]),
        "obs/agentview_image": np.zeros((steps, 2, 2, 3), np.uint8),
    }


def write_robomimic(path, demos, controller="OSC_POSE", **options):
    import h5py

    with h5py.File(path, "w") as file:
        for number, arrays in enumerate(demos):
            for key, values in arrays.items():
                file.create_dataset(f"data/demo_{number}/{key}", data=values, **options)
        settings = {"control_freq": 20, "controller_configs": {"type": controller}}
        file["data"].attrs["env_args"] = json.dumps({"env_name": "Lift", "env_kwargs": settings})
    return path


def write_zarr_3(root, arrays, rows=8, is_sharded=False):
    import tensorstore

    for key, values in arrays.items():
        codecs = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "zstd"}]
        if is_sharded:
            inner = {"chunk_shape": [rows // 2, *values.shape[1:]], "codecs": codecs}
            codecs = [{"name": "sharding_indexed", "configuration": inner}]
        grid = {"name": "regular", "configuration": {"chunk_shape": [rows, *values.shape[1:]]}}
        folder = root / ("meta" if key == "episode_ends" else "data") / key
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(folder)}}
        spec["metadata"] = {"codecs": codecs, "chunk_grid": grid}
        array = tensorstore.open(spec, create=True, dtype=values.dtype, shape=values.shape)
        array.result().write(values).result()
    return root
