"""How far a sensor's messages have fallen behind, from their stamps and their arrival."""

import math
from collections import deque

DRIFT = 0.01  # s/s by which two clocks may part; NTP slews by 0.0005 at most
SILENCE = 5.0  # s after which the sender may have rebooted, with another clock


class Lag:
    """`seconds` is the growth of (arrival − stamp) over the least that it has been.

    So a constant skew is no lag. Nor are stamps that stand still, a step of either clock, a drift
    of up to DRIFT, or one late message. Times are in seconds.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._stamp = self._arrival = -math.inf
        self._offsets = deque([0.0] * 3, maxlen=3)  # over the least

    def add(self, stamp: float, arrival: float) -> None:
        sent, waited = stamp - self._stamp, arrival - self._arrival
        if not sent or not waited:
            return
        self._stamp, self._arrival = stamp, arrival
        offsets = self._offsets
        if not 0 < waited < SILENCE:
            offsets.extend([0.0] * 3)
        elif sent > 0:  # otherwise the sender's clock was set back
            offsets.append(offsets[-1] + waited * (1 - DRIFT) - sent)
        median = sorted(offsets)[1]
        if median < 0:
            offsets.extend([offset - median for offset in offsets])
        self.seconds = max(median, 0.0)


def lag_problem(seconds: float) -> str:
    """What a lag means, with the remedy."""
    return (
        f"observations have fallen {seconds:.1f} s behind their stamps; relieve the network or "
        "restart the driver, and for a simulator set use_sim_time"
    )
