"""Brings demonstrations into one frame by their scans, and makes the map that a policy keeps."""

from dataclasses import replace

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..datasets.scans import Scans
from ..task import Task
from .finishing import finish
from .localiser import Localiser
from .mapping import Drive
from .placing import Placer
from .scan_map import ScanMap

STRIDE = 0.2  # m between the scans that are matched, with a radian as one metre

NO_SCANS = "left out, as they have no scans"
APART = "mapped by themselves, as their scans show no place that is surely on an earlier route"
UNPLACED = (
    "corrections left out, as their scans do not tell where they were driven (record them again, "
    "from within the laser's reach of a corner or a door)"
)
NO_START = (
    "no run can start where these begin, as the laser sees too little there to tell the place "
    "(begin within its reach of a corner or a door)"
)


def register(task: Task, demos: Demonstrations) -> Demonstrations:
    """The demonstrations in the taught frame, with a `scan_map` in place of their `scans`.

    That frame is the odometry's at the start of the first. `notes` say what could not be placed.
    """
    if not demos.scans or not _can_use_scans(task):
        return demos
    demos.check(task, "the demonstrations")
    base, labels = task.columns(task.robot), demos.labels
    drives = {
        index: _drive(states[:, base].astype(float), scans, labels[index].route)
        for index, ((states, _), scans) in enumerate(zip(demos, demos.scans, strict=True))
        if len(scans) > 1 and scans.points.size
    }
    whole = [index for index in drives if not labels[index].is_correction]
    routes = {label.route for label in labels if not label.is_correction}
    if not whole or routes - {labels[index].route for index in whole}:
        return _without_scans(demos, "no drive of some route has any with a return")
    placer = Placer(list(drives.values()))
    apart = [index for index in whole if not placer.add_drive(drives[index])]
    paths = placer.settle()
    if joined := [i for i in drives if i not in whole and placer.add_correction(drives[i])]:
        paths = placer.settle()
    scan_map = finish(placer.map, placer.placed, paths, len(whole))
    if not len(scan_map.surfels):
        return _without_scans(demos, "they show nothing that lasts")
    placed = dict(zip(whole + joined, paths, strict=True))
    notes = _notes(
        (NO_SCANS, [index for index in range(len(demos)) if index not in drives]),
        (APART, apart),
        (UNPLACED, [index for index in drives if index not in placed]),
        (NO_START, [i for n, i in enumerate(whole) if not _can_start(scan_map, n, drives[i])]),
    )
    chosen = replace(demos, scans=(), scan_map=scan_map, notes=demos.notes + notes).select(
        sorted(placed)
    )
    chosen.states[:, base] = np.concatenate([placed[index] for index in sorted(placed)])
    return chosen


def _can_start(scan_map: ScanMap, start: int, drive: Drive) -> bool:
    localiser = Localiser(scan_map)
    return any(localiser.search_starts(points, [start]) for points in drive.points[:2])


def _notes(*findings: tuple[str, list[int]]) -> tuple[str, ...]:
    return tuple(
        f"{what}: episode{'s' * (len(which) > 1)} {', '.join(str(i + 1) for i in which):.200}"
        for what, which in findings
        if which
    )


def _can_use_scans(task: Task) -> bool:
    """A second thing with a place would be left behind in the old frame, and a `fixed_frame`
    such as `map` needs no correction."""
    placed = sum(entity.space.is_spatial for entity in task.entities.values())
    drifts = task.fixed_frame.rpartition("/")[2] in ("", "odom")
    return task.is_wheeled and task.unit == 1 and placed == 1 and drifts


def _without_scans(demos: Demonstrations, reason: str) -> Demonstrations:
    note = f"the scans are not used, as {reason}; the policy will go by its odometry alone"
    return replace(demos, scans=(), notes=(*demos.notes, note))


def _drive(odometry: np.ndarray, scans: Scans, route: str) -> Drive:
    """The first scan, the last, and one for each `STRIDE` between them."""
    moves = np.diff(np.column_stack([odometry[:, :2], np.unwrap(odometry[:, 2])]), axis=0)
    travel = np.cumsum(np.append(0, np.linalg.norm(moves, axis=1)))[scans.steps]
    chosen = np.union1d(np.unique(travel // STRIDE, return_index=True)[1], [len(scans) - 1])
    steps = scans.steps[chosen]
    points = [np.require(scans[index][1], np.float32, ("C", "W")) for index in chosen.tolist()]
    return Drive(
        route, odometry, steps, [(x, y, yaw) for x, y, yaw in odometry[steps].tolist()], points
    )
