"""Wall time of each command and API call, at its usual size and at ten times that.

python benchmarks/interfaces.py        prints the table of docs/results.md
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from phaseformer_core import Controller, load_demonstrations
from phaseformer_core.learning.score import action_scores
from phaseformer_core.task import load_task

TASK = "nav_dual_path"
COMMANDS = {
    "--help": None,
    f"generate {TASK} -o {{n}}.npz --episodes {{n}}": 1000,
    "inspect {n}.npz": 1000,
    f"train {TASK} --demos {{n}}.npz -o mine.safetensors": 1000,
    f"evaluate {TASK} --episodes {{n}}": 1024,
    "evaluate pusht --episodes {n}": 200,
    f"demo {TASK} --episodes {{n}}": 10,
    "benchmark pusht": None,
}


def seconds(call, *arguments, **options):
    """The better of two, so that kernels are cached."""
    times = []
    for _ in range(2):
        began = time.perf_counter()
        call(*arguments, **options)
        times.append(time.perf_counter() - began)
    return min(times)


def row(label, usual, measure):
    sizes = [usual, 10 * usual] if usual else [None]
    cells = [f"{measure(size):.3g}" for size in sizes] + [""]
    print(f"| `{label}` | {usual or ''} | {cells[0]} | {cells[1]} |", flush=True)


def main(folder):
    def command(template, size):
        words = [sys.executable, "-m", "phaseformer_core", *template.format(n=size).split()]
        return seconds(subprocess.run, words, cwd=folder, capture_output=True, check=True)

    def score(size):
        demos = load_demonstrations(folder / f"{size}.npz", TASK)
        return seconds(action_scores, load_task(TASK), demos, np.ones(3), 0.2, 1024)

    print("| | Episodes | Seconds | With ten times as many |\n|---|---|---|---|")
    for template, usual in COMMANDS.items():
        label = template.split(" -")[0].replace(" {n}.npz", "")
        row(label, usual, lambda size, template=template: command(template, size))
    row("Controller.load", None, lambda _: seconds(Controller.load, "pusht"))
    row("load_demonstrations", 1000, lambda n: seconds(load_demonstrations, folder / f"{n}.npz"))
    row("action_scores", 1000, score)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
