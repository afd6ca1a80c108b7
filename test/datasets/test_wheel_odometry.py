"""Drift between drives is taken out, and real differences between starts are not."""

import numpy as np
import pytest
from scripted import TWIST, WHEELED, drive, noted, record, write_bag

from phaseformer_core import load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.geometry import between, compose
from phaseformer_core.localisation.drift import drift_warnings, measure_drift
from phaseformer_core.localisation.poses import compose_poses
from phaseformer_core.localisation.start_places import Drive, anchor_drives
from phaseformer_core.routes.diagnosis import describe, diagnose
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.task import load_task

MARK, TRIP = (0.0, 0.0, 0.0), (0.06, -0.08, 0.03)  # what each round trip adds to the odometry


def drifted(count, pose=MARK, trip=TRIP):
    for _ in range(count):
        pose = compose(trip, pose)
    return pose


def starts(demos):
    return demos.states[demos.episode_starts]


def recorded(folder, count=4, origin=MARK, frame="odom", **label):
    recording = Recording(folder, WHEELED)
    for index in range(count):
        events = drive(start=drifted(index), rate=10)
        record(recording, events, origin, frame=lambda *_: frame, **label)
        recording.save()
    return load_demonstrations(folder)


def test_a_recording_is_anchored_and_its_drift_reported(tmp_path):
    demos = recorded(tmp_path)
    assert np.ptp([states for states, _ in demos], axis=0).max() < 1e-9
    assert starts(demos)[3] == pytest.approx(MARK) and noted(demos, "odometry drifts: 3")
    report = describe(diagnose(demos, WHEELED, find_routes(demos, WHEELED)))
    assert "0.10 m and 1.7° a round trip; the wheels hold 0.2 m for about 24 m" in report


@pytest.mark.parametrize("options", [{"frame": "map"}, {"origin": None}, {"correction": True}])
def test_a_map_a_simulator_and_a_correction_are_left_alone(tmp_path, options):
    demos = recorded(tmp_path, 2, **options)
    assert starts(demos)[1] == pytest.approx(TRIP) and demos.drift is None


def test_plain_bags_are_anchored_unless_they_are_simulated(tmp_path):
    for index in range(2):
        events = drive(start=drifted(index, (3, 1, 1)), rate=10)
        write_bag(tmp_path / f"real/{index}", events)
        write_bag(tmp_path / f"sim/{index}", [(0, "/odom/_absolute", TWIST, (0, 0)), *events])
    assert starts(load_demonstrations(tmp_path / "real"))[1] == pytest.approx((3, 1, 1))
    assert load_demonstrations(tmp_path / "sim").drift is None
    assert load_demonstrations(tmp_path / "real", load_task("nav_dual_path")).drift is None


def arc(start, bend=0.0, length=8):
    heading = np.linspace(0, bend, 41)
    points = np.append(0, np.cumsum(length / 40 * np.exp(1j * heading[:-1])))
    return compose_poses(np.array(start), np.column_stack([points.real, points.imag, heading]))


def anchored(paths, names=None, trip=TRIP):
    """The first poses after anchoring, of true paths that were recorded with growing drift."""
    seen = [compose_poses(np.array(drifted(i, trip=trip)), path) for i, path in enumerate(paths)]
    drives = [Drive(*pair, "mark") for pair in zip(seen, names or [""] * len(seen), strict=True)]
    offsets, drift = anchor_drives(drives, np.zeros(3), None)
    return compose_poses(offsets, np.array([poses[0] for poses in seen])), drift


@pytest.mark.parametrize("names", [None, ["out", "on"] * 10])
def test_a_route_still_begins_where_another_ends(names):
    out = arc(MARK, 1)
    firsts, _ = anchored([out, arc(out[-1], -1)] * 10, names, trip=(0.02, 0.02, 0.01))
    assert np.abs(firsts[::2]).max() < 1e-9 and np.ptp(firsts[1::2], axis=0).max() < 1e-9
    assert between(out[-1], firsts[1]) == pytest.approx(MARK, abs=0.12)


def test_two_ways_from_one_mark_share_it_however_far_the_odometry_has_gone():
    firsts, drift = anchored([arc(MARK, 1)] * 15 + [arc(MARK, -1)] * 15)
    assert np.abs(firsts).max() < 1e-9 and drift["anchored"] == 30


@pytest.mark.parametrize("sides", [[1, -1] * 4, [1] * 4 + [-1] * 4])
def test_two_ways_that_only_their_starts_tell_apart_keep_them(sides):
    firsts, _ = anchored([arc((0, 0.1 * side, 0), side) for side in sides], trip=(0.005, 0, 0.001))
    assert firsts[:, 1] == pytest.approx(0.1 * np.array(sides), abs=0.01)


def test_starts_that_were_varied_on_purpose_are_kept():
    offsets = np.random.default_rng(0).normal(0, (0.1, 0.1, 0.05), (8, 3))
    paths = [arc(MARK, 1) + np.outer(np.linspace(1, 0, 41) ** 4, offset) for offset in offsets]
    firsts, drift = anchored(paths, trip=MARK)
    assert firsts == pytest.approx(offsets) and drift is None


def test_a_route_that_is_longer_than_the_wheels_hold_is_warned_of():
    ends = np.random.default_rng(0).normal(0, (0, 0.25), (400, 2))
    drift = measure_drift(np.empty((0, 2)), [ends], [50], None)
    assert drift["trusted"] == pytest.approx(20, rel=0.05) and drift_warnings(drift)
    assert not drift_warnings(measure_drift(np.empty((0, 2)), [ends], [50], 0.6))
