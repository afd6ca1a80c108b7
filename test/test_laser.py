"""A controller that is given scans: starting, tracking, getting lost, resuming, and obstacles."""

import math
from dataclasses import replace

import numpy as np
import pytest
from floors import ROOMS, drive, floor, joined
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from phaseformer_core import Controller, InputError, Policy, load_recipe, train
from phaseformer_core.geometry import compose
from phaseformer_core.runtime.footprint import Footprint, clearance, describe_footprint
from phaseformer_core.sims.navigation.course import Move

RECTANGLE = [(0.14, 0.14), (-0.14, 0.14), (-0.14, -0.14), (0.14, -0.14)]
ON_THE_WAY = [3.4, 3.5, 1.55, 1.9]


def taught(simulator, drives=2, scans=True):
    demos, truth = joined([drive(simulator, seed, "out") for seed in range(drives)])
    demos = demos if scans else replace(demos, states=truth, scans=())
    recipe = load_recipe("default", simulator.task, {"training": {"steps": 400, "span": None}})
    return train(simulator.task, demos, recipe)


def run(controller, simulator, steps=1000):
    """Until it is done and at rest, or for so many steps."""
    for _ in range(steps):
        step = controller.step(simulator.sensed, scan=simulator.scan())
        simulator.step(step.action)
        if step.done and not simulator.velocity.any():
            break
    assert not simulator.failure
    return step


def begun(policy, simulator=None, seed=7, **options):
    simulator = simulator or floor()
    simulator.reset(seed)
    return Controller(policy, **{"footprint": 0.2} | options), simulator


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    taught(floor()).save(path := tmp_path_factory.mktemp("laser") / "policy.safetensors")
    return Policy.load(path)


@pytest.mark.parametrize("footprint", [0.2, RECTANGLE, None])
def test_it_repeats_the_route_through_a_narrow_doorway_on_drifting_wheels(policy, footprint):
    controller, simulator = begun(policy, footprint=footprint)
    assert controller.needs_scans and run(controller, simulator).reason == "phase"
    assert simulator.state[:2] == pytest.approx((7, 4), abs=0.03)
    pose, covariance, matched = controller.localisation
    assert pose[:2] == pytest.approx(policy.tracks[0].states[-1, :2], abs=0.03)
    assert np.trace(covariance) < 0.01**2 and matched > 0.9


def test_a_scan_map_of_format_3_still_guides_the_robot(request):
    stored = Policy.load(request.path.parent / "fixtures/format3/laser.safetensors")
    controller, simulator = begun(stored)
    assert run(controller, simulator).reason == "phase"
    assert simulator.state[:2] == pytest.approx((7, 4), abs=0.03)


@pytest.mark.parametrize("shift", [0.09, 0.3, -0.1])
def test_furniture_that_has_moved_neither_hides_the_start_nor_drags_the_pose(shift):
    desks = np.array([[0.2, 0.7, 0.8, 2.2], [0.9, 2.2, 2, 2.6], [6.3, 7.7, 4.55, 4.7]])
    moved = desks + shift * np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]])
    policy = taught(floor(boxes=ROOMS["boxes"] + desks.tolist()))
    for seed in range(3):
        controller, simulator = begun(policy, floor(boxes=ROOMS["boxes"] + moved.tolist()), seed)
        assert run(controller, simulator).reason == "phase"
        assert simulator.state[:2] == pytest.approx((7, 4), abs=0.03)


@pytest.mark.parametrize(
    ("offset", "is_near"),
    [
        ((-0.3, 0.33, 0.3), True),
        ((0.45, 0, -0.3), True),
        ((0, 0.65, 0), False),
        ((0, 0, 0.5), False),
        ((5.8, 2, 0), False),
    ],
)
def test_it_starts_only_within_half_a_metre_and_20_degrees(policy, offset, is_near):
    controller, simulator = begun(policy)
    simulator.place(start := compose((1.2, 1.5, 0), offset))
    assert controller.routes_from(simulator.sensed, simulator.scan()) == ("out",) * is_near
    assert run(controller, simulator).reason == ("phase" if is_near else "far_start")
    assert is_near or simulator.state == pytest.approx(start)


def test_with_no_scan_ever_it_takes_poses_as_they_come(policy):
    controller, start = Controller(policy), policy.tracks[0].states[0]
    assert any(controller.step(start).action.any() for _ in range(5))
    assert controller.localisation is None and controller.start_distance(start) < 0.1


def test_once_given_scans_it_stands_until_one_comes_and_stops_when_they_cease(policy):
    controller, simulator = begun(policy)
    run(controller, simulator, 20)
    steps = [controller.step(simulator.sensed) for _ in range(12)]
    assert not steps[7].done and steps[-1].reason == "stale_scan" and not steps[-1].action.any()
    controller.reset()
    simulator.reset(8)
    steps = [controller.step(policy.tracks[0].states[0]) for _ in range(5)]
    assert not any(step.done or step.action.any() for step in steps)
    assert run(controller, simulator).reason == "phase"


def test_spinning_wheels_and_being_turned_are_lost(policy):
    controller, simulator = begun(policy)
    run(controller, simulator, 30)
    odometry, scan = simulator.sensed, simulator.scan()
    steps = [controller.step(compose(odometry, (0.04 * i, 0, 0)), scan=scan) for i in range(15)]
    assert steps[-1].reason == "lost"
    controller, simulator = begun(policy)
    run(controller, simulator, 30)
    simulator.place(turned := compose(simulator.state, (0, 0, 1.2)))
    assert run(controller, simulator).reason == "lost"
    assert math.dist(simulator.state[:2], turned[:2]) < 0.2


def test_in_an_open_hall_it_is_lost_before_it_can_leave_its_tolerance():
    keys = {"size": [30, 12], "start": [1, 1, 0.8], "boxes": [[0, 0.5, 2, 3]]}
    hall = floor(tolerance=0.15, routes=[{"waypoints": [[6, 6]], "goal": [24, 6]}], **keys)
    controller, _ = begun(taught(hall, 1), hall)
    assert run(controller, hall).reason == "lost"
    assert 6 < hall.state[0] < 22 and hall.state[1] == pytest.approx(6, abs=0.15)
    assert (
        3 * math.sqrt(np.linalg.eigvalsh(controller.localisation.covariance[:2, :2]).max()) > 0.15
    )


def test_it_follows_a_person_s_driving_and_resumes(policy):
    controller, simulator = begun(policy)
    run(controller, simulator, 30)
    controller.stop()
    for action in [(0.3, 0.2)] * 15 + [(0.3, -0.2)] * 15 + [(0, 0)] * 8:
        controller.localise(simulator.step(action), simulator.scan())
    assert 0.1 < controller.resume_distance(simulator.sensed) < controller.resume_limit
    controller.resume()
    assert run(controller, simulator).reason == "phase"


def test_after_a_restart_it_joins_the_route_where_the_scan_puts_it(policy):
    controller, simulator = begun(policy)
    simulator.place((7.1, 2.6, 1.5))
    assert controller.localise(simulator.sensed, simulator.scan()) is None
    assert controller.resume_distance(simulator.sensed) == math.inf
    assert controller.resume_distance(simulator.sensed, simulator.scan()) < 0.2
    controller.resume()
    assert controller.step(simulator.sensed, scan=np.zeros((0, 2))).reason == "lost"
    controller.resume()
    assert run(controller, simulator).reason == "phase"
    assert simulator.state[:2] == pytest.approx((7, 4), abs=0.03)


def test_reset_keeps_only_a_pose_that_was_followed_while_idle(policy):
    controller, simulator = begun(policy)
    run(controller, simulator, 2)
    controller.reset()
    assert controller.localisation is None
    controller.localise(simulator.sensed, simulator.scan())
    controller.reset()
    assert controller.localisation and controller.routes_from(simulator.sensed) == ("out",)


@pytest.mark.parametrize("footprint", [0.2, None])
def test_it_waits_for_an_obstacle_and_in_the_end_is_blocked(policy, footprint):
    controller, simulator = begun(policy, footprint=footprint, blocked_after=8)
    clear = simulator.boxes
    simulator.boxes = np.vstack([clear, ON_THE_WAY])
    step = run(controller, simulator, 110)
    assert not step.done and not step.action.any() and 2.7 < simulator.state[0] < 3.15
    assert run(controller, simulator).reason == "blocked"
    simulator.boxes = clear
    controller.resume()
    run(controller, simulator, 20)
    simulator.boxes = np.vstack([clear, [5, 5.1, 1.2, 1.8]])  # the door is shut
    assert not run(controller, simulator, 70).action.any()
    simulator.boxes = clear
    assert run(controller, simulator).reason == "phase"


@pytest.mark.parametrize(
    ("task", "move", "box", "wall"),
    [
        ("wheeled", Move(-2), [2.4, 2.5, 2.3, 2.7], [1.5, 1.74, 2, 3]),
        ("holonomic", Move(side=1.5), [3.8, 4.2, 3.6, 3.7], [3.5, 4.5, 4.26, 4.5]),
    ],
)
def test_a_policy_with_no_map_docks_backwards_or_sideways_but_not_into_a_box(task, move, box, wall):
    simulator = floor(
        task, moves=[move], start=[4, 2.5, 0], start_spread=[0, 0], drift=None, boxes=[wall]
    )
    controller, _ = begun(taught(simulator, 1, scans=False), simulator, blocked_after=1)
    assert not controller.needs_scans and run(controller, simulator).reason == "phase"
    controller.reset()
    simulator.reset(1)
    simulator.boxes = np.vstack([simulator.boxes, box])
    assert run(controller, simulator).reason == "blocked"


def test_a_policy_with_no_track_stops_for_a_box_too():
    simulator = floor(drift=None)
    demos, _ = joined([drive(simulator, seed) for seed in range(2)])
    changes = {"inputs": {"track": False}, "training": {"steps": 300, "span": None}}
    policy = train(simulator.task, demos, load_recipe("default", simulator.task, changes))
    controller, _ = begun(policy, simulator, blocked_after=1)
    simulator.boxes = np.vstack([simulator.boxes, [3.4, 3.5, 1, 2]])
    assert run(controller, simulator).reason == "blocked" and simulator.state[0] > 2.7


def test_the_robot_s_own_posts_and_beams_with_no_return_are_ignored(policy):
    controller, simulator = begun(policy)
    extra = [
        (0.15, 0.02),
        (0.15, 0.03),
        (0.15, 0.04),
        (math.inf, 0),
        (math.nan, math.nan),
        (1e60, 0),
    ]
    scan = simulator.scan
    simulator.scan = lambda: None if scan() is None else np.vstack([scan(), extra])
    assert run(controller, simulator).reason == "phase"


@pytest.mark.parametrize(
    "scan", [np.ones(360), np.ones((9, 3)), "scan", [[1, 2], [3]], np.ones((100_001, 2))]
)
def test_a_bad_scan_is_refused_and_changes_nothing(policy, scan):
    controller, start = Controller(policy), policy.tracks[0].states[0]
    with pytest.raises(InputError, match="a scan is"):
        controller.step(start, scan=scan)
    assert any(controller.step(start).action.any() for _ in range(5))


@pytest.mark.parametrize(
    "footprint", [0, -1, math.nan, 9, "big", [0.2, 0.3], [(1, 1), (2, 1), (2, 2)]]
)
def test_a_bad_footprint_is_refused(policy, footprint):
    with pytest.raises(InputError, match="footprint is"):
        Controller(policy, footprint=footprint)


def test_only_a_base_takes_scans():
    with pytest.raises(InputError, match="not a wheeled base"):
        Controller.load("pusht").step(np.ones(5), scan=[[1, 0]])


@given(st.floats(-1, 1), st.floats(-1, 1), st.booleans())
def test_clearance_is_negative_inside_a_polygon_of_either_sense(x, y, backwards):
    corners = [(0.5, 0.4), (-0.3, 0.3), (-0.4, -0.4), (0.6, -0.3), (0.2, 0)][:: 1 - 2 * backwards]
    describe_footprint(footprint := Footprint.zeros(), corners)
    gap = clearance(footprint, x, y)
    assert abs(gap) < 1e-6 or (gap < 0) == Path(corners).contains_point((x, y))


@given(st.integers(0, 10**6))
def test_a_damaged_scan_map_is_refused_or_harmless(policy, seed):
    random, tensors = np.random.default_rng(seed), dict(policy.tensors)
    name = random.choice([name for name in tensors if name.startswith("scan_map.")])
    values = tensors.pop(name).copy()
    values.flat[random.integers(values.size)] = random.choice(
        [-1, 0.5, 1025, 9e8, -9e8, 1e30, np.nan]
    )
    tensors |= [{name: values}, {name: values}, {name: values[:-1]}, {name: values.T}, {}][seed % 5]
    try:
        controller, simulator = begun(Policy(policy.description, tensors))
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert np.isfinite(run(controller, simulator, 6).action).all()
