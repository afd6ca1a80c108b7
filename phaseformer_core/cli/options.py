"""Options and output that several commands share."""

import argparse
import json
from collections.abc import Callable, Mapping


def integer(low: int, high: int) -> Callable[[str], int]:
    """An argument type for whole numbers from `low` to `high`."""

    def whole_number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:,} to {high:,}")
        return int(text)

    return whole_number


def add_seed(parser: argparse.ArgumentParser, meaning: str, default: int = 0) -> None:
    parser.add_argument(
        "--seed", type=integer(0, 2**31), default=default, help=f"{meaning} (default {default})"
    )


class _ChooseTopic(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        text: object,
        option: str | None = None,
    ) -> None:
        name, _, topic = str(text).partition("=")
        if not (name and topic):
            parser.error(
                "--topic takes NAME=TOPIC, where NAME is an entity, `action` or `action.ENTITY`"
            )
        namespace.topics = namespace.topics | {name: topic}


def add_topics(parser: argparse.ArgumentParser) -> None:
    """`arguments.topics` maps an entity's name, or a part's `role`, to a bag's topic."""
    parser.add_argument(
        "--topic",
        action=_ChooseTopic,
        dest="topics",
        default={},
        metavar="NAME=TOPIC",
        help="read an entity, `action`, or one of several actions as `action.ENTITY`, from this "
        "topic of a bag (may be repeated)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def report(arguments: argparse.Namespace, facts: Mapping[str, object], text: str) -> None:
    """Print a command's result. Progress belongs on standard error."""
    print(json.dumps(facts, indent=2) if arguments.json else text)
