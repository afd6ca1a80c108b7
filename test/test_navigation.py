import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from phaseformer_core.errors import InputError
from phaseformer_core.sims.base import disturbed, make_simulator, scene_of
from phaseformer_core.sims.navigation.room import clearance, obstacles
from phaseformer_core.sims.navigation.simulator import Unicycle
from phaseformer_core.task import load_task

TASK, WHEELED = load_task("nav_dual_path"), load_task("wheeled")
BOXES = obstacles(make_simulator(TASK).settings)


def placed(pose=(1, 4, 0), **disturbances):
    simulator = make_simulator(disturbed(TASK, **disturbances))
    simulator.reset(0)
    simulator.place(pose)
    return simulator


@given(st.floats(-3, 3), st.floats(0.01, 4), st.floats(0, 5), st.integers(1, 9))
def test_a_constant_twist_follows_its_circle_at_any_step(speed, turn, seconds, pieces):
    base = Unicycle(WHEELED)
    for _ in range(pieces):
        pose = base.step((speed, turn), seconds / pieces)
    angle = turn * seconds
    assert pose[:2] == pytest.approx(
        speed / turn * np.array([math.sin(angle), 1 - math.cos(angle)]), abs=1e-9
    )
    assert np.exp(1j * pose[2]) == pytest.approx(np.exp(1j * angle))


def test_a_holonomic_base_slides_into_a_box_and_is_planned_for():
    task = replace(TASK, action=load_task("holonomic").action)
    simulator = make_simulator(task)
    simulator.place((5, 4, 0))
    assert simulator.step((0.2, 0.4, 0), 1.0) == pytest.approx((5.2, 4.4, 0))
    assert simulator.velocity == pytest.approx((0.2, 0.4, 0))
    assert simulator.step((0, 1, 0), 2.0) == pytest.approx((5.2, 4.6, 0), abs=0.002)
    assert simulator.failure == "collision"
    demos = simulator.demonstrate(2)
    demos.check(task, "planned")
    assert not demos.actions[:, 1].any()


def test_a_unicycle_starts_where_it_was_placed():
    base = Unicycle(WHEELED)
    base.place((-50, 2, 1))
    base.step((1, 0))
    assert base.reset(7).tolist() == [-50, 2, 1]


def test_commands_are_clipped_and_kept_and_never_nan():
    simulator = placed()
    assert simulator.step((9, 0), 0.5) == pytest.approx((2, 4, 0))
    assert simulator.step(None, 0.5) == pytest.approx((3, 4, 0))
    assert simulator.step((-1, 9), 0.5) == pytest.approx((3, 4, 1))
    with pytest.raises(InputError, match="not a number"):
        simulator.step((math.nan, 0))
    assert simulator.state == pytest.approx((3, 4, 1))


@pytest.mark.parametrize(("y", "failure"), [(4.601, "collision"), (4.599, ""), (5.3, "collision")])
def test_a_collision_between_two_clear_poses_counts(y, failure):
    simulator = placed((2, y, 0))
    simulator.step((2, 0), 3.0)
    assert simulator.failure == failure


def test_a_collision_holds_until_the_reset():
    simulator = placed((1, 4, math.pi))
    simulator.step((2, 0), 1.0)
    simulator.step((1, 2), 5.0)
    assert simulator.failure == "collision"
    assert simulator.state[:2] == pytest.approx((0.3, 4), abs=0.002)
    simulator.reset(0)
    assert simulator.failure == ""


@given(st.floats(0, 10), st.floats(0, 8))
def test_clearance_is_the_distance_to_the_nearest_box(x, y):
    nearest = np.clip((x, y), BOXES[:, ::2], BOXES[:, 1::2])
    distance, *away = clearance(x, y, BOXES)
    assert max(distance, 0) == pytest.approx(np.linalg.norm(nearest - (x, y), axis=1).min())
    if distance > 0:
        foot = np.array([x, y]) - distance * np.array(away)
        assert np.linalg.norm(nearest - foot, axis=1).min() < 1e-9


def test_starts_follow_the_gaussian_and_depend_on_the_seed_alone():
    simulator, noisy = make_simulator(TASK), placed(noise=0.1, loss=1.0)
    starts = np.array([simulator.reset(seed) for seed in range(2000)])
    assert starts.mean(axis=0) == pytest.approx(TASK.simulator["start"], abs=0.01)
    assert starts.std(axis=0) == pytest.approx((0.08, 0.08, 0.05), rel=0.06)
    assert noisy.reset(5) is not None
    assert noisy.state.tolist() == starts[5].tolist()


def test_starts_are_clear_or_refused():
    wide = make_simulator(replace(TASK, simulator=TASK.simulator | {"start_spread": (1, 0)}))
    assert min(clearance(*wide.reset(seed)[:2], BOXES)[0] for seed in range(200)) > 0.3
    walled_in = replace(TASK, simulator=TASK.simulator | {"start": (2, 2, 0)})
    with pytest.raises(InputError, match="simulator.start"):
        make_simulator(walled_in).reset(0)


@given(st.floats(0, 1), st.integers(1, 40))
def test_a_delay_shifts_the_motion_by_exactly_that_time(delay, steps):
    simulator = placed(delay=delay)
    for speed in [1.0] * steps + [2.0] * steps:
        simulator.step((speed, 0), 1 / steps)
    assert simulator.state[0] == pytest.approx(1 + 1 + 2 * (1 - delay))


def test_acceleration_is_limited_at_the_centre_and_at_the_rim():
    simulator = placed(acceleration=2.0)
    assert simulator.step((1, 0), 1.0)[0] == pytest.approx(1 + 0.25 + 0.5)
    assert simulator.step((0, 0), 1.0)[0] == pytest.approx(2.0)
    assert simulator.step((0, 2), 0.15)[2] == pytest.approx(2 / 0.3 * 0.15**2 / 2)
    assert simulator.velocity == pytest.approx((0, 1))


def test_noise_is_on_the_observation_only():
    simulator = placed(noise=0.02)
    seen = np.array([simulator.step((0, 0)) for _ in range(2000)])
    assert seen.std(axis=0) == pytest.approx([0.02] * 3, rel=0.06)
    assert simulator.state == pytest.approx((1, 4, 0))


def test_messages_are_lost_each_way_and_repeatably():
    def run():
        simulator = placed(loss=0.2)
        turns = np.linspace(0.1, 1, 3000)
        return [(simulator.step((0, w)) is None, simulator.velocity[1] != w) for w in turns]

    assert np.mean(run(), axis=0) == pytest.approx((0.2, 0.2), abs=0.025)
    assert run() == run()


def test_either_goal_counts():
    simulator = make_simulator(load_task("nav_dual_goal"))
    for x, reached in (1.6, True), (9.1, True), (9.2, False), (5, False):
        simulator.place((x, 6.6, 0))
        assert simulator.on_goal == reached


def test_a_task_without_a_simulator_says_so():
    with pytest.raises(InputError, match="wheeled has no `simulator`"):
        make_simulator(WHEELED)


@pytest.mark.parametrize(
    ("name", "state", "moving"),
    [
        ("nav_dual_goal", [5, 1, 2], ["robot"]),
        ("wheeled", [5, 1, 2], ["robot"]),
        ("pusht", [5, 1, 200, 100, 2], ["robot", "object", "object"]),
    ],
)
def test_a_scene_is_convex_shapes_with_the_robot_in_place(name, state, moving):
    task = load_task(name)
    scene = scene_of(task)
    fixed = scene.fixed_shapes()
    shapes = fixed + scene.moving_shapes(state)
    assert [shape.role for shape in shapes[len(fixed) :]] == moving
    assert shapes[len(fixed)].outline.mean(axis=0) == pytest.approx((5, 1), abs=0.02)
    assert (scene.bounds is None) == (not fixed) == (task.simulator is None)
    for _, outline in shapes:
        edges = (np.roll(outline, -1, axis=0) - outline) @ (1, 1j)
        assert ((np.roll(edges, -1) / edges).imag > 0).all()
