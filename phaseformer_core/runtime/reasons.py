"""Why an episode ends. Kernels pass the index of a name."""

from .monitors import MONITORS

#: `asked` stands for whatever `Controller.stop` was given.
REASONS = ("", "goal", "phase", "time_limit", "fault", "asked", *MONITORS)
RUNNING, GOAL, PHASE, TIME_LIMIT, FAULT, ASKED, FIRST_MONITOR = range(7)
POSE_JUMP, STRAYED, STALLED = map(REASONS.index, ("pose_jump", "strayed", "stalled"))
