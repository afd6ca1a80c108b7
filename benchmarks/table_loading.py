"""How the CPU time of reading tables, writing a task and exporting grows with the data."""

import resource
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from phaseformer_core import load_demonstrations, save_lerobot
from phaseformer_core.datasets.search import find_datasets
from phaseformer_core.datasets.task_writing.proposal import propose_task

sys.path.append(str(Path(__file__).parents[1] / "test/datasets"))
from tabular import task_of, waves, write_csv, write_lerobot, write_robomimic, write_zarr_3

STEPS, RATE, EPISODES = 400, 20, (40, 400)
JOINTS = [f"joint{number}" for number in range(6)]
TASK = task_of({"arm": {"kind": "vector", "joints": JOINTS}}, {"arm": ("position", 6)}, RATE)


def jobs(folder: Path, episodes: int) -> dict[str, Callable[[], object]]:
    paths = [waves(STEPS + 1, 6, seed) for seed in range(episodes)]
    states, actions = np.vstack([p[:-1] for p in paths]), np.vstack([p[1:] for p in paths])
    columns = {"t": np.arange(len(states)) / RATE, "episode": np.arange(len(states)) // STEPS}
    columns |= dict(zip(JOINTS, states.T, strict=True))
    columns |= {f"{joint}_cmd": values for joint, values in zip(JOINTS, actions.T, strict=True)}
    jitter = np.random.default_rng(0).uniform(0, 0.5 / RATE, len(states))
    features = [{"observation.state": path[:-1], "action": path[1:]} for path in paths]
    demos = [{"obs/joints": path[:-1], "actions": path[1:]} for path in paths]
    ends = STEPS * np.arange(1, episodes + 1)
    names = dict.fromkeys(features[0], JOINTS)
    files = {
        "CSV": write_csv(folder / "a.csv", columns),
        "CSV, uneven stamps": write_csv(folder / "b.csv", columns | {"t": columns["t"] + jitter}),
        "LeRobot v2.1": write_lerobot(folder / "v2", features, names, "v2.1", RATE),
        "LeRobot v3.0": write_lerobot(folder / "v3", features, names, "v3.0", RATE),
        "robomimic": write_robomimic(folder / "a.hdf5", demos),
        "zarr 3": write_zarr_3(
            folder / "a.zarr", {"state": states, "action": actions, "episode_ends": ends}, 1000
        ),
    }
    loaded, exports = load_demonstrations(folder / "v3", TASK), count()
    reads = {name: lambda p=path: load_demonstrations(p, TASK) for name, path in files.items()}
    return reads | {
        "`--write-task`, v3.0": lambda: propose_task(find_datasets(folder / "v3"), "arm", {}, {}),
        "`export`, writing": lambda: save_lerobot(loaded, folder / f"out{next(exports)}", TASK),
    }


def cpu_seconds(job: Callable[[], object]) -> float:
    """With those of the processes that it starts."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = used()
    job()
    return used() - began


def main() -> None:
    small, large = (f"{episodes * STEPS:,} steps" for episodes in EPISODES)
    print(f"| CPU seconds | {small} | {large} | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        sizes = [jobs(Path(folder, str(episodes)), episodes) for episodes in EPISODES]
        for name in sizes[0]:
            few, many = np.min([[cpu_seconds(size[name]) for size in sizes] for _ in range(3)], 0)
            print(f"| {name} | {few:.3f} | {many:.2f} | {many / few:.1f} |", flush=True)


if __name__ == "__main__":
    main()
