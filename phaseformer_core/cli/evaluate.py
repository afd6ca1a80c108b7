"""Run a policy in its simulator and report the results."""

import argparse
from pathlib import Path

from ..errors import InputError
from .options import add_json, add_seed, integer, report

FORMATS = (".png", ".jpg", ".pdf", ".svg")
DISTURBANCES = {
    "delay": ("S", "seconds from a command to the wheels"),
    "noise": ("M", "σ of the observed pose, in m and in rad"),
    "acceleration": ("A", "limit in m/s²"),
    "loss": ("P", "share of observations, and of commands, that is lost"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", help="a shipped policy's name, or a policy file")
    add("--episodes", type=integer(1, 100_000), default=200, help="how many (default 200)")
    add_seed(parser, "of the first episode; each next one adds 1", default=100_000)
    add("-o", "--output", type=Path, metavar="PICTURE", help="default: the policy's name, as .png")
    add("--route", metavar="NAME", help="take this route (default: that of the nearest start)")
    add("--published", action="store_true", help="end episodes as the paper does, with no guards")
    add("--gym", action="store_true", help="simulate Push-T with the gym-pusht package")
    add("--max-speed", type=float, metavar="M", help="slow the policy to this many m/s")
    add_json(parser)
    group = parser.add_argument_group("disturbances, for navigation")
    for name, (metavar, meaning) in DISTURBANCES.items():
        group.add_argument(f"--{name}", type=float, metavar=metavar, help=meaning)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..evaluation.episodes import evaluate
    from ..evaluation.metrics import summarise
    from ..evaluation.summary_text import describe, percent
    from ..plotting import episodes as figures
    from ..runtime.controller import Controller
    from ..runtime.policy_file import Policy
    from ..sims import SIMULATORS
    from ..sims.base import disturbed, make_simulator

    name = Path(arguments.policy).stem
    picture = arguments.output or Path(f"{name}.png")
    if picture.suffix.lower() not in FORMATS:
        raise InputError(f"{picture}: --output must end in one of {', '.join(FORMATS)}")
    policy = Policy.load(arguments.policy)
    changes = {key: value for key in DISTURBANCES if (value := getattr(arguments, key)) is not None}
    task = disturbed(policy.description.task, **changes) if changes else policy.description.task
    simulator = make_simulator(task).in_gymnasium() if arguments.gym else make_simulator(task)
    rules = simulator.published
    # Ending at the first success measures something else than stopping there, so give both.
    both = not arguments.published and rules and rules.ends_on_success
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    runs, summaries, texts = [], [], []
    for published in (False, True) if both else (arguments.published,):
        controller = Controller(
            policy,
            arguments.max_speed,
            until="time" if published else "goal",
            guards=not published,
            footprint=simulator.footprint,
        )
        protocol = "published" if published else "default"
        shown = tqdm(seeds, f"{protocol} protocol", disable=None, leave=False)
        runs.append(evaluate(controller, simulator, shown, published, arguments.route))
        summaries.append({"protocol": protocol} | summarise(runs[-1], task))
        texts.append(describe(summaries[-1], rules if published else None))

    is_animated = figures.is_best_animated(task, runs[0][0])
    pictures = [picture, picture.with_suffix(".gif")] if is_animated else [picture]
    given = {k: v for k in (*DISTURBANCES, "max_speed") if (v := getattr(arguments, k)) is not None}
    kind = (simulator.task.simulator or {})["kind"]
    where = "the built-in simulator" if kind in SIMULATORS else kind
    facts = {"policy": arguments.policy, "task": task.name, "gym": arguments.gym, "seed": seeds[0]}
    facts |= {} if arguments.route is None else {"route": arguments.route}
    facts |= given | summaries[0] | {"pictures": list(map(str, pictures))}
    facts |= {"published": summaries[1]} if both else {}
    heading = f"{arguments.policy} in {where}, seeds {seeds[0]} to {seeds[-1]}"
    heading += "".join(f", {key.replace('_', ' ')} {value:g}" for key, value in given.items())
    heading += "" if arguments.route is None else f", route {arguments.route}"
    # The results come first, so that a folder that cannot be written does not lose them.
    report(arguments, facts, "\n".join([heading, *texts]))
    title = f"{name}: {percent(facts['success_rate'])} success, {facts['protocol']} protocol"
    figures.save_picture(picture, task, runs[0], title)
    if pictures[1:]:
        figures.save_animation(pictures[1], task, runs[0])
    if not arguments.json:
        print("Drew", " and ".join(facts["pictures"]))
