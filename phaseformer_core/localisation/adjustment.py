"""Fits all places and all drives' poses at once, to every match and to the wheels."""

import numpy as np

from .growing_map import GrowingMap
from .mapping import KEY_SCAN, Drive
from .pose_filter import motion_noise
from .pose_graph import Edges, optimise
from .poses import between_poses, compose_poses, rotations
from .symmetric import as_matrix


def _corrected_odometry(odometry: np.ndarray, wheels: np.ndarray) -> np.ndarray:
    """The path (steps, 3) without the wheels' errors, from the origin, with yaw unwrapped."""
    forward, side, turn = between_poses(odometry[:-1], odometry[1:]).T
    turn = np.angle(np.exp(1j * turn))
    extra = wheels[1] * turn + wheels[2] * forward
    yaw = np.cumsum([0, *(turn + extra)])
    moves = (1 + wheels[0]) * (forward + 1j * side) * np.exp(1j * (yaw[:-1] + extra / 2))
    position = np.cumsum(np.append(0, moves))
    return np.column_stack([position.real, position.imag, yaw])


def adjust(growing: GrowingMap, drives: list[Drive]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The places' poses, and each drive's at every step.

    Tracking corrects a pose in one jump at a corridor's end. This spreads that over the corridor.
    """
    places = np.array(growing.poses)
    paths = [_corrected_odometry(drive.path, drive.wheels) for drive in drives]
    firsts = np.cumsum([len(places), *(len(drive.steps) for drive in drives)])
    poses, edges = [places], [_weak_links(growing)]
    for drive, path, first in zip(drives, paths, firsts, strict=False):
        sighted = _sightings(drive, first)
        poses.append(compose_poses(places[sighted.pairs[:, 0]], sighted.poses))
        edges += [sighted, _foundings(drive, first), _motions(drive, path[drive.steps], first)]
    joined = Edges(*map(np.concatenate, zip(*edges, strict=True)))
    fitted = optimise(np.concatenate(poses), joined, growing.roots, 3, robust=True)
    places, *at_scans = np.split(fitted, firsts[:-1])
    return places, [_at_every_step(*each) for each in zip(paths, drives, at_scans, strict=True)]


def _weak_links(growing: GrowingMap) -> Edges:
    """The links repeat what the scans say, and only hold a place that no scan is tied to."""
    seen = np.reshape([pose for pose, _ in growing.links.values()], (-1, 3))
    pairs = np.array(list(growing.links), int).reshape(-1, 2)
    return Edges(pairs, seen, np.tile(np.eye(3), (len(pairs), 1, 1)))


def _sightings(drive: Drive, first: int) -> Edges:
    sightings = (drive.sightings[scan] for scan in range(len(drive.steps)))
    places, poses, information, headings = map(np.array, zip(*sightings, strict=True))
    turns, pairs = rotations(-headings), np.column_stack([places, first + np.arange(len(places))])
    return Edges(pairs, poses, turns @ as_matrix(information) @ turns.transpose(0, 2, 1))


def _foundings(drive: Drive, first: int) -> Edges:
    pairs = np.array([(place, first + scan) for scan, place in drive.founded.items()], int)
    information = np.tile(np.linalg.inv(KEY_SCAN), (len(pairs), 1, 1))
    return Edges(pairs.reshape(-1, 2), np.zeros((len(pairs), 3)), information)


def _motions(drive: Drive, path: np.ndarray, first: int) -> Edges:
    moves, indices = between_poses(path[:-1], path[1:]), first + np.arange(len(path) - 1)
    forward, side, turn = moves.T
    roughness = np.array([drive.roughness[scan] for scan in range(1, len(path))]).reshape(-1, 2).T
    noise = np.stack(motion_noise(forward, side, abs(turn), abs(side), roughness), axis=-1)
    information = np.linalg.inv(as_matrix(noise) + KEY_SCAN / 4)
    return Edges(np.column_stack([indices, indices + 1]), moves, information)


def _at_every_step(path: np.ndarray, drive: Drive, at_scans: np.ndarray) -> np.ndarray:
    """Blend, by travel, where the wheels lead from the scan before and from the scan after."""
    steps, travel = drive.steps, np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=0), axis=1))
    after = np.searchsorted(steps, np.arange(len(path))).clip(max=len(steps) - 1)
    before = (after - 1).clip(min=0)
    early, late = (
        compose_poses(at_scans[scan], between_poses(path[steps[scan]], path))
        for scan in (before, after)
    )
    span = travel[steps[after]] - travel[steps[before]]
    share = ((travel - travel[steps[before]]) / np.maximum(span, 1e-9)).clip(0, 1)
    poses = early.copy()
    poses[:, :2] += share[:, None] * (late - early)[:, :2]
    turned = early[:, 2] + share * np.angle(np.exp(1j * (late - early)[:, 2]))
    poses[:, 2] = np.angle(np.exp(1j * turned))
    return poses
