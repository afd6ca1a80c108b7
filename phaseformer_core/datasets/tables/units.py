"""Brings a table's columns to the task's units.

A unit comes from the column's name, the format, the task's `data_units` or the values, in that
order. Joints keep their own.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from ...task import DataUnits, Entity, Task
from ...units import UNITS
from .matching import EULER, QUATERNION, Match
from .names import TWIST, unit_of
from .table import Column, Table

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "km": 1000.0}
METRES |= dict.fromkeys(("metres", "meters"), 1.0)
RADIANS = dict.fromkeys(("rad", "radians"), 1.0)
RADIANS |= dict.fromkeys(("deg", "degrees", "°", "º"), math.pi / 180)
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "μs": 1e-6, "min": 60.0, "h": 3600.0}
SECONDS |= dict.fromkeys(("sec", "secs", "seconds"), 1.0) | {"days": 86_400.0}
_SPEEDS = {"mps": "m/s", "radps": "rad/s", "dps": "deg/s"}
PLAUSIBLE_RATES = (0.2, 2000)  # Hz
UNIX_TIMES = (1e9, 4e9)  # s: the years 2001 to 2096


class Untold(InputError):
    """A unit, or the `rate`, changes the result, and the data does not tell it."""

    def __init__(self, question: str, quantity: str) -> None:
        self.question, self.quantity = question, quantity
        choices = "|".join(UNITS.get(quantity, ()))
        super().__init__(
            f"{question}; give {f'--unit {quantity}={choices}' if choices else '--rate HZ'}"
        )


def _unknown_unit(table: Table, column: Column, quantity: str) -> Untold:
    return Untold(f"{table.source}: the unit of `{column}` cannot be told from the data", quantity)


def seconds(table: Table, given: DataUnits) -> np.ndarray | None:
    """The time of each row, counted from the earliest, or None if the table has no clock."""
    if (clock := table.clock) is None:
        return None
    if clock.problem:
        raise InputError(clock.problem)
    known = clock.values[np.isfinite(clock.values)]
    if not len(known) or not np.ptp(known):
        raise InputError(
            f"{table.source}: the time in `{clock}` never advances; save it with all of its digits"
        )
    unit = unit_of(clock.name)
    if not (unit := unit if unit in SECONDS else given.time or _time_unit(known)):
        raise _unknown_unit(table, clock, "time")
    return (clock.values - known.min()) * SECONDS[unit]


def _time_unit(stamps: np.ndarray) -> str:
    """The one unit in which they are dates, or else in which they come at a robot's rate."""
    steps = np.abs(np.diff(stamps))
    usual, middle = np.median(steps[steps > 0]), np.median(stamps)
    dates = [u for u in UNITS["time"] if UNIX_TIMES[0] < middle * SECONDS[u] < UNIX_TIMES[1]]
    low, high = PLAUSIBLE_RATES
    paces = [u for u in UNITS["time"] if low <= 1 / (usual * SECONDS[u]) <= high]
    fitting = [unit for unit in dates if unit in paces] or paces
    return fitting[0] if len(fitting) == 1 else ""


class Scales:
    """The factors that bring one entity's lengths and angles to the task's units.

    Where nothing gives a unit it is the task's own, unless `is_strict`, or the values deny that.
    """

    def __init__(self, table: Table, task: Task, state: Match, is_strict: bool = False) -> None:
        self._table, self._task, self._state, self._is_strict = table, task, state, is_strict
        self.length = self._length(state["x"])
        self.angle = self._angle(state["yaw"]) if "yaw" in state else self._given_angle() or 1.0

    def places(self, match: Match, entity: Entity) -> np.ndarray:
        """(rows, size) states or targets."""
        values = {
            axis: column.values * self._factor(axis, column) for axis, column in match.items()
        }
        values = _oriented(values, entity)
        return np.column_stack([values[axis] for axis in entity.axes])

    def speeds(self, match: Match, achieved: Mapping[str, float]) -> np.ndarray:
        """(rows, size) velocities. `achieved` is the size of each in the states, in task units."""
        return np.column_stack(
            [c.values * self._speed(axis, c, achieved.get(axis, 0.0)) for axis, c in match.items()]
        )

    def _factor(self, axis: str, column: Column) -> float:
        unit = unit_of(column.name)
        if axis in EULER:
            return RADIANS.get(unit, self.angle)
        if axis in QUATERNION:
            return 1.0
        return METRES[unit] / self._task.unit if unit in METRES else self.length

    def _speed(self, axis: str, column: Column, achieved: float) -> float:
        """With no unit it is in the states' units or in SI, whichever the motion bears out."""
        is_angular = axis in TWIST[3:]
        units, si = (RADIANS, 1.0) if is_angular else (METRES, 1 / self._task.unit)
        unit = unit_of(column.name)
        amount, _, time = _SPEEDS.get(unit, unit).partition("/")
        if amount in units and (time or "s") in SECONDS:
            return units[amount] * si / SECONDS[time or "s"]
        if unit:
            raise InputError(
                f"{self._table.source}: `{column}` has an unknown unit; "
                f"use {'rad/s or deg/s' if is_angular else 'm/s or mm/s'}"
            )
        own, asked = self.angle if is_angular else self.length, np.nanmean(np.abs(column.values))
        if not (achieved > 0 and asked > 0) or (own == 1 and not is_angular):
            return own
        return min(own, si, key=lambda factor: abs(math.log(factor * asked / achieved)))

    def _length(self, x: Column) -> float:
        for unit in unit_of(x.name), self._table.units.length, self._task.data_units.length:
            if unit in METRES:
                return METRES[unit] / self._task.unit
        if self._is_strict:
            raise _unknown_unit(self._table, x, "length")
        return 1.0

    def _given_angle(self) -> float:
        return RADIANS.get(self._table.units.angle or self._task.data_units.angle, 0.0)

    def _angle(self, yaw: Column) -> float:
        if factor := RADIANS.get(unit_of(yaw.name)) or self._given_angle():
            return factor
        poses = np.column_stack([self._state[axis].values for axis in ("x", "y", "yaw")])
        poses = poses[np.isfinite(poses).all(axis=1)]
        if unit := _angle_by_travel(poses) or _angle_by_wrap(poses[:, 2]):
            return RADIANS[unit]
        for column in (self._state[axis] for axis in EULER if axis in self._state):
            if (np.abs(column.values) > (0 if self._is_strict else math.tau + 0.1)).any():
                raise _unknown_unit(self._table, column, "angle")
        return 1.0


def _angle_by_travel(poses: np.ndarray, stride: int = 6) -> str:
    """The unit in which a base points along its path, forwards or backwards, if just one does."""
    dx, dy = (poses[stride:, :2] - poses[:-stride, :2]).T
    yaw, weights = poses[stride // 2 :, 2][: len(dx)], np.hypot(dx, dy)
    if not 0 < weights.sum() < np.inf:
        return ""
    weights = np.minimum(weights, 3 * np.median(weights[weights > 0]))  # A reset is no travel.
    misses = {
        unit: np.average(np.sin(yaw * RADIANS[unit] - np.arctan2(dy, dx)) ** 2, weights=weights)
        for unit in UNITS["angle"]
    }
    best, other = sorted(misses, key=misses.__getitem__)
    return best if misses[best] < 0.1 and misses[other] > 4 * misses[best] + 0.005 else ""


def _angle_by_wrap(yaw: np.ndarray) -> str:
    """The unit of the whole turn by which it jumps from one end of its range to the other."""
    jump = np.abs(np.diff(yaw)).max(initial=0)
    for unit in UNITS["angle"]:
        if jump * RADIANS[unit] / math.tau > 0.9 and np.ptp(yaw) * RADIANS[unit] < 1.001 * math.tau:
            return unit
    return ""


def _oriented(values: dict[str, np.ndarray], entity: Entity) -> dict[str, np.ndarray]:
    """With the orientation also in the entity's own form. A quaternion of zeros is a lost one."""
    if "qw" in values:
        x, y, z, w = (values.get(axis, 0 * values["qw"]) for axis in QUATERNION)
        lost = np.where(x * x + y * y + z * z + w * w > 0, 0, np.nan)
        yaw = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        return values | {"yaw": yaw + lost, "qw": w + lost}
    if entity.space.quaternion is None:
        return values
    from scipy.spatial.transform import Rotation

    angles = np.column_stack([values[axis] for axis in EULER])
    lost = np.where(np.isfinite(angles).all(axis=1), 0, np.nan)
    quaternions = Rotation.from_euler("xyz", np.nan_to_num(angles, posinf=0, neginf=0)).as_quat()
    return values | dict(zip(QUATERNION, quaternions.T + lost, strict=True))
