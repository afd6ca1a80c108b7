"""Whether a policy goes to where the object is, or only repeats a motion that it was shown.

Predicting each next action cannot tell: the robot's own motion gives that away. So the policy
steers by itself, and its miss of the place of contact is held against that of a blind replay.
"""

import numpy as np
from scipy.spatial import cKDTree

from ..objects.contacts import Contacts
from ..objects.symmetry import find_symmetries
from ..objects.transfer import is_repeatable
from ..routes.teaching import Teaching

BLIND = 0.3  # of a replay's miss; a policy that misses by more does not heed the object
SAME_PLACE = 0.08  # lengths; a replay that misses by less is as good as looking


def places_of_contact(teaching: Teaching) -> "Aims | None":
    """None unless the objects vary, and the robot's first contact follows from where they are."""
    task, demos, scales = teaching.task, teaching.corrected, teaching.scales
    if not task.has_objects:
        return None
    contacts = Contacts(task, demos, scales)
    if not is_repeatable(task, find_symmetries(task, demos, contacts, scales.units)[0], scales):
        return None
    aims = Aims(contacts)
    return aims if np.median(aims.replayed) > SAME_PLACE else None


class Aims:
    """Distances are in lengths.

    Attributes:
        replayed: By episode, the median miss of its first contact by the other episodes' paths.
    """

    def __init__(self, contacts: Contacts) -> None:
        self._contacts, demos = contacts, contacts.demos
        rows = demos.episode_ends - 1
        for first in contacts.spans[::-1, 0]:
            rows[contacts.episodes[first]] = first
        self._places = contacts.robot_points[rows]
        misses = np.array([self._misses(states) for states, _ in demos])
        np.fill_diagonal(misses, np.nan)
        self.replayed = np.nanmedian(misses, axis=0)

    def miss(self, episodes: np.ndarray, runs: list[np.ndarray]) -> float:
        """The median miss of `runs`, each from the start of one of `episodes`, over a replay's."""
        misses = [self._misses(run)[i] for i, run in zip(episodes, runs, strict=True)]
        return float(np.median(misses) / np.median(self.replayed))

    def _misses(self, states: np.ndarray) -> np.ndarray:
        """By how much a path misses the first contact of each episode."""
        return cKDTree(self._contacts.points_of(states)).query(self._places)[0]
