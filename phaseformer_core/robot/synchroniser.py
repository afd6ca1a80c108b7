"""One observation out of states that arrive on several topics."""

from collections.abc import Collection, Iterable

from ..messages import Reading

PATIENCE = 3  # states of one entity that may pass while a matching stamp is awaited


class Synchroniser:
    """Joins one new state of every entity, so observations come at the slowest topic's rate.

    Sources that stamp alike are joined by stamp, so neither the order of arrival nor a lost
    message mixes two instants. Sources that do not are joined by arrival, and then an
    entity that is `held` does not slow the others: its latest state stands.
    """

    def __init__(self, entities: Iterable[str], held: Collection[str] = ()) -> None:
        self._held = held
        self._unused = dict.fromkeys(entities, 0)
        self._latest = dict.fromkeys(self._unused, Reading(()))
        self._stamped_alike = True

    def add(self, entity: str, state: Reading) -> Reading | None:
        """The observation that this state completes, if any.

        It has this state's stamp, and the first frame that any of its states names.
        """
        if len(self._latest) == 1:
            return state
        self._latest[entity] = state
        self._unused[entity] += 1
        alike = len({latest.stamp for latest in self._latest.values()}) == 1
        patient = self._stamped_alike and max(self._unused.values()) <= PATIENCE
        self._stamped_alike = alike or patient
        awaited = (name for name, count in self._unused.items() if not count)
        is_whole = all(name in self._held and self._latest[name].values for name in awaited)
        if not is_whole or (patient and not alike):
            return None
        self._unused = dict.fromkeys(self._unused, 0)
        values, _, frames = zip(*self._latest.values(), strict=True)
        return Reading(sum(values, ()), state.stamp, next(filter(None, frames), ""))
