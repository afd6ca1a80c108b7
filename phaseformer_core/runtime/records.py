"""The two records of the control step: its settings, and all that an episode remembers."""

import numpy as np

from ..features import LAYOUT
from ..recipe import MAX_CHUNK, MAX_HISTORY
from ..task import MAX_ACTION, MAX_GOALS, MAX_STATE

MAX_STARTS = 1024  # a power of two
MAX_PATHS = 64

REASONS = ("", "goal", "phase", "time_limit", "far_start", "strayed", "pose_jump", "fault", "asked")
RUNNING, GOAL, PHASE, TIME_LIMIT, FAR_START, STRAYED, POSE_JUMP, FAULT, ASKED = range(len(REASONS))
CLOCKS = ("linear", "progress", "estimator")
LINEAR, PROGRESS, ESTIMATOR = range(len(CLOCKS))


def _fields(kind: str, names: str, *shape: int) -> list[tuple]:
    return [(name, kind, shape) for name in names.split()]


SETTINGS = np.dtype(
    [
        ("layout", LAYOUT),
        *_fields("i8", "state_size action_size chunk execute achieved remembers clock"),
        *_fields("i8", "guards ends_with_phase goal_entity goal_size goal_count"),
        # Offsets into the networks' memory, and the number of instructions that estimate ρ.
        *_fields("i8", "phase_at output_at estimate_at estimator_length"),
        *_fields(
            "f8", "period duration longest time_limit blend patience stall max_speed max_turn_rate"
        ),
        *_fields("f8", "radius slack start stray jump speed"),
        *_fields("f8", "goal_tolerance goal_radius goal_from brake"),
        *_fields("f8", "servo", 2, 2),  # (motion, next velocity) from (target offset, velocity)
        *_fields("f8", "low high action_mean action_unit", MAX_ACTION),
        *_fields("f8", "goals", MAX_GOALS, MAX_STATE),  # laid out as observations
    ]
)

#: All zeros is a new episode.
EPISODE = np.dtype(
    [
        *_fields("i8", "reason seen age route"),
        *_fields(
            "f8", "phase elapsed due waited pace start_distance stalled goal_error anchor_error"
        ),
        *_fields("f8", "action velocity scratch", MAX_ACTION),
        *_fields("f8", "start latest", MAX_STATE),
        *_fields(
            "f4", "point before anchor", MAX_STATE + 1
        ),  # the robot, as `guards.embed` gives it
        *_fields("f4", "distances", MAX_STARTS),
        *_fields("f8", "weights", MAX_CHUNK),
        *_fields("f8", "window", MAX_HISTORY + 1, MAX_STATE),
        *_fields("f8", "plan", MAX_CHUNK, MAX_ACTION),
    ]
)
