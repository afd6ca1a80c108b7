"""Variations for a robot whose place can be compared with its objects'."""

import numpy as np
from scipy.spatial import cKDTree

from ...objects.contacts import Contacts
from .scenes import Scenes

OTHERS = 12  # demonstrations against which each one's spread is measured
SAME_SIDE = 0.12  # lengths of spread at contact, below which the goal does not shape the approach


class Hands:
    """`shift` is the σ by which scenes are moved, in the demonstrations' own spread.

    Attributes:
        pairs: A hand's columns, and the name of an object that has as many coordinates.
    """

    def __init__(self, contacts: Contacts, phases: np.ndarray, shift: float) -> None:
        self._contacts, task = contacts, contacts.task
        self.pairs = [
            (task.place_columns(part.name), name)
            for part in task.parts
            for name in task.passive
            if part.entity.coordinates == task.entities[name].coordinates > 0
            and not part.kind.in_body_frame
        ]
        self._carried = [self._is_carried(*pair) for pair in self.pairs]
        # A goal that is not observed would not move with its scene.
        self._shifts = bool(
            shift and self.pairs and not (task.frame or (task.goal and task.goal.states))
        )
        if self._shifts:
            self._spread, self._unheeded = (
                shift * self._hand_spread(phases),
                self._unheeded_spread(),
            )
            self._varies = np.ptp(contacts.demos.states, axis=0) > 0

    def apply(self, scenes: Scenes, rows: np.ndarray, random: np.random.Generator) -> None:
        """Places are moved outright, since a planar pose's tangent is along its own axes."""
        contacts, windows = self._contacts, scenes.windows
        for (hand, name), is_carried in zip(self.pairs, self._carried, strict=True):
            carried = scenes.errors[:, hand] * is_carried[rows, None]
            windows[..., contacts.places[name]] += carried[:, None]
        if self._shifts:
            noise = random.standard_normal(scenes.shifts.shape, np.float32)
            windows += (noise * self._unheeded * (contacts.to_go[rows, None] > 0))[:, None]
            spread = self._spread[rows]
            self._move_scene(scenes, spread * random.standard_normal(spread.shape))

    def _is_carried(self, hand: slice, name: str) -> np.ndarray:
        """By row, whether a gripped object moves with the hand."""
        contacts = self._contacts
        own = contacts.shifts(hand)
        slip, step = np.linalg.norm([contacts.shifts(contacts.places[name]) - own, own], axis=2)
        return contacts.moving[name] & (slip < step / 2) & contacts.grips.any()

    def _hand_spread(self, phases: np.ndarray) -> np.ndarray:
        """By row and axis, how far the hand is from the other demonstrations at about that time.

        Where they all meet, as at a tray that no tracker sees, it is the place itself that matters.
        """
        contacts, demos = self._contacts, self._contacts.demos
        places = demos.states[:, self.pairs[0][0]]
        points, squares = np.column_stack([places, 2 * contacts.scales.length * phases]), []
        for episode in range(0, len(demos), 1 + len(demos) // OTHERS):
            rows = np.flatnonzero(contacts.episodes == episode)
            squares.append(np.square(places[rows[cKDTree(points[rows]).query(points)[1]]] - places))
        return np.sqrt(np.mean(squares, axis=0))

    def _move_scene(self, scenes: Scenes, shift: np.ndarray) -> None:
        """Move all but what is the same in every scene, and the targets with it."""
        task, size = self._contacts.task, shift.shape[1]
        for name, entity in task.entities.items():
            if entity.coordinates == size and self._varies[task.place_columns(name)].any():
                scenes.windows[..., task.place_columns(name)] += shift[:, None]
        for part in task.parts:
            moves = self._varies[task.place_columns(part.name)].any()
            if part.entity.coordinates == size and part.kind.is_target and moves:
                values = slice(part.columns.start, part.columns.start + size)
                gains = self._contacts.scales.response.gain[values]
                scenes.actions[..., values] += shift[:, None] / gains

    def _unheeded_spread(self) -> np.ndarray:
        """The spread of what never moves, if objects are met from one side wherever that is."""
        contacts, states = self._contacts, self._contacts.demos.states
        met = {name: rows for name in contacts.places if len(rows := contacts.first_moves(name))}
        sides = [
            np.linalg.norm((states[:, contacts.places[name]] - states[:, hand])[met[name]].std(0))
            for hand, name in self.pairs
            if name in met
        ]
        spread = np.zeros(contacts.task.state_size)
        if min(sides, default=np.inf) < SAME_SIDE * contacts.scales.length:
            for name in contacts.places.keys() - met.keys():
                place = contacts.places[name]
                spread[place] = states[contacts.demos.episode_starts, place].std(axis=0)
        return spread
