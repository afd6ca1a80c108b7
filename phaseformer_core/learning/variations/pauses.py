"""Keeps a policy that learns from the state from coming to rest where its demonstrations paused."""

import numpy as np

from ...objects.contacts import Contacts

RESTING = 0.25  # the weight of a step at rest
LAST = 0.9  # the ρ from which a rest is the task's end, and counts in full
IDLE = 0.1  # lengths; half of a grip's range counts as much
LONGEST = 3.0  # s of a pause that are passed over


def rows_in_motion(contacts: Contacts) -> np.ndarray:
    """Rows to draw from, with few from pauses, whose tube would pull the robot back into them."""
    changes = contacts.shifts(slice(None))[:, contacts.task.robot_columns] / contacts.scales.units
    speeds = np.linalg.norm(changes, axis=1)
    weights = (speeds / (speeds.mean() + 1e-30)).clip(RESTING, 1)
    weights[contacts.demos.phases > LAST] = 1
    return np.random.default_rng(0).choice(len(speeds), 1 << 18, p=weights / weights.sum())


def plans_past_pauses(contacts: Contacts, chunk: int) -> np.ndarray:
    """By row, the rows of its chunk, whose later half passes over pauses.

    That half is played only when the robot has been idle, and must then get it going.
    """
    grips, stride = contacts.demos.actions[:, contacts.grips], max(contacts.window // 2, 1)
    grips = 2 * IDLE * grips / (np.ptp(grips, axis=0) + 1e-12)
    points, rows = np.column_stack([contacts.robot_points, grips]), np.arange(len(grips))
    gone = rows
    for _ in range(round(LONGEST * contacts.demos.rate / stride)):
        is_idle = np.linalg.norm(points[gone] - points, axis=1) < IDLE
        gone = np.minimum(gone + is_idle * stride, contacts.lasts)
    skipped = np.outer(gone - rows, np.linspace(-2, 2, chunk).clip(0, 1)).astype(int)
    later = rows[:, None] + np.maximum(np.arange(chunk), skipped)
    return np.minimum(later, contacts.lasts[:, None]).astype(np.int32)
