"""The coordinate frames that a task's entities are reported in."""

import math
import re

SETTLED = 1.0  # s for which a frame must have stayed the same before a start
ABSOLUTE_FLAG = "_absolute"  # a hidden topic under a simulator's poses, which do not drift
_FIXED = re.compile("map|world|earth|utm|mocap|vicon|optitrack|qualisys")


def is_odometry(frame: str, in_odometry_message: bool) -> bool:
    """Whether a frame's zero is wherever the robot was switched on.

    Its name decides (REP 105). If that says nothing, the type of the message does.
    """
    name = frame.lower().rpartition("/")[2]
    return "odom" in name or (in_odometry_message and not _FIXED.search(name))


class Frames:
    """The latest frame of each entity. An empty frame agrees with any other."""

    def __init__(self) -> None:
        self._frames: dict[str, str] = {}
        self._changed = -math.inf
        self.change = ""  # the latest, in words
        self.changes = 0
        self.mixed = False

    def __getitem__(self, entity: str) -> str:
        return self._frames.get(entity, "")

    def add(self, entity: str, frame: str, now: float) -> bool:
        """Whether the entity's frame has changed. `now` is in seconds."""
        before = self._frames.get(entity)
        if frame == before:
            return False
        self._frames[entity] = frame
        self.mixed = len(set(self._frames.values()) - {""}) > 1
        if before is not None:
            self._changed, self.changes = now, self.changes + 1
            self.change = (
                f"the frame of {entity} changed from `{before}` to `{frame}`; publish it in one"
            )
        return before is not None

    def problem(self, now: float) -> str:
        """What forbids a start, with the remedy, or nothing."""
        if self.mixed:
            each = ", ".join(f"{name} in `{frame}`" for name, frame in self._frames.items())
            fix = "publish them all in one, or TF between them"
            return f"the entities are in different frames ({each}); {fix}"
        return self.change if now - self._changed < SETTLED else ""
