"""Imports go one way."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = "phaseformer_core."
ROS = ("rclpy", "launch", "launch_ros", "geometry_msgs", "nav_msgs", "std_msgs", "phaseformer_ros")


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "exempt", "forbidden"),
    [
        ("phaseformer_core", "cli", ROS),
        ("phaseformer_core", "learning", ("torch",)),
        ("phaseformer_core/runtime", "", tuple(CORE + p for p in ("sims", "learning", "demos"))),
        ("phaseformer_core/sims", "", (CORE + "runtime", CORE + "learning")),
        ("phaseformer_ros", "", (CORE + "learning", "torch")),
    ],
)
def test_directions(folder, exempt, forbidden):
    paths = [p for p in (ROOT / folder).rglob("*.py") if exempt not in p.relative_to(ROOT).parts]
    prefixes = tuple(name + "." for name in forbidden)
    wrong = [(p.name, i) for p in paths for i in imports_of(p) if (i + ".").startswith(prefixes)]
    assert paths and not wrong
