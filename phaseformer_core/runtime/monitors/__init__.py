"""The monitors in the control step. A new one is a file with a `check`, and an entry in `MONITORS`.

`Controller(guards=False)` turns these off.
"""

from ...compiling import dispatch
from . import far_start, pose_jump, stalled, strayed
from .base import CompiledMonitor

#: By the reason that each gives. The first that stops the robot is the one that is named.
MONITORS: dict[str, CompiledMonitor] = {
    "far_start": far_start.check,
    "pose_jump": pose_jump.check,
    "strayed": strayed.check,
    "stalled": stalled.check,
}
COUNT = len(MONITORS)

check = dispatch(list(MONITORS.values()))
