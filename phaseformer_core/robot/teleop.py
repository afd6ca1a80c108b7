"""Whether a teleop's zero is a person's stop key, or what it sends while nobody touches it."""

from collections.abc import Hashable

GAP = 0.6  # s between the zeros of an idle teleop, at most
STREAM = 3  # zeros in a row that make a stream


class IdleTeleops:
    """Follows each sender's run of zero commands."""

    def __init__(self) -> None:
        self._runs: dict[Hashable, tuple[int, float]] = {}  # length, and time of the latest

    def hear(self, sender: Hashable, is_zero: bool, now: float) -> bool:
        """Whether this command only continues a stream of zeros. `now` is in seconds."""
        self._runs = {key: run for key, run in self._runs.items() if now - run[1] <= GAP}
        length = self._runs.pop(sender, (0, now))[0] + 1
        if is_zero:
            self._runs[sender] = length, now
        return is_zero and length >= STREAM
