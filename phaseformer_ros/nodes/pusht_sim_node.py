"""sim_node, with pusht as its default task."""

from . import sim_node
from .process import run


class Parameters(sim_node.Parameters, frozen=True):
    task: str = "pusht"


def main() -> int:
    return run(lambda: sim_node.SimNode(Parameters))
