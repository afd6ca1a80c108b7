"""The navigation simulator's laser, drifting wheels, people, furniture and driver."""

import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from phaseformer_core import InputError, Step, evaluate, load_task, make_simulator
from phaseformer_core.geometry import between, compose
from phaseformer_core.sims.navigation.floors import boxes_of_grid, boxes_of_hits, random_office
from phaseformer_core.sims.navigation.room import clearance, gaps
from phaseformer_core.sims.scene import placed

TASK = load_task("nav_dual_path")
HALL = {"kind": "navigation", "size": [20, 6], "radius": 0.2, "boxes": [], "start": [1, 3, 0]}
HALL |= {"start_spread": [0, 0], "routes": [{"waypoints": [], "goal": [12, 3]}]}
HALL |= {"goal_spread": 0, "goal_radius": 0.03}
DRIFT = {"distance": 2, "turn": 3, "veer": 3}


def hall(seed=0, **keys):
    simulator = make_simulator(replace(load_task("wheeled"), simulator=HALL | keys))
    simulator.reset(seed)
    return simulator


def every_hit(origin, angles, boxes):
    """The range along each beam, by trying it on every box."""
    rays = np.column_stack([np.cos(origin[2] + angles), np.sin(origin[2] + angles)]) + 1e-30
    crossings = (boxes.reshape(-1, 2, 2) - np.reshape(origin[:2], (2, 1))) / rays[:, None, :, None]
    enters, leaves = crossings.min(axis=3).max(axis=2).clip(0), crossings.max(axis=3).min(axis=2)
    return np.where(enters <= leaves, enters, np.inf).min(axis=1)


@given(st.integers(0, 10**6), st.sampled_from([2.0, 4.7, math.tau]), st.integers(2, 400))
def test_a_scan_is_what_trying_every_box_gives(seed, span, beams):
    random = np.random.default_rng(seed)
    corners, mounting = (
        random.uniform(0, (20, 6), (40, 2)),
        random.uniform(-1, 1, 3) * (0.2, 0.2, 3),
    )
    boxes = np.stack([corners, corners + random.uniform(0.02, 1.5, (40, 2))], 2).reshape(-1, 4)
    laser = {"noise": 0, "nearest": 0, "span": span, "beams": beams, "mounting": mounting.tolist()}
    simulator = hall(laser=laser | {"rate": 10})
    simulator.boxes = np.vstack([simulator.boxes, boxes])
    for pose in random.uniform((0, 0, -3), (20, 6, 3), (3, 3)):
        simulator.place(pose)
        simulator.step((0, 0))
        expected = every_hit(compose(pose, mounting), simulator.scanner.angles, simulator.boxes)
        assert simulator.ranges() == pytest.approx(np.where(expected < 3.5, expected, np.inf))
        for x, y in placed(simulator.scan(), pose):
            assert clearance(x, y, simulator.boxes)[0] < 1e-6


def test_scans_come_at_their_rate_with_their_noise_and_blocked_beams():
    clear, simulator = (
        hall(laser={"reach": 30, "rate": 4} | keys) for keys in ({"noise": 0}, {"blocked": 0.2})
    )
    scans = [simulator.ranges() for _ in range(100) if simulator.step((0, 0), 0.02) is not None]
    errors = np.array([scan for scan in scans if scan is not None]) - clear.ranges()
    assert np.isinf(errors).sum(axis=1).tolist() == [72] * 8
    assert errors[np.isfinite(errors)].std() == pytest.approx(0.015, rel=0.05)
    cluttered = hall(laser={"reach": 30, "noise": 0, "clutter": 0.2}).ranges()
    assert 0.15 < np.mean(cluttered < clear.ranges()) <= 0.2


def test_wheels_drift_by_up_to_what_the_task_says():
    errors = []
    for seed in range(100):
        simulator = hall(seed, drift=DRIFT)
        poses = [simulator.observe(), simulator.step((1, 0), 10)]
        poses += [simulator.step((0, math.pi / 2), 1) for _ in range(4)]
        assert simulator.state == pytest.approx((11, 3, 0))
        x, y, veer = between(*poses[:2])
        turn = between(poses[1], poses[-1])[2]
        errors.append((10 * (math.hypot(x, y) - 10), math.degrees(turn), math.degrees(veer)))
    assert np.max(errors, axis=0) == pytest.approx((2, 3, 3), rel=0.1)
    assert np.min(errors, axis=0) == pytest.approx((-2, -3, -3), rel=0.1)
    assert math.dist(poses[0][:2], (1, 3)) > 1
    assert hall(drift=DRIFT | {"arbitrary_frame": False}).observe().tolist() == [1, 3, 0]


def test_sensors_change_neither_the_starts_nor_the_plans():
    plain = make_simulator(TASK)
    keys = {"laser": {"noise": 0, "rate": 3}, "drift": {"arbitrary_frame": True}}
    sensing = make_simulator(replace(TASK, simulator=TASK.simulator | keys))
    assert sensing.reset(3).tolist() != plain.reset(3).tolist() == sensing.state.tolist()
    true, sensed = plain.demonstrate(2), sensing.demonstrate(2)
    sensed.check(TASK, "planned")
    assert not true.scans and sensed.actions.tolist() == true.actions.tolist()
    for (poses, _), (odometry, _), scans in zip(true, sensed, sensed.scans, strict=True):
        assert between(odometry[0], odometry[-1]) == pytest.approx(between(poses[0], poses[-1]))
        assert len(scans) == 23
        step, points = scans[9]
        assert max(abs(clearance(*p, plain.boxes)[0]) for p in placed(points, poses[step])) < 1e-5


def test_an_episode_gives_the_controller_odometry_and_scans_and_keeps_the_truth():
    class Listener(list):
        def reset(self, seed, route):
            self.clear()

        def step(self, observation, dt, scan=None):
            self.append((observation, scan))
            return Step(np.array([1.0, 0]), 0.0, len(self) == 6, "phase")

    simulator, heard = hall(laser={}, drift=DRIFT, people=[{"path": [[9, 1], [9, 5]]}]), Listener()
    (episode,) = evaluate(heard, simulator, [0])
    assert [scan is not None for _, scan in heard] == [True, False] * 3
    assert episode.states[5] == pytest.approx((1.5, 3, 0))
    assert between(heard[0][0], heard[5][0]) == pytest.approx((0.5, 0, 0), abs=0.011)
    assert heard[0][0] != pytest.approx(episode.states[0], abs=1)
    assert episode.people.shape == (len(episode.states), 1, 3)


def test_a_person_steps_in_once_is_seen_and_can_be_hit():
    person = {"path": [[5, 4.5], [5, 3]], "steps_in": 3.05, "stays": 4}
    simulator = hall(people=[person], laser={"noise": 0, "rate": 10})
    places = [simulator.people[0, 1] for t in range(150) if simulator.step((t < 20, 0)) is not None]
    assert places[:10] == [4.5] * 9 + [4.4] and places[-50:] == [4.5] * 50
    assert places.count(3) == pytest.approx(40, abs=1)
    simulator.reset(0)
    for _ in range(30):
        simulator.step((1, 0))
    assert simulator.ranges()[180] == pytest.approx(0.8)
    shapes = simulator.scene().moving_shapes(simulator.state)
    assert shapes[0].role == "person" and shapes[0].outline.mean(axis=0) == pytest.approx((5, 3))
    for _ in range(10):
        simulator.step((1, 0))
    assert simulator.failure == "collision" and simulator.state[0] < 4.75


@pytest.mark.parametrize("seed", range(5))
def test_people_keep_walking_and_keep_off_a_robot_at_rest(seed):
    simulator = hall(seed, people=[{"path": [[0.3, 3], [5, 3], [5, 5]], "stays": 0}])
    places = [simulator.people[0, :2] for _ in range(200) if simulator.step((0, 0)) is not None]
    assert np.linalg.norm(np.array(places) - (1, 3), axis=1).min() == pytest.approx(1.15, abs=0.05)
    assert np.ptp(places[100:], axis=0)[1] == pytest.approx(2) and not simulator.failure


@pytest.mark.parametrize("keys", [{}, {"steps_in": 9}])
def test_a_person_who_is_cornered_by_the_robot_squeezes_past(keys):
    simulator = hall(people=[{"path": [[4, 5], [5, 3]]} | keys])
    while simulator.people[0, 1] > 3:
        simulator.step((0, 0))
    simulator.place((4.3, 3, 0))
    places = [simulator.people[0, 1] for _ in range(80) if simulator.step((0, 0)) is not None]
    assert max(places) == 5 and not simulator.failure


def test_a_driver_takes_named_routes_in_turn_and_gives_way():
    routes = [{"waypoints": [[6, 3]], "goal": [9, y], "name": f"to {y}"} for y in (1, 5)]
    people = [{"path": [[4, 1], [4, 3]], "stays": 6}, {"path": [[2, 5], [2, 3]], "steps_in": 9}]
    simulator = hall(driver={"drives": 2}, routes=routes, people=people, laser={})
    demos = simulator.demonstrate()
    assert [label.route for label in demos.labels] == ["to 1", "to 5"] * 2
    ends = demos.states[demos.episode_ends - 1, :2]
    assert ends == pytest.approx(np.array([(9, 1), (9, 5)] * 2), abs=0.015)
    assert [len(scans) for scans in demos.scans] == ((demos.lengths + 1) // 2).tolist()
    resting = demos.states[~demos.actions.any(axis=1), 0]
    assert ((resting > 2.3) & (resting < 3.5)).sum() > 10
    assert simulator.on_goal
    simulator.route = "to 1"
    assert not simulator.on_goal
    assert len(simulator.people) == 1 and len(hall(people=people).people) == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_random_office_can_be_driven_after_its_furniture_has_moved(seed):
    office = random_office(np.random.default_rng(seed), 40)
    office["furniture"] |= {"moved": 0.3, "by": 1.0}
    simulator = hall(**office, radius=0.25, driver={}, disturbances={"delay": 0.1})
    given, pieces = np.array(office["furniture"]["boxes"]), len(office["furniture"]["boxes"])
    assert np.mean((simulator.boxes[:pieces] != given).any(axis=1)) == pytest.approx(0.3, abs=0.12)
    assert min(gaps(box, simulator.courses[0].poses[:, :2]).min() for box in simulator.boxes) > 0.35
    while not (simulator.expert_is_done or simulator.failure):
        simulator.step(simulator.expert())
    assert simulator.on_goal and not simulator.failure


def test_the_shipped_office_is_demonstrated_on_odometry_with_scans():
    simulator = make_simulator(task := load_task("office"))
    demos = simulator.demonstrate(2)
    demos.check(task, "office")
    assert all(len(scans) > 400 for scans in demos.scans)
    assert math.dist(*demos.states[demos.episode_starts, :2]) > 1
    assert simulator.on_goal and 30 < simulator.courses[0].length < 40


def test_a_grid_becomes_a_box_for_each_run_of_cells():
    boxes = boxes_of_grid(np.array([[1, 1, 0, 1], [0, 0, 0, 0], [0, 1, 1, 1]]), 0.5)
    assert boxes == [(0, 1, 0, 0.5), (1.5, 2, 0, 0.5), (0.5, 2, 1, 1.5)]


def test_the_floor_of_a_real_log_gives_its_scans_back(public_data):
    with gzip.open(public_data / "laser/intel-corrected.log.gz", "rt") as log:
        rows = np.array([line.split()[2:185] for line in log if line.startswith("FLASER")], float)
    ranges, poses = rows[:, :180], rows[:, 180:] + (30, 30, 0)
    rays = np.exp(1j * (poses[:, 2:] + np.radians(np.arange(-90, 90))))
    hits = (poses[:, :2] @ (1, 1j))[:, None] + ranges * rays
    boxes = boxes_of_hits(hits[ranges < 8].view(float).reshape(-1, 2))
    laser = {"span": math.pi, "beams": 180, "noise": 0, "rate": 10}
    simulator, errors = hall(size=[60, 60], boxes=boxes, laser=laser), []
    for pose, real in zip(poses[::10], ranges[::10], strict=True):
        simulator.place(pose)
        simulator.step((0, 0))
        errors += abs(simulator.ranges() - real)[real < 3].tolist()
    assert np.median(errors) < 0.06


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"laser": {"beams": 10**6}}, "simulator.laser.beams"),
        ({"people": [{"path": [[1, 1]]}]}, r"people\[0\].path"),
        ({"driver": {}, "routes": [{"waypoints": [], "goal": [1, 3]}]}, "`routes` of 0.01"),
        ({"routes": [{"waypoints": [], "goal": [2, 3], "name": " a"}]}, "cannot name a route"),
    ],
)
def test_bad_settings_are_refused_by_name(keys, named):
    with pytest.raises(InputError, match=named):
        hall(**keys)
