"""`phaseformer train`."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .inspect import add_include_task, add_no_scans, registered
from .options import add_json, add_routes, add_seed, add_topics, add_units, integer, report

if TYPE_CHECKING:
    from ..datasets.demonstrations import Demonstrations
    from ..runtime.policy_file import Policy
    from ..task import Task

SUFFIX = ".safetensors"
SAVED = "Saved {policy}: {steps:,} steps on {episodes:,} episodes in {seconds} s."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="a shipped task's name, or a task file")
    parser.add_argument(
        "--demos",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="files or folders of any known format (default: the task's published or planned ones)",
    )
    parser.add_argument("--recipe", default="default", help="a shipped recipe's name, or a file")
    parser.add_argument("--steps", type=integer(1, 10**8), help="in place of the recipe's")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="POLICY")
    add_seed(parser, "of the weights and the batches")
    add_routes(parser)
    add_topics(parser)
    add_units(parser)
    add_include_task(parser)
    add_no_scans(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..backups import describe_backup, write_with_backup
    from ..files import cache_folder
    from ..recipe import exact_steps, load_recipe
    from ..task import load_task

    began = time.monotonic()
    task, output = load_task(arguments.task), arguments.output.expanduser()
    changes = exact_steps(arguments.steps) if arguments.steps else None
    recipe = load_recipe(arguments.recipe, task, changes)
    _check_output(output)
    demos = registered(task, _demonstrations(task, arguments))
    for note in demos.notes:
        print(note, file=sys.stderr)

    from ..learning.training import train

    checkpoints = cache_folder() / "checkpoints"
    policy = train(task, demos, recipe, arguments.seed, arguments.device, checkpoints)
    for note in policy.description.notes:
        print(note, file=sys.stderr)
    backup = write_with_backup(output, policy.save)
    facts: dict[str, Any] = {
        "policy": str(output),
        "replaced": backup and str(backup),
        "episodes": len(demos),
        "steps": policy.description.recipe["training"]["steps"],
        "seconds": round(time.monotonic() - began, 1),
    }
    text = SAVED.format(**facts) + describe_backup(backup)
    if task.simulator is None:
        facts["check"] = _check(policy, demos, arguments)
        text += "\n{summary}\nDrew {picture}".format(**facts["check"])
    report(arguments, facts, text)


def _check(
    policy: "Policy", demos: "Demonstrations", arguments: argparse.Namespace
) -> dict[str, Any]:
    from ..evaluation.held_out import check
    from ..learning.training import train
    from ..plotting.held_out import save_check
    from ..recipe import exact_steps, load_recipe

    task = policy.description.task

    def train_again(kept: "Demonstrations", steps: int) -> "Policy":
        recipe = load_recipe(arguments.recipe, task, exact_steps(steps))
        return train(task, kept, recipe, arguments.seed, arguments.device)

    result = check(policy, demos, train_again)
    picture = arguments.output.expanduser().with_suffix(".check.png")
    save_check(picture, task, result)
    return result.facts | {"picture": str(picture)}


def _check_output(path: Path) -> None:
    """Find out before the training, not after, and never replace something that is no policy."""
    import tempfile

    if path.exists() and (path.is_dir() or path.suffix != SUFFIX):
        raise InputError(f"{path}: exists, and is not a {SUFFIX} file; give -o another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def _demonstrations(task: "Task", arguments: argparse.Namespace) -> "Demonstrations":
    from ..datasets.loading import load_demonstrations, with_units
    from ..sims.base import make_simulator

    simulator = make_simulator(task) if task.simulator else None
    if simulator:  # the policy will store its settings, so a mistake must show before the training
        simulator.reset(0)
        simulator.step(None)
    if arguments.demos or arguments.routes:
        paths, topics, included = arguments.demos or (), arguments.topics, arguments.include_task
        task = with_units(task, arguments.units)
        return load_demonstrations(
            paths, task, topics, included, routes=arguments.routes, scans=arguments.scans
        )
    if task.download:
        from ..datasets.download import fetch

        return load_demonstrations(fetch(task), task, scans=arguments.scans)
    if simulator and simulator.has_expert:
        demos = simulator.demonstrate()
        return demos if arguments.scans else replace(demos, scans=())
    raise InputError(f"task {task.name} has no demonstrations of its own; give --demos PATH")
