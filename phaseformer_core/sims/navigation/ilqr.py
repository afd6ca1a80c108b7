"""Trajectory optimisation for a unicycle, by iterative LQR.

A state z = (x, y, yaw, v, ω) holds the twist that led to it, and the control is that twist's
change. Every cost is a sum of squares, so Gauss-Newton needs no regularisation:

    Σₜ |zₜ − targetₜ|²_weightsₜ + |Δuₜ|²_smoothnessₜ + |excess twist|²_barrier
       + avoidance · max(0, margin − clearance)²
"""

import math
from typing import NamedTuple

import numpy as np

from ...compiling import compiled, kernel
from ...geometry import drive, wrap
from .room import clearance

ITERATIONS = 40
CONVERGED = 1e-3  # relative fall in cost


class Problem(NamedTuple):
    targets: np.ndarray  # (steps + 1, 5)
    weights: np.ndarray  # (steps + 1, 5)
    smoothness: np.ndarray  # (steps, 2)
    limits: np.ndarray  # (3, 2): the lowest twist, the highest, and the barrier's weight
    boxes: np.ndarray
    margin: float
    avoidance: float
    dt: float


@kernel
def advance(states: np.ndarray, t: int, speed: float, turn: float, dt: float) -> None:
    """Fill in state t + 1."""
    after = states[t + 1]
    after[0], after[1], after[2] = drive(states[t], speed, turn, dt)
    after[3], after[4] = speed, turn


@kernel
def _state_cost(p: Problem, z: np.ndarray, t: int, slope: np.ndarray, curve: np.ndarray) -> float:
    """The cost of state t. Half its gradient is added to `slope`, and its Hessian to `curve`."""
    cost = 0.0
    for i in range(5):
        error = wrap(z[i] - p.targets[t, i]) if i == 2 else z[i] - p.targets[t, i]
        cost += p.weights[t, i] * error**2
        slope[i] += p.weights[t, i] * error
        curve[i, i] += p.weights[t, i]
    for i in range(2):
        excess = z[3 + i] - min(max(z[3 + i], p.limits[0, i]), p.limits[1, i])
        if excess != 0:
            cost += p.limits[2, i] * excess**2
            slope[3 + i] += p.limits[2, i] * excess
            curve[3 + i, 3 + i] += p.limits[2, i]
    distance, away_x, away_y = clearance(z[0], z[1], p.boxes)
    if distance < p.margin:
        away = away_x, away_y
        cost += p.avoidance * (distance - p.margin) ** 2
        for i in range(2):
            slope[i] += p.avoidance * (distance - p.margin) * away[i]
            for j in range(2):
                curve[i, j] += p.avoidance * away[i] * away[j]
    return cost


@kernel
def _pull_back(row: np.ndarray, dx: float, dy: float, cos: float, sin: float, dt: float) -> None:
    """row ← row · ∂zₜ₊₁/∂zₜ, for a step of (dx, dy) in the direction (cos, sin)."""
    swing = row[1] * dx - row[0] * dy
    row[3] += (row[0] * cos + row[1] * sin) * dt
    row[4] += (swing / 2 + row[2]) * dt
    row[2] += swing


@kernel
def _backward(p: Problem, states: np.ndarray, value: np.ndarray, gains: np.ndarray) -> None:
    """The best change of each control: gains[t, :5] times the state's change, plus gains[t, 5].

    `value` (6, 5) is room for the cost to go: its Hessian, then its gradient.
    """
    for i in range(6):
        for j in range(5):
            value[i, j] = 0.0
    for t in range(len(gains) - 1, -1, -1):
        z, after = states[t], states[t + 1]
        _state_cost(p, after, t + 1, value[5], value)
        heading = z[2] + after[4] * p.dt / 2
        step = after[0] - z[0], after[1] - z[1], math.cos(heading), math.sin(heading), p.dt
        for i in range(6):
            _pull_back(value[i], *step)
        for i in range(5):
            _pull_back(value[:, i], *step)
        _minimise(value, p.smoothness[t], after[3] - z[3], after[4] - z[4], gains[t])


@kernel
def _minimise(
    value: np.ndarray, smoothness: np.ndarray, faster: float, sharper: float, gain: np.ndarray
) -> None:
    """Solve for one control, now (`faster`, `sharper`), and eliminate it from `value`."""
    a, b, c = value[3, 3] + smoothness[0], value[3, 4], value[4, 4] + smoothness[1]
    inverse = 1 / (a * c - b * b)
    for i in range(6):
        v = value[i, 3] + (smoothness[0] * faster if i == 5 else 0.0)
        w = value[i, 4] + (smoothness[1] * sharper if i == 5 else 0.0)
        gain[i, 0], gain[i, 1] = (b * w - c * v) * inverse, (b * v - a * w) * inverse
    for j in range(5):
        v, w = value[3, j], value[4, j]
        for i in range(6):
            value[i, j] += gain[i, 0] * v + gain[i, 1] * w


@kernel
def _forward(
    p: Problem, old: np.ndarray, gains: np.ndarray, share: float, new: np.ndarray, spare: np.ndarray
) -> float:
    """Drive `new` with `share` of the proposed change. Returns its cost."""
    cost = 0.0
    for t in range(len(gains)):
        faster = old[t + 1, 3] - old[t, 3] + share * gains[t, 5, 0]
        sharper = old[t + 1, 4] - old[t, 4] + share * gains[t, 5, 1]
        for i in range(5):
            change = wrap(new[t, i] - old[t, i]) if i == 2 else new[t, i] - old[t, i]
            faster += gains[t, i, 0] * change
            sharper += gains[t, i, 1] * change
        advance(new, t, new[t, 3] + faster, new[t, 4] + sharper, p.dt)
        cost += p.smoothness[t, 0] * faster**2 + p.smoothness[t, 1] * sharper**2
        cost += _state_cost(p, new[t + 1], t + 1, spare[5], spare)
    return cost


@compiled
def optimise(problem: Problem, guess: np.ndarray) -> np.ndarray:
    """The local optimum nearest `guess`, (steps + 1, 5), with the same first state."""
    states, trial = guess.copy(), guess.copy()
    value, gains = np.zeros((6, 5)), np.zeros((len(guess) - 1, 6, 2))
    cost = _forward(problem, states, gains, 0.0, trial, value)
    for _ in range(ITERATIONS):
        _backward(problem, states, value, gains)
        lower = cost
        for halvings in range(7):
            lower = _forward(problem, states, gains, 0.5**halvings, trial, value)
            if lower < cost:
                break
        if not lower < cost:
            break
        states, trial = trial, states
        if lower > cost * (1 - CONVERGED):
            break
        cost = lower
    return states
