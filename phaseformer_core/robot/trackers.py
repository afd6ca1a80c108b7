"""When a tracker last saw each object in 3-D. A hand hides one now and then."""

import math

from ..messages import Reading
from ..task import Task

HIDDEN_FOR = 5.0  # s for which a run takes an object to be where it was last seen
IN_VIEW = 1.0  # s within which it must have been seen for a start


class Trackers:
    """`now` is steady, in seconds."""

    def __init__(self, task: Task) -> None:
        self.names = [name for name in task.passive if task.entities[name].space.is_3d]
        self._seen = dict.fromkeys(self.names, (0, -math.inf))  # a stamp, and its arrival

    def add(self, name: str, reading: Reading, now: float) -> bool:
        """Whether the reading is of use. A tracker says that it has lost a body with NaN or zeros.

        One that repeats its stamp has not seen the object again either.
        """
        if name not in self._seen:
            return True
        if not math.isfinite(sum(reading.values)):
            return False
        if not reading.stamp or reading.stamp != self._seen[name][0]:
            self._seen[name] = reading.stamp, now
        return True

    def problem(self, now: float, longest: float = IN_VIEW) -> str:
        """Names an object that has not been seen for `longest` seconds, if there is one."""
        for name, (_, seen) in self._seen.items():
            if now - seen > longest:
                since = "yet" if seen == -math.inf else f"for over {longest:g} s"
                return f"{name} has not been seen {since}; uncover it, or check its tracker"
        return ""
