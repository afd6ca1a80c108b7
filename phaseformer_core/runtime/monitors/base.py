"""A monitor looks at each step, and returns a speed scale from 0 to 1, or a reason to stop.

The robot goes at the least of the scales. At 0 it waits, and phase and the time limit with it.
"""

from collections.abc import Callable

import numpy as np

from ..state import EpisodeState, StepArrays, StepSettings

#: In Python, for `Controller(monitors=...)`: (observation, dt) to a scale or a reason.
Monitor = Callable[[np.ndarray, float], float | str]

#: In the compiled step: (settings, episode, arrays, dt) to a scale or STOP.
CompiledMonitor = Callable[[StepSettings, EpisodeState, StepArrays, float], float]
GO, STOP = 1.0, -1.0
