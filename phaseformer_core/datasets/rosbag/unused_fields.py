"""Counts what a bag's commands ask for and the task does not take, so that the user is told."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ..notes import Notes

MOST = 64  # fields of one topic that are counted


class UnusedFields:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def add(self, role: str, topic: str, fields: Iterable[str]) -> None:
        """Count the fields of one message that the part with this role does not take."""
        counts = self._counts[role, topic]
        counts.update(field for field in fields if field in counts or len(counts) < MOST)

    def report(self, topics: Mapping[str, str], task: str, notes: Notes) -> None:
        """Note each field that no part on its topic takes. `topics` has each part's, by role."""
        for topic in dict.fromkeys(topics.values()):
            first, *others = (self._counts[key] for key in topics.items() if key[1] == topic)
            for field, count in first.items():
                if all(field in counts for counts in others):
                    what = f"{field} on {topic}, which task {task} does not take"
                    notes.add(f"ignored in # commands: {what}", count)
