"""`phaseformer benchmark`."""

import argparse

from .options import add_json, integer, report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help="a shipped policy's name, or a policy file")
    parser.add_argument(
        "--seconds", type=integer(1, 600), default=1, help="for each runtime (default 1)"
    )
    parser.add_argument(
        "--compile", action="store_true", help="add torch.compile, which needs a C++ compiler"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..runtime.controller import Controller

    controller = Controller.load(arguments.policy)

    from ..experiments.speed.comparison import compare, describe

    comparison = compare(controller, arguments.seconds, arguments.compile)
    report(arguments, comparison, describe(comparison))
