"""The kinds of entity. A new one is a file with a `Space`, and an entry in `SPACES`.

Kernels reach a space through the functions below, whose first argument is its index in the table.
"""

from ..compiling import dispatch
from .base import Space
from .joints import Joints
from .point import Point
from .point3 import Point3
from .se2 import SE2
from .se3 import SE3

SPACES: dict[str, Space] = {
    space.name: space for space in (SE2(), Point(), Joints(), Point3(), SE3())
}

align = dispatch([space.align for space in SPACES.values()])
embed = dispatch([space.embed for space in SPACES.values()])
difference = dispatch([space.difference for space in SPACES.values()])
displace = dispatch([space.displace for space in SPACES.values()])
frame_of = dispatch([space.frame_of for space in SPACES.values()])
write_state = dispatch([space.write_state for space in SPACES.values()])
write_change = dispatch([space.write_change for space in SPACES.values()])
goal_error = dispatch([space.goal_error for space in SPACES.values()])
