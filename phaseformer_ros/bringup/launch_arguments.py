"""Refuses the arguments that `ros2 launch` would ignore. It needs no ROS."""

from collections.abc import Collection
from difflib import get_close_matches

from phaseformer_core.errors import InputError

#: Read by launch and launch_ros themselves, which do not declare them.
BUILT_IN = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "ros_namespace",
    "sigkill_timeout",
    "sigterm_timeout",
)


def refuse_unknown(names: Collection[str], known: Collection[str]) -> None:
    """For a launch file that is run directly, so that every name was meant for it."""
    for name in names:
        if name not in known and name not in BUILT_IN:
            raise _unknown(name, _closest(name, known, 0.6), known)


def refuse_misspelt(names: Collection[str], unset: Collection[str]) -> None:
    """For an included launch file, which also sees the arguments of the files around it.

    A name is refused only if it all but spells an argument that has been left `unset`.
    """
    for name in names:
        meant = _closest(name, unset, 0.9)
        if meant and not name.startswith(meant):  # `robot2` is a name of its own
            raise _unknown(name, meant, unset)


def _closest(name: str, known: Collection[str], cutoff: float) -> str:
    return next(iter(get_close_matches(name.lower().replace("-", "_"), known, 1, cutoff)), "")


def _unknown(name: str, meant: str, known: Collection[str]) -> InputError:
    fix = f"did you mean `{meant}`?" if meant else f"choose from {', '.join(known)}"
    return InputError(f"unknown launch argument `{name}`; {fix}")
