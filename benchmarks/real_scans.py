"""How well later passes are placed against the first, on a log of real scans with drift added.

python benchmarks/real_scans.py freiburg-079-corrected.log.gz      for docs/localisation.md
"""

import sys
import time
from itertools import pairwise

import numpy as np
from carmen import read_log
from scipy.spatial import cKDTree

from phaseformer_core import Demonstrations, Scans, load_task, register
from phaseformer_core.localisation.poses import between_poses
from phaseformer_core.sims.navigation.odometry import Odometry
from phaseformer_core.sims.navigation.settings import Drift

DRIFT = Drift(distance=2, turn=3, veer=3, slip=0.005)
NEAR, EARLIER = 0.5, 20.0  # m from a first pass, and m of driving since


def drifted(poses, random):
    odometry = Odometry(DRIFT, poses[0], random)
    path = [odometry.pose]
    for before, after in pairwise(poses.tolist()):
        odometry.advance(before, after)
        path.append(odometry.pose)
    return np.array(path)


def first_passes(poses):
    """Pairs of scans: each that comes back to a spot, and the first that was taken there."""
    driven = np.cumsum(np.linalg.norm(np.diff(poses[:, :2], axis=0, prepend=poses[:1, :2]), axis=1))
    first = np.array(list(map(min, cKDTree(poses[:, :2]).query_ball_point(poses[:, :2], NEAR))))
    later = np.flatnonzero(driven - driven[first] > EARLIER)
    return first[later], later


def row(poses, scans, episodes, reach, seed):
    random, task = np.random.default_rng(seed), load_task("wheeled")
    parts = np.array_split(np.arange(len(poses)), episodes)
    scans = [points[np.hypot(*points.T) < reach] for points in scans]
    demos = Demonstrations.from_episodes(
        [(drifted(poses[part], random), np.zeros((len(part), 2))) for part in parts],
        task.rate,
        scans=[Scans.of(enumerate(scans[i] for i in part)) for part in parts],
    )
    began = time.process_time()
    placed = register(task, demos).states
    seconds, (first, later) = time.process_time() - began, first_passes(poses)
    errors = between_poses(placed[first], placed[later]) - between_poses(poses[first], poses[later])
    median, most = 100 * np.quantile(np.hypot(*errors.T[:2]), [0.5, 0.95])
    figures = f"{len(later)} | {median:.1f} | {most:.1f} | {seconds:.1f}"
    return f"| {episodes} | {reach:g} | {seed} | {figures} |"


if __name__ == "__main__":
    log = read_log(sys.argv[1])
    print("| Episodes | Reach, m | Seed | Later scans | Median, cm | 95%, cm | CPU s |")
    print("|---" * 7 + "|")
    for episodes, reach in (1, 40), (8, 40), (1, 3.5), (8, 3.5):
        for seed in range(3):
            print(row(*log, episodes, reach, seed), flush=True)
