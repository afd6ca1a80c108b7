"""Write demonstrations by the expert of a task's simulator."""

import argparse
from pathlib import Path

from ..errors import InputError
from .options import add_json, add_seed, integer, report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="a shipped task's name, or a task file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DEMOS.npz")
    parser.add_argument(
        "--episodes", type=integer(1, 100_000), help="how many (default 1024, or a `driver`'s)"
    )
    add_seed(parser, "of the starts, waypoints and goals")
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..backups import describe_backup, write_with_backup
    from ..datasets.npz import save_npz
    from ..sims.base import make_simulator
    from ..task import load_task

    task, output = load_task(arguments.task), arguments.output
    if output.suffix != ".npz":
        raise InputError(f"{output}: --output must end in .npz")
    simulator = make_simulator(task)
    episodes = arguments.episodes or simulator.usual_episodes
    with tqdm(total=episodes, desc="planning", disable=None, leave=False) as bar:
        demos = simulator.demonstrate(episodes, arguments.seed, bar.update)
    backup = write_with_backup(output, lambda file: save_npz(demos, file, task))
    facts = {
        "task": task.name,
        "episodes": len(demos),
        "steps": len(demos.states),
        "seed": arguments.seed,
        "output": str(output),
        "replaced": backup and str(backup),
    }
    text = f"Planned {len(demos):,} demonstrations of {task.name} into {output}"
    report(arguments, facts, text + describe_backup(backup))
