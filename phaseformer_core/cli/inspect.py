"""Say what demonstrations hold and whether they will train well."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import write_task
from .evaluate import FORMATS
from .options import add_json, add_routes, add_topics, add_units, report

if TYPE_CHECKING:
    from ..datasets.demonstrations import Demonstrations
    from ..task import Task


def configure(parser: argparse.ArgumentParser) -> None:
    add_demonstrations(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="PICTURE", help="default: NAME-demos.png, here")
    add_json(parser)
    write_task.configure(parser)


def add_demonstrations(parser: argparse.ArgumentParser) -> None:
    """What `read_demonstrations` takes."""
    add = parser.add_argument
    add(
        "demos",
        nargs="*",
        type=Path,
        help="recordings, bags, LeRobot data sets, CSV, HDF5, npz or zarr, or folders of them",
    )
    add("--task", help="a shipped task's name, or a task file (default: told from the data)")
    add_routes(parser)
    add_topics(parser)
    add_units(parser)
    add_include_task(parser)
    add_no_scans(parser)


def first_path(arguments: argparse.Namespace) -> Path:
    """Of the demonstrations. What is made of them is named after it."""
    paths = [*arguments.demos, *(Path(paths[0]) for paths in arguments.routes.values())]
    if not paths:
        raise InputError("no demonstrations were named; give a path, or --route NAME=PATH")
    return paths[0].resolve()


def read_demonstrations(arguments: argparse.Namespace) -> tuple["Demonstrations", "Task"]:
    from ..datasets.loading import read_datasets
    from ..datasets.search import find_datasets

    datasets = find_datasets(arguments.demos, routes=arguments.routes)
    choices = arguments.topics, arguments.include_task, arguments.scans, arguments.units
    return read_datasets(datasets, arguments.task, *choices)


def add_include_task(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include-task",
        action="append",
        default=[],
        metavar="NAME",
        help="also use the data that was made for this other task (may be repeated)",
    )


def add_no_scans(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-scans",
        dest="scans",
        action="store_false",
        help="ignore laser scans, and go by the wheels alone",
    )


def registered(task: "Task", demos: "Demonstrations") -> "Demonstrations":
    """In one frame, if they have scans."""
    if not demos.scans:
        return demos
    from ..localisation.registration import register

    return register(task, demos)


def run(arguments: argparse.Namespace) -> None:
    picture = arguments.output or Path(f"{first_path(arguments).stem}-demos.png")
    if write_task.is_asked(arguments):
        write_task.run(arguments)
        return
    from ..plotting.demonstrations import save_spread
    from ..routes.diagnosis import describe, diagnose
    from ..routes.summary import find_routes

    if picture.suffix.lower() not in FORMATS:
        raise InputError(f"{picture}: --output must end in one of {', '.join(FORMATS)}")
    demos, task = read_demonstrations(arguments)
    demos = registered(task, demos).without_flips(task)
    routes = find_routes(demos, task)
    facts = diagnose(demos, task, routes)
    # The report comes first, so that a folder that cannot be written does not lose it.
    report(arguments, {**facts, "picture": str(picture)}, describe(facts))
    save_spread(picture, demos, task, routes)
    if not arguments.json:
        print("Drew", picture)
