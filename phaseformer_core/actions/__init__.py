"""The kinds of action. A new one is a file with an `ActionKind`, and an entry in `ACTIONS`.

Kernels reach a kind through the functions below, whose first argument is its index in the table.
"""

from ..compiling import dispatch
from .base import ActionKind
from .holonomic import Holonomic
from .position import Position
from .twist import Twist
from .velocity import Velocity

ACTIONS: dict[str, ActionKind] = {
    kind.name: kind for kind in (Twist(), Position(), Velocity(), Holonomic())
}

add_travel = dispatch([kind.add_travel for kind in ACTIONS.values()])
move = dispatch([kind.move for kind in ACTIONS.values()])
correct = dispatch([kind.correct for kind in ACTIONS.values()])
stop = dispatch([kind.stop for kind in ACTIONS.values()])
