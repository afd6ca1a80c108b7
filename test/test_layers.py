"""Imports go one way, and only the tables know the kinds."""

import ast
import graphlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = "phaseformer_core."
ROS = ("rclpy", "launch", "launch_ros", "geometry_msgs", "nav_msgs", "std_msgs", "phaseformer_ros")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("phaseformer_*/**/*.py")
}


def imports_of(path):
    """Also those inside functions, those for type checking, and modules named in a string."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield whole if (whole := f"{module}.{alias.name}") in MODULES else module
        elif isinstance(node, ast.Constant) and "." in str(node.value) and node.value in MODULES:
            yield node.value


def core(*names):
    return tuple(CORE + name for name in names)


@pytest.mark.parametrize(
    ("folder", "exempt", "forbidden"),
    [
        ("phaseformer_core", {"cli"}, ROS),
        ("phaseformer_core", {"learning", "experiments"}, ("torch",)),
        ("phaseformer_core", {"cli", "experiments"}, core("experiments")),
        ("phaseformer_core/runtime", set(), core("sims", "learning", "datasets")),
        ("phaseformer_core/sims", set(), core("runtime", "learning")),
        ("phaseformer_ros", set(), (*core("learning"), "torch")),
    ],
)
def test_directions(folder, exempt, forbidden):
    paths = [
        p for p in (ROOT / folder).rglob("*.py") if not exempt & set(p.relative_to(ROOT).parts)
    ]
    prefixes = tuple(name + "." for name in forbidden)
    wrong = [(p.name, i) for p in paths for i in imports_of(p) if (i + ".").startswith(prefixes)]
    assert paths and not wrong


def test_there_is_no_import_circle():
    graph = {name: set(imports_of(path)) & set(MODULES) - {name} for name, path in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_code_asks_for_a_kind_by_name():
    asks = re.compile(
        r'(==|!=| in) \(?"(pose|point|vector|twist|position|velocity)"|task\.action\b'
    )
    assert not [name for name, path in MODULES.items() if asks.search(path.read_text())]
