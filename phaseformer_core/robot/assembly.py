"""One observation out of states that arrive on several topics."""

from collections.abc import Iterable

PATIENCE = 3  # states of one entity that may pass while a matching stamp is awaited


class Assembler:
    """Joins one new state of every entity, so observations come at the slowest topic's rate.

    Sources that stamp alike are joined by stamp, so neither the order of arrival nor a lost
    message mixes two instants. Sources that do not are joined by arrival.
    """

    def __init__(self, entities: Iterable[str]) -> None:
        self._unused = dict.fromkeys(entities, 0)
        self._states: dict[str, tuple[float, ...]] = dict.fromkeys(self._unused, ())
        self._stamps = dict.fromkeys(self._unused, 0)
        self._stamped_alike = True

    def add(self, entity: str, stamp: int, state: tuple[float, ...]) -> tuple[float, ...] | None:
        """The observation that this state completes, if any."""
        if len(self._states) == 1:
            return state
        self._states[entity], self._stamps[entity] = state, stamp
        self._unused[entity] += 1
        alike = len(set(self._stamps.values())) == 1
        patient = self._stamped_alike and max(self._unused.values()) <= PATIENCE
        self._stamped_alike = alike or patient
        if not all(self._unused.values()) or (patient and not alike):
            return None
        self._unused = dict.fromkeys(self._unused, 0)
        return sum(self._states.values(), ())
