"""One scan of 360 beams matched to a local map: ours beside kiss-icp and small_gicp.

pip install kiss-icp small_gicp
python benchmarks/scan_matching.py intel-corrected.log.gz      for docs/localisation.md

Rays are cast on the log's floor. Each method gets the same nine scans for its map and the same
guess, on one thread. Building the map is not timed.
"""

import sys
import time

import numpy as np
import small_gicp
from carmen import read_log
from kiss_icp.pybind import kiss_icp_pybind as kiss

from phaseformer_core.localisation.local_map import LocalMap, load
from phaseformer_core.localisation.poses import compose_poses, move_points, rotations
from phaseformer_core.localisation.scan_matching import Match, refine
from phaseformer_core.localisation.surfels import fuse, laser_reach
from phaseformer_core.localisation.symmetric import diagonal
from phaseformer_core.sims.navigation.floors import boxes_of_hits
from phaseformer_core.sims.navigation.laser import Scanner
from phaseformer_core.sims.navigation.settings import Laser

GUESS = 0.03, 0.03, 0.02  # σ of the guess, in m and rad


def lifted(points, heights=(0.0,)):
    return np.vstack([np.column_stack([points, np.full(len(points), z)]) for z in heights])


def as_matrix(pose):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = rotations(pose[2]), pose[:2]
    return matrix


def as_pose(matrix):
    return matrix[0, 3], matrix[1, 3], np.arctan2(matrix[1, 0], matrix[0, 0])


def ours(scans, poses, points, guess):
    scans, points = [scan.astype(np.float32) for scan in scans], points.astype(np.float32)
    local, match, covariance = LocalMap.zeros(), Match.zeros(), diagonal(*np.square(GUESS[1:]))
    load(local, fuse(scans, poses, laser_reach(scans)), (0.0, 0.0, 0.0))
    guess = tuple(guess.tolist())
    return lambda: refine(local, points, guess, covariance, match) or match.pose


def kiss_icp(voxel, kernel):
    def prepare(scans, poses, points, guess):
        voxels = kiss._VoxelHashMap(voxel, 100.0, 20)
        voxels._add_points(
            kiss._Vector3dVector(lifted(np.vstack(list(map(move_points, poses, scans)))))
        )
        align = kiss._Registration(500, 1e-4, 1)._align_points_to_map
        source, start = kiss._Vector3dVector(lifted(points)), as_matrix(guess)
        return lambda: as_pose(align(source, voxels, start, 0.2, kernel))

    return prepare


def gicp(kind):
    def prepare(scans, poses, points, guess):
        # Walls need a height, or every normal would point up.
        walls = lifted(np.vstack(list(map(move_points, poses, scans))), np.linspace(-0.2, 0.2, 5))
        target, tree = small_gicp.preprocess_points(walls, 0.07)
        source, start = small_gicp.PointCloud(lifted(points)), as_matrix(guess)
        options = {"registration_type": kind, "max_correspondence_distance": 0.1}
        return lambda: as_pose(
            small_gicp.align(target, source, tree, start, **options).T_target_source
        )

    return prepare


METHODS = {
    "Ours": ours,
    "kiss-icp, 0.1 m voxels": kiss_icp(0.1, 0.03),
    "kiss-icp, 0.3 m voxels": kiss_icp(0.3, 0.03),
    "small_gicp, point to plane": gicp("PLANE_ICP"),
    "small_gicp, point to point": gicp("ICP"),
}


def problems(path, laser):
    poses, scans = read_log(path)
    hits, random = np.vstack(list(map(move_points, poses, scans))), np.random.default_rng(0)
    boxes = np.array(boxes_of_hits(hits - hits.min(axis=0)))
    scanner, nobody = Scanner(laser, random), np.empty((0, 3))
    for centre in (poses - (*hits.min(axis=0), 0))[::3]:
        taken = random.uniform(-0.25, 0.25, (10, 3))
        seen = [scanner.ranges(pose, boxes, nobody) for pose in compose_poses(centre, taken)]
        *scans, points = map(scanner.points, seen)
        if len(points) > 100:
            yield taken[-1], (scans, taken[:-1], points, random.normal(taken[-1], GUESS))


def measure(path, laser):
    results = {name: [] for name in METHODS}
    for truth, problem in problems(path, laser):
        for name, prepare in METHODS.items():
            match, began = prepare(*problem), time.thread_time()
            pose = match()
            seconds = time.thread_time() - began
            results[name].append((1e6 * seconds, 1e3 * np.hypot(*(pose - truth)[:2])))
    return {name: np.quantile(rows, [0.5, 0.95], axis=0) for name, rows in results.items()}


if __name__ == "__main__":
    print("| Beams | Method | µs, median | 95% | Error, mm, median | 95% |\n" + "|---" * 6 + "|")
    for label, laser in ("All clear", Laser()), ("A fifth on clutter", Laser(clutter=0.2)):
        for name, figures in measure(sys.argv[1], laser).items():
            print(
                "| {} | {} | {:.0f} | {:.0f} | {:.1f} | {:.1f} |".format(
                    label, name, *figures.T.flat
                )
            )
