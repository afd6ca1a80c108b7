"""`phaseformer inspect --write-task`."""

import argparse
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..units import UNITS
from .options import report

if TYPE_CHECKING:
    from ..datasets.task_writing.proposal import Proposal


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a task from the data").add_argument
    add(
        "--write-task",
        type=Path,
        metavar="FILE",
        help="in place of the report, write a task file from the topics or columns",
    )
    add("--rate", type=rate, metavar="HZ", help="the task's; needed if the rows have no time")
    add("--overwrite", action="store_true", help="replace FILE, and keep the old one in .replaced/")


def rate(text: str) -> float:
    if not 0.1 <= float(text) <= 10_000:
        raise argparse.ArgumentTypeError("must be from 0.1 to 10,000")
    return float(text)


def is_asked(arguments: argparse.Namespace) -> bool:
    """Refuses the options that would be ignored."""
    is_writing = arguments.write_task is not None
    for name in ("task", "output") if is_writing else ("rate", "overwrite"):
        if getattr(arguments, name):
            word = "with" if is_writing else "without"
            raise InputError(f"--{name} has no use {word} --write-task; leave it out")
    return is_writing


def run(arguments: argparse.Namespace) -> None:
    from ..backups import describe_backup, write_with_backup
    from ..datasets.task_writing.task_text import task_text

    path = arguments.write_task.expanduser()
    if path.is_dir() or (path.exists() and path.suffix not in (".yaml", ".yml")):
        raise InputError(f"{path}: exists, and is no .yaml file; give --write-task another name")
    if path.exists() and not arguments.overwrite:
        raise InputError(f"{path}: exists; give --write-task another name, or add --overwrite")
    proposal = _propose(arguments, path.stem)
    text, task = task_text(proposal), proposal.task
    backup = write_with_backup(path, lambda new: new.write_text(text, encoding="utf-8"))
    for note in proposal.demos.notes:
        print(note, file=sys.stderr)
    actions = {part.name: part.kind.name for part in task.parts}
    facts = {
        "task": str(path),
        "replaced": backup and str(backup),
        "rate": task.rate,
        "episodes": len(proposal.demos),
        "entities": {name: entity.kind for name, entity in task.entities.items()},
        "actions": actions,
        "left_out": proposal.left_out,
        "train": (command := _train_command(arguments, path)),
    }
    lines = [f"Wrote {path}, from {proposal.episodes} at {task.rate:g} Hz:"]
    for name, entity in task.entities.items():
        what = f"{entity.size} joint{'s' * (entity.size > 1)}" if entity.joints else entity.kind
        lines.append(f"  {name}: {what}, {actions.get(name, 'only observed')}")
    lines += [f"Read it through, and then: {command}{describe_backup(backup)}"]
    report(arguments, facts, "\n".join(lines))


def _propose(arguments: argparse.Namespace, name: str) -> "Proposal":
    """On a terminal, a unit or a rate that the data does not tell is asked for."""
    from ..datasets.search import find_datasets
    from ..datasets.tables.units import Untold
    from ..datasets.task_writing.proposal import propose_task

    datasets = find_datasets(arguments.demos, routes=arguments.routes)
    units, hertz = dict(arguments.units), arguments.rate
    while True:
        try:
            return propose_task(
                datasets, name, arguments.topics, units, hertz, arguments.include_task
            )
        except Untold as error:
            if not (sys.stdin and sys.stdin.isatty()):
                raise
            choices = UNITS.get(error.quantity, ())
            asked = f"Which of {', '.join(choices)}?" if choices else "How many rows a second?"
            print(f"{error.question}. {asked} ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline().strip().lower()):
                raise
            if answer in choices:
                units[error.quantity] = answer
            elif not choices:
                with suppress(ValueError, argparse.ArgumentTypeError):
                    hertz = rate(answer.replace(",", "."))


def _train_command(arguments: argparse.Namespace, path: Path) -> str:
    """With the choices that a task file cannot hold."""
    from ..datasets.tables.matching import ROW_ROLES

    words = ["phaseformer", "train", str(path) if path.suffix else str(path.resolve())]
    words += ["--demos", *map(str, arguments.demos)] if arguments.demos else []
    words += [f"--route={name}={p}" for name, paths in arguments.routes.items() for p in paths]
    kept = (*ROW_ROLES, "scan")
    words += [f"--topic={role}={to}" for role, to in arguments.topics.items() if role in kept]
    words += [f"--include-task={name}" for name in arguments.include_task]
    words += ["--no-scans"] * (not arguments.scans)
    return shlex.join([*words, "-o", str(path.with_suffix(".safetensors"))])
