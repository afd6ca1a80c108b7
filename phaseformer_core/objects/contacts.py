"""When the robot moves each object, and how it comes up to it."""

from functools import cached_property

import numpy as np
from scipy.ndimage import binary_closing, uniform_filter1d

from ..datasets.demonstrations import Demonstrations
from ..noise import noise_of
from ..response.fitting import replayed
from ..routes.scales import Scales
from ..routes.trajectory import distance_along, runs_of
from ..task import Task

WINDOW = 0.5  # lengths of the robot's travel, over whose time an object's motion is measured
LEAST_MOTION = 0.04  # of the largest extent of any object, within that time
DISTINCT = 5.0  # σ of the tracker's noise
SQUEEZE = 0.1  # of its range, by which a joint that grips is held back from its target
APPROACH = 1.0  # lengths before a contact, from where it can be tried again


class Contacts:
    """A contact is a stretch of steps in which some object moves. Rows are those of `demos`.

    Attributes:
        window: The steps over which motion is measured.
        episodes, lasts: By row, its episode and that episode's last row.
        places: The columns of each passive entity that say where it is.
        extent: The largest of the diagonals of the boxes around them.
        moving: For each of those, whether it moves, by row.
        spans: The first row of each contact and one past its last, (count, 2).
    """

    def __init__(self, task: Task, demos: Demonstrations, scales: Scales) -> None:
        self.task, self.demos, self.scales = task, demos, scales
        self.window = max(round(WINDOW * scales.length / scales.speed * task.rate), 1)
        self.episodes = np.repeat(np.arange(len(demos)), demos.lengths)
        self.lasts = demos.episode_ends[self.episodes] - 1
        self.places = {name: task.place_columns(name) for name in task.passive}
        places = [demos.states[:, columns] for columns in self.places.values()]
        self.extent = float(max(np.linalg.norm(np.ptp(p, axis=0)) for p in places))
        least = LEAST_MOTION * self.extent
        self.moving = {
            name: np.linalg.norm(self.shifts(columns), axis=1) > max(least, self._noise(place))
            for (name, columns), place in zip(self.places.items(), places, strict=True)
        }
        self.spans = self._find_spans(np.any(list(self.moving.values()), axis=0))

    def shifts(self, columns: slice) -> np.ndarray:
        """By row, the mean of the steps after it less the mean of those before."""
        span, parts = self.window, []
        for states, _ in self.demos:
            padded = np.pad(states[:, columns].astype(float), ((span, span), (0, 0)), "edge")
            means = uniform_filter1d(padded, span, axis=0)
            parts.append((means[span:] - means[:-span])[span // 2 :][: len(states)])
        return np.concatenate(parts)

    @cached_property
    def grips(self) -> np.ndarray:
        """By value of the action, whether it is a gripper's, or a joint that presses like one."""
        task, demos, rows = self.task, self.demos, self.touching
        if task.is_grip.any() or not rows.any():
            return task.is_grip
        states = demos.states[:, task.moved_columns]
        held = np.abs(np.median((replayed(task, demos, self.scales.response)[0] - states)[rows], 0))
        is_joint = np.array([bool(p.entity.joints) for p in task.parts for _ in range(p.size)])
        return is_joint & task.is_target & (held > SQUEEZE * np.ptp(demos.actions, axis=0))

    @property
    def grip_columns(self) -> np.ndarray:
        """The columns of an observation that `grips` move."""
        return np.array(self.task.moved_columns)[self.grips]

    @property
    def grip_ranges(self) -> np.ndarray:
        """How far each of `grip_columns` moves; infinite if its command never changes."""
        ranges = np.ptp(self.demos.states[:, self.grip_columns], axis=0)
        return np.where(ranges * np.ptp(self.demos.actions[:, self.grips], axis=0), ranges, np.inf)

    @cached_property
    def lengths(self) -> np.ndarray:
        """By column, the robot's tangent that counts as one length; 0 for a grip or an object."""
        lengths = self.scales.tangent_lengths(self.task)
        lengths[self.grip_columns] = 0
        return lengths

    def first_moves(self, name: str) -> np.ndarray:
        """The row at which an object is first moved, in each episode where it is."""
        rows = np.flatnonzero(self.moving[name] & self.touching)
        return rows[np.unique(self.episodes[rows], return_index=True)[1]]

    @cached_property
    def touching(self) -> np.ndarray:
        """By row, whether it is in a contact."""
        rows = np.zeros(len(self.episodes), bool)
        for first, end in self.spans:
            rows[first:end] = True
        return rows

    @cached_property
    def robot_points(self) -> np.ndarray:
        """`points_of` every row."""
        return self.points_of(self.demos.states)

    def points_of(self, states: np.ndarray) -> np.ndarray:
        """Where the robot is in lengths, its grips aside."""
        task, scales = self.task, self.scales
        columns = np.setdiff1d(task.position_columns, self.grip_columns)
        units = scales.units[[task.robot_columns.index(column) for column in columns]]
        return states[:, columns] / units / scales.length

    @cached_property
    def along(self) -> np.ndarray:
        """By row, the lengths that it has travelled."""
        return distance_along(self.robot_points)

    @cached_property
    def to_go(self) -> np.ndarray:
        """By row, the lengths that the robot travels until its next contact; 0 after the last.

        Where nothing is ever moved, as when a peg goes into a hole, the end counts as one.
        """
        demos, along = self.demos, self.along
        rows, firsts = np.arange(len(along)), self.spans[:, 0]
        firsts = firsts if len(firsts) else demos.episode_ends - 1
        upcoming = firsts[np.searchsorted(firsts, rows).clip(max=len(firsts) - 1)]
        is_ahead = (upcoming >= rows) & (self.episodes[upcoming] == self.episodes)
        return (along[upcoming] - along) * (is_ahead & ~self.touching)

    @cached_property
    def approaches(self) -> np.ndarray:
        """Of each contact, the row at which the robot is `APPROACH` away, or as far as it gets."""
        rows = []
        for first in self.spans[:, 0].tolist():
            row = first - 1
            while self.to_go[row] < APPROACH and self._is_on_the_way(row - 1, first):
                row -= 1
            rows.append(row)
        return np.array(rows, int)

    def _is_on_the_way(self, row: int, first: int) -> bool:
        return row >= 0 and self.episodes[row] == self.episodes[first] and not self.touching[row]

    def _noise(self, place: np.ndarray) -> float:
        """The shift that a tracker's noise does not reach."""
        sigma = np.linalg.norm(noise_of(place))
        return float(DISTINCT * sigma * np.sqrt(2 / self.window / place.shape[1]))

    def _find_spans(self, moving: np.ndarray) -> np.ndarray:
        """Short halts are bridged. What moves as an episode begins is settling, and no contact."""
        spans, bridge = [np.empty((0, 2), int)], np.ones(2 * self.window + 1)
        for first, end in zip(self.demos.episode_starts, self.demos.episode_ends, strict=True):
            own = moving[first:end].copy()
            for begins, ends in runs_of(own)[:1]:
                own[begins:ends] &= begins > self.window // 2
            spans.append(first + runs_of(own | binary_closing(own, bridge)))
        return np.concatenate(spans)
