"""Options and output that several commands share."""

import argparse
import json
from collections.abc import Callable, Mapping

from ..units import UNITS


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


class _Pair(argparse.Action):
    """Collects NAME=VALUE in a dict. `const` is what to say of any other text."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        text: object,
        option: str | None = None,
    ) -> None:
        name, _, value = str(text).partition("=")
        if not self.accepts(name, value):
            parser.error(f"{option} takes {self.metavar}, {self.const}")
        given = getattr(namespace, self.dest)
        setattr(namespace, self.dest, given | {name: self.joined(given.get(name, []), value)})

    def accepts(self, name: str, value: str) -> bool:
        return bool(name and value)

    def joined(self, earlier: list[str], value: str) -> str | list[str]:
        return value


class _Unit(_Pair):
    def accepts(self, name: str, value: str) -> bool:
        return value in UNITS.get(name, ())


class _Pairs(_Pair):
    """Keeps every value of a name that is repeated."""

    def joined(self, earlier: list[str], value: str) -> list[str]:
        return [*earlier, value]


def add_topics(parser: argparse.ArgumentParser) -> None:
    """`arguments.topics` maps an entity's name, or a part's `role`, to a bag's topic."""
    parser.add_argument(
        "--topic",
        action=_Pair,
        const="where NAME is an entity, `action`, `action.ENTITY` or `scan`",
        dest="topics",
        default={},
        metavar="NAME=TOPIC",
        help="read an entity, `action`, one of several actions as `action.ENTITY`, or `scan` from "
        "this topic of a bag, or from the columns of a table that begin so; `time`, `episode` and "
        "`route` name a CSV file's column (may be repeated)",
    )


def add_units(parser: argparse.ArgumentParser) -> None:
    """`arguments.units` maps `length`, `angle` or `time` to its unit in a table."""
    parser.add_argument(
        "--unit",
        action=_Unit,
        const="one of " + ", ".join(f"{name}={'|'.join(each)}" for name, each in UNITS.items()),
        dest="units",
        default={},
        metavar="QUANTITY=UNIT",
        help="of a table's columns that name none, such as length=mm, angle=deg or time=ms "
        "(may be repeated)",
    )


def add_routes(parser: argparse.ArgumentParser) -> None:
    """`arguments.routes` maps a route's name to the paths of its demonstrations."""
    parser.add_argument(
        "--route",
        action=_Pairs,
        const="such as dock=demos/dock",
        dest="routes",
        default={},
        metavar="NAME=PATH",
        help="read these demonstrations as the route of this name (may be repeated)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def report(arguments: argparse.Namespace, facts: Mapping[str, object], text: str) -> None:
    """Print a command's result. Progress belongs on standard error."""
    print(json.dumps(facts, indent=2) if arguments.json else text)
