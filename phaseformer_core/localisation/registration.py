"""Brings demonstrations into one frame by their scans, and makes the map that a policy keeps."""

from dataclasses import replace

import numpy as np

from ..datasets.demonstrations import Demonstrations, EpisodeLabel
from ..datasets.scans import Scans
from ..geometry import compose
from ..task import Task
from .adjustment import adjust
from .anchoring import anchor
from .growing_map import GrowingMap
from .localiser import Localiser
from .mapping import Drive, Mapper, Sighting
from .place_search import Window
from .pose_arrays import between_all
from .scan_map import ScanMap
from .surfels import fuse, laser_reach

STRIDE = 0.2  # m between the scans that are matched, with a radian as one metre
FUSED = 32  # scans, at most, in a place's final map
GAP = 10.0  # m between parts of the map that no drive joins


def register(task: Task, demos: Demonstrations) -> Demonstrations:
    """The demonstrations in the taught frame, with a `scan_map` in place of their `scans`.

    That frame is the odometry's at the start of the first. `notes` say what could not be placed.
    """
    scanned = [i for i, scans in enumerate(demos.scans) if len(scans) > 1 and scans.points.size]
    if not demos.scans or not _can_use_scans(task):
        return demos
    if reason := _why_too_few(demos, scanned):
        return _without_scans(demos, reason)
    base = task.columns(task.robot)
    odometry = [states[:, base].astype(float) for states, _ in demos]
    drives = {index: _drive(odometry[index], demos.scans[index]) for index in scanned}
    growing, notes = _map_drives(demos, drives)
    kept = [index for index, drive in drives.items() if drive.sightings]
    if unscanned := [str(index + 1) for index in range(len(demos)) if index not in drives]:
        notes.append(f"left out, as they have no scans: episodes {', '.join(unscanned):.200}")
    placed, chosen = [drives[index] for index in kept], replace(demos, scans=()).select(kept)
    places, paths = adjust(growing, placed, [odometry[index] for index in kept])
    _set_parts_apart(growing, placed, places, paths)
    whole = [i for i, label in enumerate(chosen.labels) if not label.is_correction]
    surfels = _fuse_all(growing, places, placed, paths)
    if not any(map(len, surfels)):
        return _without_scans(demos, "they show nothing that lasts")
    scan_map = _pack(
        growing, places, surfels, [(paths[i][0], placed[i].sightings[0].place) for i in whole]
    )
    localiser = Localiser(scan_map)
    for number, index in enumerate(whole):
        if not any(
            localiser.search_starts(points, [number]) for points in placed[index].points[:2]
        ):
            notes.append(
                f"episode {kept[index] + 1} begins where the laser sees too little to tell the "
                "place, so no run can start there; begin within its reach of a corner or a door"
            )
    states = chosen.states.copy()
    states[:, base] = np.concatenate(paths)
    return replace(chosen, states=states, scan_map=scan_map, notes=(*demos.notes, *notes))


def _can_use_scans(task: Task) -> bool:
    """A second thing with a place would be left behind in the old frame, and a `fixed_frame`
    such as `map` needs no correction."""
    placed = sum(entity.space.is_spatial for entity in task.entities.values())
    drifts = task.fixed_frame.rpartition("/")[2] in ("", "odom")
    return task.is_wheeled and task.unit == 1 and placed == 1 and drifts


def _why_too_few(demos: Demonstrations, scanned: list[int]) -> str:
    """Episodes with no scans cannot be placed, and are left out only if the rest will do."""
    whole = {i: label.route for i, label in enumerate(demos.labels) if not label.is_correction}
    if lacking := set(whole.values()) - {whole[i] for i in scanned if i in whole}:
        return (
            f"no drive of route {min(lacking)!r} has a return"
            if min(lacking)
            else "no drive has a return"
        )
    return "" if whole else "there are only corrections"


def _without_scans(demos: Demonstrations, reason: str) -> Demonstrations:
    note = f"the scans are not used, as {reason}; the policy will go by its odometry alone"
    return replace(demos, scans=(), notes=(*demos.notes, note))


def _drive(odometry: np.ndarray, scans: Scans) -> Drive:
    """The first scan, the last, and one for each `STRIDE` between them."""
    moves = np.diff(np.column_stack([odometry[:, :2], np.unwrap(odometry[:, 2])]), axis=0)
    travel = np.cumsum(np.append(0, np.linalg.norm(moves, axis=1)))[scans.steps]
    chosen = np.union1d(np.unique(travel // STRIDE, return_index=True)[1], [len(scans) - 1])
    steps = scans.steps[chosen]
    points = [np.require(scans[index][1], np.float32, ("C", "W")) for index in chosen.tolist()]
    return Drive(steps, [(x, y, yaw) for x, y, yaw in odometry[steps].tolist()], points)


def _map_drives(demos: Demonstrations, drives: dict[int, Drive]) -> tuple[GrowingMap, list[str]]:
    """Oldest first. One that is not on the map waits for the rest, which may lead to it."""
    reach = laser_reach([points for drive in drives.values() for points in drive.points[:500]])
    mapper, labels, notes = Mapper(reach), demos.labels, []
    waiting = sorted(drives, key=lambda index: labels[index].is_correction)
    while waiting and not labels[waiting[0]].is_correction:
        if mapper.map.roots:
            notes.append(
                f"episode {waiting[0] + 1} shares no place with the earlier ones that its scans "
                "can tell, and is mapped by itself"
            )
        mapper.begin_part(drives[waiting.pop(0)])
        for _ in range(2):
            before = len(waiting)
            waiting = [i for i in waiting if not _add(mapper, drives, i, labels)]
            if len(waiting) == before:
                break
    notes += [
        f"episode {index + 1}, a correction, is left out: its scans do not tell where it was "
        "driven; record it again, from within the laser's reach of a corner or a door"
        for index in waiting
    ]
    return mapper.map, notes


def _add(
    mapper: Mapper, drives: dict[int, Drive], index: int, labels: tuple[EpisodeLabel, ...]
) -> bool:
    """A drive most likely begins where its route did before, or else where any began or ended."""
    mapped = {i: drive for i, drive in drives.items() if drive.sightings}
    own = [drive.sightings[0] for i, drive in mapped.items() if labels[i] == labels[index]]
    ends = [drive.sightings[i] for drive in mapped.values() for i in (0, len(drive.steps) - 1)]
    likely = (
        [] if labels[index].is_correction else [_around(mapper.map, each) for each in (own, ends)]
    )
    if found := anchor(mapper.map, drives[index], likely):
        mapper.add(drives[index], *found)
    return bool(found)


def _around(growing: GrowingMap, ends: list[Sighting]) -> list[Window]:
    """Once for each place and heading."""
    distinct = {(end.place, round(2 * end.pose[2])): end for end in ends}.values()
    return [Window(e.place, compose(growing.poses[e.place], e.pose), 1.0, 0.8) for e in distinct]


def _set_parts_apart(
    growing: GrowingMap, drives: list[Drive], places: np.ndarray, paths: list[np.ndarray]
) -> None:
    """Move each further part of the map clear of the others, so that no routes seem to meet."""
    edge, everything = places[0, 0], set(range(len(places)))
    for root in growing.roots:
        part = list(growing.paths_from(root, everything))
        shift = edge + GAP - places[part, 0].min() if root else 0.0
        places[part, 0] += shift
        edge = places[part, 0].max()
        for drive, path in zip(drives, paths, strict=True):
            path[:, 0] += shift * (drive.sightings[0].place in part)


def _fuse_all(
    growing: GrowingMap, places: np.ndarray, drives: list[Drive], paths: list[np.ndarray]
) -> list[np.ndarray]:
    """Each place's surfels anew, from the scans of all drives."""
    taken: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in places]
    for drive, path in zip(drives, paths, strict=True):
        for scan, pose in enumerate(path[drive.steps]):
            place = drive.founded.get(scan, drive.sightings[scan].place)
            taken[place].append((drive.points[scan], pose))
    surfels = []
    for place, neighbours in enumerate(growing.neighbours):
        near = [scan for other in (place, *neighbours) for scan in taken[other]]
        chosen = _spread_over_headings(np.array([pose[2] for _, pose in near]))
        points, poses = zip(*(near[index] for index in chosen), strict=True)
        surfels.append(fuse(points, between_all(places[place], np.array(poses)), growing.reach))
    return surfels


def _spread_over_headings(headings: np.ndarray) -> np.ndarray:
    """Up to FUSED indices. A laser may see only ahead, so a rare heading must not be outvoted."""
    _, group, sizes = np.unique(headings // 0.5, return_inverse=True, return_counts=True)
    weights = np.cumsum(sizes[group] ** -0.5)
    return np.unique(np.searchsorted(weights, np.linspace(0, weights[-1], FUSED)))


def _pack(
    growing: GrowingMap,
    places: np.ndarray,
    surfels: list[np.ndarray],
    starts: list[tuple[np.ndarray, int]],
) -> ScanMap:
    links, counts = np.reshape(list(growing.links), (-1, 2)), [len(each) for each in surfels]
    parts = places, links, counts, np.concatenate(surfels), *zip(*starts, strict=True)
    return ScanMap(*(np.array(part, np.float32) for part in parts))
