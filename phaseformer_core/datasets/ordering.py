"""Puts episodes oldest first, since a correction applies to the demonstrations before it."""

import math
from collections.abc import Sequence
from pathlib import Path

from .demonstrations import EpisodeLabel
from .search import Dataset


def oldest_first(sources: Sequence[Dataset], labels: Sequence[EpisodeLabel]) -> list[int]:
    """The order of the episodes, given the dataset and the label of each.

    With no correction it is left as it is, because it decides what a seed trains.
    """
    if not any(label.is_correction for label in labels):
        return list(range(len(labels)))
    order = by_time(sources)
    # A correction is newer than some demonstration of its route, whatever a clock has said.
    taught: set[str] = set()
    early = set()
    for index in order:
        route, is_correction = labels[index]
        if not is_correction:
            taught.add(route)
        elif not (route in taught or "" in taught):
            early.add(index)
    return sorted(order, key=early.__contains__)


def by_time(sources: Sequence[Dataset]) -> list[int]:
    """The order in which episodes were made, given the dataset of each."""
    times = _times(list(dict.fromkeys(sources)))
    return sorted(range(len(sources)), key=lambda index: times[sources[index]])


def _times(datasets: list[Dataset]) -> dict[Dataset, float]:
    """When each was made. Data that does not say is oldest.

    In one recording the episodes' numbers hold, even if the clock was set back between them.
    """
    times: dict[Dataset, float] = {}
    latest: dict[Path | None, float] = {}
    places = {dataset: dataset.reader.recorded(dataset.files) for dataset in datasets}
    for dataset in sorted(datasets, key=lambda dataset: places[dataset].number):
        time, recording, _ = places[dataset]
        floor = latest.get(recording, -math.inf) if recording else -math.inf
        times[dataset] = latest[recording] = max(time, math.nextafter(floor, math.inf))
    return times
