"""The kinds of action. A new one is a file with an `ActionKind`, and an entry in `ACTIONS`.

Kernels reach a kind through the functions below, whose first argument is its index in the table.
"""

from ..compiling import dispatch
from ..spaces import Space
from .base import ActionKind
from .cartesian import CartesianPosition, CartesianVelocity
from .gripper import Gripper
from .holonomic import Holonomic
from .position import Position
from .twist import Twist
from .velocity import Velocity

#: Kinds that share a name suit different spaces.
ACTIONS: tuple[ActionKind, ...] = (
    Twist(),
    Position(),
    Velocity(),
    Holonomic(),
    Gripper(),
    CartesianPosition(),
    CartesianVelocity(),
)

add_travel = dispatch([kind.add_travel for kind in ACTIONS])
move = dispatch([kind.move for kind in ACTIONS])
shift = dispatch([kind.shift for kind in ACTIONS])
correct = dispatch([kind.correct for kind in ACTIONS])
stop = dispatch([kind.stop for kind in ACTIONS])


def action_kind(name: str, space: Space) -> ActionKind:
    """The kind of that name that suits the space, or else any of that name."""
    return max((kind for kind in ACTIONS if kind.name == name), key=lambda kind: kind.suits(space))
