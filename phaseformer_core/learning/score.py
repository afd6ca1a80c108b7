"""The score s = ∇ₓ log p̂_ρ(x) of a Gaussian KDE over the robot's states at each phase."""

import math

import numpy as np

from ..compiling import compiled
from ..datasets.demonstrations import Demonstrations
from ..layout import Layout, make_layout, robot_difference
from ..task import Task

PHASES = 128
CUTOFF = 5.0  # bandwidths; a neighbour farther off weighs under 4e-6


@compiled
def kde_score(
    layout: Layout,
    weights: np.ndarray,
    state: np.ndarray,
    others: np.ndarray,
    bandwidth: float,
    own_row: int = -1,
) -> np.ndarray:
    """s = Σⱼ wⱼ W² ξⱼ / h², w = softmax(-|W ξⱼ|² / 2h²), over `others` and the state itself.

    States are observations, ξⱼ is the robot's `Space.difference` to the j-th, and W has the
    `weights` of its values. `own_row` of `others` is passed over.
    """
    score, offset, total = np.zeros(len(state)), np.zeros(len(state)), 1.0
    for row in range(len(others)):
        square = 0.0
        for axis in range(len(state)):  # positions rule out far ones cheaply
            if not layout.is_turn[axis]:
                square += (weights[axis] * (others[row, axis] - state[axis])) ** 2
        if row == own_row or square > (CUTOFF * bandwidth) ** 2:
            continue
        robot_difference(layout, state, others[row], offset)
        square = 0.0
        for axis in range(len(state)):
            square += (weights[axis] * offset[axis]) ** 2
        weight = math.exp(-square / (2 * bandwidth**2))
        total += weight
        for axis in range(len(state)):
            score[axis] += weight * offset[axis]
    return score * weights**2 / (total * bandwidth**2)


@compiled
def _scores(
    layout: Layout,
    weights: np.ndarray,
    states: np.ndarray,
    slices: np.ndarray,
    own_rows: np.ndarray,
    references: np.ndarray,
    bandwidth: float,
) -> np.ndarray:
    scores = np.empty_like(states)
    for i in range(len(states)):
        others = references[slices[i]]
        scores[i] = kde_score(layout, weights, states[i], others, bandwidth, own_rows[i])
    return scores


def action_scores(
    task: Task, demos: Demonstrations, weights: np.ndarray, bandwidth: float, most: int
) -> np.ndarray:
    """The parts of each step's score that meet its action, (steps, action size).

    The KDE is over at `most` that many episodes, which keeps the cost linear in the data.
    """
    chosen = np.random.default_rng(0).permutation(len(demos))[:most]
    references = demos.select(chosen).over_phase(task, PHASES).swapaxes(0, 1)
    rows = np.full(len(demos), -1)
    rows[chosen] = np.arange(len(chosen))
    scores = _scores(
        make_layout(task),
        weights,
        np.ascontiguousarray(demos.states, float),
        np.rint(demos.phases * (PHASES - 1)).astype(int),
        np.repeat(rows, demos.lengths),
        np.ascontiguousarray(references),
        bandwidth,
    )
    return np.ascontiguousarray(scores[:, task.moved_columns])
