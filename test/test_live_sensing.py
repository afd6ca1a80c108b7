"""The ROS-free side of a live laser, of TF and of the mark that a run uses up."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs

from phaseformer_core import Controller, load_task
from phaseformer_core.localisation.fixed_frame import FixedFrame
from phaseformer_core.localisation.origin import Origin
from phaseformer_core.localisation.poses import between_poses, move_points
from phaseformer_core.localisation.transforms import TransformTree, spatial_pose
from phaseformer_core.messages import Reading
from phaseformer_core.messages.scan import Sweep, read_scan
from phaseformer_core.messages.tf import Transform
from phaseformer_core.robot.scan_feed import ScanFeed
from phaseformer_core.robot.supervisor import Supervisor
from phaseformer_core.sims.base import make_simulator

POST, CENTRE = np.array([[2.0, 1.0]]), np.eye(4)


def post_at(seconds):
    """A robot's pose as it turns through ±π, and the post as it sees that."""
    pose = np.array([0.5 * seconds, 0.0, math.remainder(2.2 + seconds, math.tau)])
    return pose, move_points(between_poses(pose, np.zeros(3)), POST)


@pytest.mark.parametrize(
    ("pose_clock", "scan_clock", "taken", "delay"),
    [
        (1e6, 1e6, 0.93, 0.3),
        (1e6, 1e6, 1.01, -0.02),
        (1e6, 5.0, 0.93, 0.0),
        (None, None, 0.93, 0.0),
    ],
    ids=["late", "before its pose", "on another clock", "unstamped"],
)
def test_a_scan_is_moved_from_the_pose_of_its_own_time(pose_clock, scan_clock, taken, delay):
    feed, seen = ScanFeed(), []
    events = [(0.05 * step, False) for step in range(40)] + [(taken + delay, True)]
    for now, is_scan in sorted(events):
        if is_scan:
            stamp = round(1e9 * (scan_clock + taken)) if scan_clock else 0
            feed.add_scan(Sweep(post_at(taken)[1], stamp, "", 0.0), CENTRE, now)
            continue
        feed.add_pose(post_at(now)[0], round(1e9 * (pose_clock + now)) if pose_clock else 0, now)
        if (scan := feed.take()) is not None:
            seen.append(scan - post_at(now)[1])
    assert len(seen) == 1 and np.abs(seen).max() < 1e-4


@pytest.mark.parametrize("pace", [0.0, 0.5])
def test_scans_that_repeat_or_fall_behind_are_of_no_use(pace):
    feed = ScanFeed()
    for now in np.arange(1, 60) / 10:
        feed.add_pose((0, 0, 0), round(1e9 * now), now)
        feed.add_scan(Sweep(POST, round(1e9 * (1 + pace * now)), "", 0.0), CENTRE, now)
    assert 0 < feed.heard < 3


def test_too_close_is_an_obstacle_but_no_wall():
    limits = {"range_min": 0.12, "range_max": 3.5, "angle_increment": 0.1, "time_increment": 0}
    message = SimpleNamespace(ranges=[-math.inf, math.inf, math.nan], angle_min=0.0, **limits)
    assert not len(read_scan(message).points)
    assert read_scan(message, too_close=True).points.tolist() == [pytest.approx([0.12, 0])]


class Office:
    """The shipped policy under a Supervisor, in its simulator."""

    def __init__(self):
        self.world, self.feed, self.now = make_simulator(load_task("office")), ScanFeed(), 0.0
        self.controller, self.sent = Controller.load("office", footprint=0.2), [np.zeros(2)]
        self.supervisor = Supervisor(self.controller, self.sent.append, int, scans=self.feed)
        self.world.reset(3)

    def run(self, steps, estimator=None):
        for _ in range(steps):
            pose, self.now = self.world.step(self.sent[-1]), self.now + 0.1
            self.feed.add_pose(pose, stamp := round(1e9 * self.now), self.now)
            if (points := self.world.scan()) is not None:
                self.feed.add_scan(Sweep(points, stamp, "", 0.0), CENTRE, self.now)
            if (dt := self.supervisor.observe(pose, self.now, self.now)) is not None:
                sensed = estimator and self.supervisor.sense(pose, dt)
                self.supervisor.act(pose, dt, self.now, sensed and estimator(*sensed, dt))


def test_an_estimator_with_no_scans_keeps_the_same_phase_at_an_obstacle():
    scales, blind, runs = [], Controller.load("office", monitors=[lambda *_: scales[-1]]), []

    def estimator(placed, scale, dt):
        scales.append(scale)
        return blind.step(placed, dt).phase

    for source in None, estimator:
        (office := Office()).run(5)
        office.world.boxes = np.vstack([office.world.boxes, [2.6, 2.9, 1.3, 1.9]])
        assert not office.supervisor.refusal(office.now)
        office.supervisor.start()
        office.run(80, source)
        assert office.supervisor.route_state(office.now, None).held
        runs.append(np.array(office.sent))
    assert runs[0] == pytest.approx(runs[1], abs=1e-6) and not runs[0][-1].any()


@pytest.mark.parametrize("place", [(7.1, 3.0, -1.57), (1.2, 1.6, 1.5), (12.9, 8.0, 1.57), None])
def test_a_robot_that_is_carried_from_the_start_does_not_start(place):
    (office := Office()).run(10)
    assert not office.supervisor.refusal(office.now, search=False)
    if place:
        office.world.place(place)
    else:  # into a hall whose walls are out of reach
        office.world.boxes = np.array([[90.0, 91, 90, 91]])
    office.run(10)
    for search in True, False:
        assert "laser does not show" in office.supervisor.refusal(office.now, search)


def test_states_go_into_the_fixed_frame_and_targets_back():
    task = structs.replace(load_task("pusht"), fixed_frame="table", unit=1.0)
    fixed, tree, reading = FixedFrame(task), TransformTree(), Reading((1.0, 0.0), 7, "arm")

    def placed(now):
        assert fixed.is_foreign(task.robot, "arm")
        return fixed.transformed(task.robot, reading, spatial_pose(reading.values), tree, now)

    assert placed(0.0) is None and "TF does not say" in fixed.problem(tree, 0.0)
    tree.add([Transform("table", "arm", spatial_pose((2, 3, math.pi / 2)), 5)], 0.0)
    assert placed(1.0) == (pytest.approx((2, 4)), 7, "table")
    assert fixed.to_robot((2, 4), task.robot_part) == pytest.approx((1, 0))
    assert placed(3.0) is None and "TF has not said" in fixed.problem(tree, 3.0)


def test_a_used_mark_holds_with_its_anchor_but_starts_no_other_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ours, theirs = (Origin(load_task("wheeled"), "/odom") for _ in range(2))
    ours.mark((1.0, 2.0, 0.0), driver := frozenset("a"))
    ours.anchor = 3.0, 0.0, 0.0
    assert not ours.problem(needed=True, fresh=True)
    ours.use()
    theirs.refresh(driver)
    assert theirs.transform == (2, -2, 0) and not theirs.problem(needed=True)
    assert "fresh mark" in theirs.problem(needed=True, fresh=True)
