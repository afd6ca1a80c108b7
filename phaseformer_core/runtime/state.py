"""The two records of the control step: its settings, and all that an episode remembers."""

import numpy as np

from ..features import LAYOUT
from ..recipe import MAX_CHUNK, MAX_HISTORY
from ..response.model import MOTION, RESPONSE
from ..task import MAX_ACTION, MAX_GOALS, MAX_STATE

MAX_STARTS = 1024  # a power of two
MAX_PATHS = 64
BINS = 16  # of the recent motion that `stall` keeps

REASONS = (
    "",
    "goal",
    "phase",
    "time_limit",
    "far_start",
    "strayed",
    "pose_jump",
    "stalled",
    "fault",
    "asked",
)
RUNNING, GOAL, PHASE, TIME_LIMIT, FAR_START, STRAYED, POSE_JUMP, STALLED, FAULT, ASKED = range(10)
CLOCKS = ("linear", "progress", "estimator")
LINEAR, PROGRESS, ESTIMATOR = range(len(CLOCKS))


def _fields(kind: str, names: str, *shape: int) -> list[tuple]:
    return [(name, kind, shape) for name in names.split()]


SETTINGS = np.dtype(
    [
        ("layout", LAYOUT),
        ("response", RESPONSE),
        *_fields("i8", "state_size action_size chunk execute achieved remembers clock"),
        *_fields("i8", "ahead guards ends_with_phase goal_entity goal_size goal_count"),
        # Offsets into the networks' memory, and the number of instructions that estimate ρ.
        *_fields("i8", "phase_at output_at estimate_at estimator_length"),
        *_fields(
            "f8", "period duration longest time_limit blend patience stall max_speed max_turn_rate"
        ),
        *_fields("f8", "radius slack start stray jump speed"),
        *_fields("f8", "goal_tolerance goal_radius goal_from brake"),
        *_fields("f8", "servo", 2, 2),  # (motion, next velocity) from (target offset, velocity)
        *_fields("f8", "low high action_mean action_unit", MAX_ACTION),
        *_fields("f8", "target_rate first_lead least_owed hard_owed", MAX_ACTION),
        *_fields("f8", "held", 2, MAX_ACTION),  # the least and the most steady error of a position
        *_fields("f8", "weights", MAX_STATE),  # of the robot's values in a distance
        *_fields("f8", "goals", MAX_GOALS, MAX_STATE),  # laid out as observations
    ]
)

_BINS = np.dtype(
    [
        *_fields("i8", "count samples"),
        *_fields("f8", "time"),
        *_fields("f8", "sums noise", MAX_ACTION),
        *_fields("f8", "times", BINS),
        *_fields("f8", "measured expected", BINS, MAX_ACTION),
    ]
)

#: All zeros is a new episode.
EPISODE = np.dtype(
    [
        ("motion", MOTION),
        ("bins", _BINS),
        *_fields("i8", "reason seen age route"),
        *_fields(
            "f8", "phase elapsed due waited pace start_distance stalled goal_error anchor_error"
        ),
        *_fields("f8", "action velocity travel scratch", MAX_ACTION),
        *_fields("f8", "start latest", MAX_STATE),
        *_fields("f8", "measured", MAX_STATE),  # the robot; in `latest` it may be anticipated
        *_fields(
            "f4", "point before anchor", MAX_STATE + 1
        ),  # the robot, as `guards.embed` gives it
        *_fields("f4", "distances", MAX_STARTS),
        *_fields("f8", "weights", MAX_CHUNK),
        *_fields("f8", "window", MAX_HISTORY + 1, MAX_STATE),
        *_fields("f8", "plan", MAX_CHUNK, MAX_ACTION),
    ]
)
