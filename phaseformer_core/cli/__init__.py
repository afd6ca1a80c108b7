"""The `phaseformer` command.

Each command is a module here with `configure(parser)` and `run(arguments)`. It imports what it
needs inside `run`, so that `--help` is instant.
"""

import argparse
import difflib
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ..errors import InputError

COMMANDS = {
    "demo": "run a simulator and a policy as ROS 2 nodes",
    "generate": "plan navigation demonstrations",
    "record": "record teleoperated demonstrations into a bag",
    "inspect": "say what demonstrations hold and whether they will train well",
    "export": "write demonstrations as a LeRobot data set",
    "train": "train a policy",
    "evaluate": "run a policy in its simulator and report the results",
    "benchmark": "time the control step beside other runtimes",
    "study": "train and evaluate many policies, and tabulate the results",
    "doctor": "check a live robot without moving it",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _suggestion(word: str, command: argparse.ArgumentParser) -> str:
    """For a mistyped option, or one in the `name:=value` form of a launch file."""
    name = re.split(":?=", word)[0].lstrip("-").replace("_", "-")
    options = re.findall(r"--([\w-]+)", command.format_help())
    close = difflib.get_close_matches(name, options, 1, 0.7)
    return f"; did you mean `--{close[0]}`?" if close else ""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="phaseformer", description="Teach a robot by driving it.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:
        command = commands.choices.get(words[0], parser)
        command.error(f"unknown argument `{unknown[0]}`{_suggestion(unknown[0], command)}")
    try:
        return arguments.run(arguments) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except (InputError, OSError) as error:
        problem = str(error)
    except ModuleNotFoundError as error:
        is_ros = str(error.name).split(".")[0].endswith(("rclpy", "_msgs", "_srvs"))
        fix = "source ROS 2, or install .[ros-wheels]" if is_ros else "install .[all] with pip"
        problem = f"this command needs {error.name}: {fix}"
    except KeyboardInterrupt:
        return 130
    print("phaseformer:", " ".join(problem.splitlines()), file=sys.stderr)
    return 2
