"""The score s = ∇ₓ log p̂_ρ(x) of a Gaussian KDE over the robot's states at each phase."""

import math

import numpy as np

from ..compiling import compiled
from ..datasets.demonstrations import Demonstrations
from ..geometry import between, log
from ..task import Task

PHASES = 128
CUTOFF = 5.0  # bandwidths; a neighbour farther off weighs under 4e-6


@compiled
def kde_score(
    state: np.ndarray, others: np.ndarray, bandwidth: float, is_pose: bool, own_row: int = -1
) -> np.ndarray:
    """s = Σⱼ wⱼ ξⱼ / h², w = softmax(-|ξⱼ|² / 2h²), over `others` and the state itself.

    ξⱼ is xⱼ - x for points, and Log(T⁻¹Tⱼ) for poses. `own_row` of `others` is passed over.
    """
    score, offset, total = np.zeros(len(state)), np.empty(len(state)), 1.0
    for row in range(len(others)):
        square = 0.0
        for axis in range(2 if is_pose else len(state)):
            offset[axis] = others[row, axis] - state[axis]
            square += offset[axis] ** 2
        if row == own_row or square > (CUTOFF * bandwidth) ** 2:
            continue
        if is_pose:
            here, there = (state[0], state[1], state[2]), others[row]
            offset[0], offset[1], offset[2] = log(between(here, (there[0], there[1], there[2])))
            square = offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2
        weight = math.exp(-square / (2 * bandwidth**2))
        total += weight
        for axis in range(len(state)):
            score[axis] += weight * offset[axis]
    return score / (total * bandwidth**2)


@compiled
def _scores(
    states: np.ndarray,
    slices: np.ndarray,
    own_rows: np.ndarray,
    references: np.ndarray,
    bandwidth: float,
    is_pose: bool,
) -> np.ndarray:
    scores = np.empty_like(states)
    for i in range(len(states)):
        scores[i] = kde_score(states[i], references[slices[i]], bandwidth, is_pose, own_rows[i])
    return scores


def action_scores(task: Task, demos: Demonstrations, bandwidth: float, most: int) -> np.ndarray:
    """The parts of each step's score that meet its action, (steps, action size).

    The KDE is over at `most` that many episodes, which keeps the cost linear in the data.
    """
    columns, is_pose = task.columns(task.robot), task.action.kind == "twist"
    chosen = np.random.default_rng(0).permutation(len(demos))[:most]
    references = demos.select(chosen).over_phase(task, PHASES)[..., columns].swapaxes(0, 1)
    rows = np.full(len(demos), -1)
    rows[chosen] = np.arange(len(chosen))
    scores = _scores(
        np.ascontiguousarray(demos.states[:, columns], float),
        np.rint(demos.phases * (PHASES - 1)).astype(int),
        np.repeat(rows, demos.lengths),
        np.ascontiguousarray(references),
        bandwidth,
        is_pose,
    )
    return scores[:, [0, 2]] if is_pose else scores
