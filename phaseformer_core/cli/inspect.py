"""Say what demonstrations hold and whether they will train well."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .evaluate import FORMATS
from .options import add_json, add_routes, add_topics, report

if TYPE_CHECKING:
    from ..datasets.demonstrations import Demonstrations
    from ..task import Task


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("demos", nargs="*", type=Path, help="recordings, bags, npz files, zarrs or folders of them")
    add("--task", help="a shipped task's name, or a task file (default: told from the data)")
    add_routes(parser)
    add_topics(parser)
    add_include_task(parser)
    add_no_scans(parser)
    add("-o", "--output", type=Path, metavar="PICTURE", help="default: NAME-demos.png, here")
    add_json(parser)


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
    from ..datasets.loading import read_datasets
    from ..datasets.search import find_datasets
    from ..plotting.demonstrations import save_spread
    from ..routes.diagnosis import describe, diagnose
    from ..routes.summary import find_routes

    paths = [*arguments.demos, *(Path(paths[0]) for paths in arguments.routes.values())]
    if not paths:
        raise InputError("no demonstrations were named; give a path, or --route NAME=PATH")
    picture = arguments.output or Path(f"{paths[0].resolve().stem}-demos.png")
    if picture.suffix.lower() not in FORMATS:
        raise InputError(f"{picture}: --output must end in one of {', '.join(FORMATS)}")
    datasets = find_datasets(arguments.demos, routes=arguments.routes)
    demos, task = read_datasets(
        datasets, arguments.task, arguments.topics, arguments.include_task, arguments.scans
    )
    demos = registered(task, demos)
    routes = find_routes(demos, task)
    facts = diagnose(demos, task, routes)
    # The report comes first, so that a folder that cannot be written does not lose it.
    report(arguments, {**facts, "picture": str(picture)}, describe(facts))
    save_spread(picture, demos, task, routes)
    if not arguments.json:
        print("Drew", picture)
