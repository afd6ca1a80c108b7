"""`phaseformer export`."""

import argparse
import sys
from pathlib import Path

from .inspect import add_demonstrations, first_path, read_demonstrations
from .options import add_json, report

WROTE = "Wrote {folder}: {episodes:,} episodes, {steps:,} steps at {rate:g} Hz, as LeRobot v3.0."


def configure(parser: argparse.ArgumentParser) -> None:
    add_demonstrations(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FOLDER",
        help="a new one (default: NAME-lerobot, here)",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..datasets.lerobot_export import check_free, save_lerobot

    name = first_path(arguments).stem
    folder = (arguments.output or Path(f"{name}-lerobot")).expanduser()
    check_free(folder)
    demos, task = read_demonstrations(arguments)
    for note in demos.notes:
        print(note, file=sys.stderr)
    tasks = save_lerobot(demos, folder, task)
    facts = {"folder": str(folder), "episodes": len(demos), "steps": len(demos.states)}
    facts |= {"rate": demos.rate, "tasks": tasks}
    report(arguments, facts, WROTE.format(**facts))
