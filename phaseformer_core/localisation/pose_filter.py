"""A Kalman filter of the base's pose and of its wheels' errors, which scans correct.

The errors are a share of the distance, a share of the turn, and a turn for each metre. Once they
are known, the wheels carry the robot through a bare corridor or an open hall.
"""

import math

import numpy as np

from ..compiling import inline, kernel
from ..geometry import Pose, between, compose, rotate, wrap
from ..structs import Struct, array
from .local_map import LocalMap
from .scan_matching import COARSE_POINTS, NOISE, Match, refine, search
from .symmetric import Symmetric, corner_of, diagonal, inverse, major_axis, outer, plus, times

WHEEL_ERRORS = 0.02, 0.06, 0.006  # σ before any scan
WHEEL_CHANGE = 2e-4, 1e-3, 5e-5  # σ of their change over 1 m
ALONG, ACROSS, VEER = 0.008, 0.004, 0.002  # σ over 1 m: m, m and rad
TURN, SCRUB = 0.015, 0.004  # σ over a turn of 1 rad: rad and m
FIRST_ROUGHNESS, ROUGHEST, ADAPTING = 4.0, 400.0, 0.04
JITTER = 0.0005  # m and rad; keeps the filter of a resting robot listening
SLIP = 0.15**2, 0.08**2  # the variances within which a second opinion is sought
FEWEST_HITS = 8
TELLING = 40  # surfels in view, from which a poor fit means something
POOR = 0.15  # a fit that moved furniture does not explain
OUTVOTED = 3  # scans
HOLDING = 1.5  # returns, about, that keep the pose from slipping


class PoseFilter(Struct):
    pose: np.ndarray = array(3)  # in the taught frame, at the newest scan
    odometry: np.ndarray = array(3)  # what the wheels read then
    wheels: np.ndarray = array(3)
    roughness: np.ndarray = array(2)  # factors on the wheels' variance, of position and of heading
    covariance: np.ndarray = array(6, 6)  # of `pose` and `wheels`
    travel: float  # m between the last two scans, with a radian as half a metre
    match: Match  # of the newest scan
    is_matched: bool  # whether that was believed
    is_at_odds: bool  # whether it did not fit, though the map has walls in view
    unmatched: float  # grows with such scans, by about the m driven, and falls with others
    corrections: np.ndarray = array(3)  # their recent sum
    expected: float  # m; how large the covariance let that sum be
    rival: Match
    outvoted: int  # scans in a row at which another pose fitted much better
    scratch: np.ndarray = array(2, 6, 3)
    cells: np.ndarray = array(COARSE_POINTS, 2, of=np.int64)


def begin(state: PoseFilter, pose: Pose, covariance: np.ndarray, odometry: Pose) -> None:
    """Start at a pose with a (3, 3) covariance, knowing nothing of the wheels."""
    state.pose, state.odometry = np.array(pose), np.array(odometry)
    state.covariance = np.diag(np.square([0, 0, 0, *WHEEL_ERRORS]))
    state.covariance[:3, :3] = covariance
    state.wheels[:] = state.corrections[:] = state.unmatched = state.expected = 0
    state.outvoted = 0
    state.roughness[:] = FIRST_ROUGHNESS


@inline
def as_pose(values: np.ndarray) -> Pose:
    return values[0], values[1], values[2]


@inline
def _true_motion(wheels: np.ndarray, read: Pose) -> Pose:
    extra = wheels[1] * read[2] + wheels[2] * read[0]
    x, y = rotate(read[0], read[1], extra / 2)
    return (1 + wheels[0]) * x, (1 + wheels[0]) * y, read[2] + extra


@kernel
def pose_at(state: PoseFilter, odometry: Pose) -> Pose:
    """The pose in the taught frame when the wheels read `odometry`."""
    read = between(as_pose(state.odometry), odometry)
    return compose(as_pose(state.pose), _true_motion(state.wheels, read))


@inline
def _add_to_corner(covariance: np.ndarray, m: Symmetric) -> None:
    for index, (i, j) in enumerate(((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))):
        covariance[i, j] = covariance[j, i] = covariance[i, j] + m[index]


@inline
def _propagate(rows: np.ndarray, dx: float, dy: float, read: Pose) -> None:
    """rows ← F rows, with F the motion's Jacobian."""
    for column in range(6):
        turn = read[2] * rows[4, column] + read[0] * rows[5, column]
        swing = rows[2, column] + turn / 2
        rows[0, column] += dx * rows[3, column] - dy * swing
        rows[1, column] += dy * rows[3, column] + dx * swing
        rows[2, column] += turn


@inline
def motion_noise(
    dx: float, dy: float, turn: float, sideways: float, roughness: np.ndarray
) -> Symmetric:
    """The covariance that a motion adds. Rollers slip more sideways than a wheel does forwards."""
    distance = (dx * dx + dy * dy) ** 0.5
    position = ACROSS**2 * distance + SCRUB**2 * turn + 4 * ALONG**2 * sideways
    noise = diagonal(roughness[0] * position, roughness[1] * (VEER**2 * distance + TURN**2 * turn))
    return plus(noise, outer(dx, dy, 0.0), roughness[0] * ALONG**2 / (distance + 1e-9))


@kernel
def predict(state: PoseFilter, odometry: Pose) -> Pose:
    """Move the filter on to a new reading of the wheels, and return the pose."""
    read, pose = between(as_pose(state.odometry), odometry), pose_at(state, odometry)
    dx, dy = pose[0] - state.pose[0], pose[1] - state.pose[1]
    distance, turn, covariance = math.hypot(dx, dy), abs(read[2]), state.covariance
    _propagate(covariance, dx, dy, read)
    _propagate(covariance.T, dx, dy, read)
    _add_to_corner(covariance, motion_noise(dx, dy, turn, abs(read[1]), state.roughness))
    for index in range(3):
        covariance[3 + index, 3 + index] += WHEEL_CHANGE[index] ** 2 * distance
        state.pose[index], state.odometry[index] = pose[index], odometry[index]
    state.travel = distance + turn / 2
    return pose


@inline
def _information(match: Match) -> Symmetric:
    h = match.information
    return h[0], h[1], h[2], h[3], h[4], h[5]


@inline
def _adapt(state: PoseFilter, match: Match, before: Symmetric, after: Symmetric) -> None:
    """Raise the wheels' noise while corrections are larger than it explains, and else lower it."""
    dx, dy = match.pose[0] - state.pose[0], match.pose[1] - state.pose[1]
    squares = dx * dx + dy * dy, (match.pose[2] - state.pose[2]) ** 2
    shrunk = before[0] + before[3] - after[0] - after[3], before[5] - after[5]
    for index in range(2):
        surprise = min(squares[index] / (abs(shrunk[index]) + 1e-12), 10.0) - 1
        factor = state.roughness[index] * (1 + ADAPTING * surprise * min(state.travel / 0.1, 1.0))
        state.roughness[index] = min(max(factor, 1.0), ROUGHEST)


@inline
def _update(state: PoseFilter, match: Match) -> None:
    """Take the match's pose, and the change in the wheels' errors that goes with it."""
    covariance, gains, kept = state.covariance, state.scratch[0], state.scratch[1]
    before = corner_of(covariance)
    prior = inverse(before)
    after = inverse(plus(prior, _information(match), 1.0))
    _adapt(state, match, before, after)
    for row in range(6):
        gain = times(prior, as_pose(covariance[row]))
        gains[row, 0], gains[row, 1], gains[row, 2] = gain
        kept[row, 0], kept[row, 1], kept[row, 2] = times(plus(after, before, -1.0), gain)
    for axis in range(3):
        change = match.pose[axis] - state.pose[axis]
        state.pose[axis] += change
        state.corrections[axis] += change
        for row in range(6):
            for column in range(6):
                covariance[row, column] += gains[row, axis] * kept[column, axis]
        for index in range(3):
            limit = 5 * WHEEL_ERRORS[index]
            error = state.wheels[index] + gains[3 + index, axis] * change
            state.wheels[index] = min(max(error, -limit), limit)
    for row in range(6):
        for column in range(row):
            covariance[row, column] = covariance[column, row]


@inline
def _best_around(state: PoseFilter, local: LocalMap, points: np.ndarray) -> Pose:
    """The best pose of a coarse search within 1 m and 0.3 rad."""
    best, least = as_pose(state.pose), math.inf
    for turn in range(-3, 4):
        centre = state.pose[0], state.pose[1], state.pose[2] + 0.1 * turn
        pose, cost = search(local, points, centre, 1.0, state.cells)
        if cost < least:
            best, least = pose, cost
    return best


@inline
def _is_held(match: Match, rival: Match) -> bool:
    """Whether something still fits that would not, had the robot slipped towards `rival`.

    Then the wheels agree with a part of the room, and it is the rest that has moved.
    """
    way = as_pose(rival.pose)
    way = way[0] - match.pose[0], way[1] - match.pose[1], wrap(way[2] - match.pose[2])
    pull = times(_information(match), way)
    along = way[0] * pull[0] + way[1] * pull[1] + way[2] * pull[2]
    return along * NOISE**2 > HOLDING * (way[0] ** 2 + way[1] ** 2 + (2 * way[2]) ** 2)


@inline
def _second_opinion(state: PoseFilter, local: LocalMap, points: np.ndarray, outvoted: int) -> None:
    """Let the pose slip if that explains much more, as it does not for one moved cupboard."""
    guess, slip = as_pose(state.pose), diagonal(*SLIP)
    refine(local, points, guess, slip, state.rival)
    needed = max(state.match.score + 0.2, 0.5)
    if state.rival.score < needed:
        refine(local, points, _best_around(state, local, points), slip, state.rival)
        # Along a corridor, some other place always overlaps the map a little better.
        left = inverse(plus(inverse(slip), _information(state.rival), 1.0))
        if left[0] + left[3] > 0.02**2:
            return
    if state.rival.score < needed or state.rival.confirmed < TELLING:
        return
    if state.match.fit >= POOR and _is_held(state.match, state.rival):
        return
    # People may hide, for a moment, the very walls that speak for the present pose.
    state.outvoted = outvoted + 1
    if state.outvoted >= OUTVOTED or state.match.fit < POOR:
        _add_to_corner(state.covariance, slip)
        refine(local, points, as_pose(state.rival.pose), diagonal(0.05**2, 0.02**2), state.match)


@kernel
def correct(state: PoseFilter, local: LocalMap, points: np.ndarray) -> Pose:
    """Correct the pose by a scan that was taken at the odometry last predicted, and return it."""
    covariance, match, fading = state.covariance, state.match, math.exp(-state.travel)
    if len(points) >= FEWEST_HITS:
        _add_to_corner(covariance, diagonal(JITTER**2, JITTER**2))
    widest = major_axis(covariance[0, 0], covariance[0, 1], covariance[1, 1])[0]
    state.expected = max(fading * state.expected, 3 * math.sqrt(widest + covariance[2, 2]))
    for axis in range(3):
        state.corrections[axis] *= fading
    refine(
        local,
        points,
        as_pose(state.pose),
        plus(corner_of(covariance), diagonal(1e-10, 1e-10), 1.0),
        match,
    )
    is_telling = match.in_view >= TELLING
    # Where few walls are in reach, people alone spoil the score, and can hide them all.
    is_doubted = match.contradicted > 0.1 or match.in_view > 2 * (match.confirmed + TELLING)
    outvoted, state.outvoted = state.outvoted, 0
    if match.score < 0.5 and is_telling and is_doubted:
        _second_opinion(state, local, points, outvoted)
    state.is_at_odds = is_at_odds = match.fit < POOR and is_telling
    state.is_matched = match.hits >= FEWEST_HITS and not is_at_odds
    if state.is_matched:
        _update(state, match)
    # A crowd hides the walls too, but no beam then passes through them.
    doubt = 0.1 if match.contradicted > 0.3 else state.travel / 2
    state.unmatched = max(state.unmatched + (doubt if is_at_odds else -0.05), 0.0)
    state.pose[2] = wrap(state.pose[2])
    return as_pose(state.pose)
