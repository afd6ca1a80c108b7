"""sim_node, with nav_dual_path as its default task."""

from . import sim_node
from .process import run


class Parameters(sim_node.Parameters, frozen=True):
    task: str = "nav_dual_path"


def main() -> int:
    return run(lambda: sim_node.SimNode(Parameters))
