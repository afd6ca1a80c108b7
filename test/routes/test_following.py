"""Policies that follow tracks: long routes, waits, names, resuming, corrections and tolerance."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

pytest.importorskip("torch")
import robots
from driving import base, demonstrations, distances, drive, episodes, rests, trained
from robots import ARM, WHEELED, run

from phaseformer_core import (
    Controller,
    Demonstrations,
    EpisodeLabel,
    InputError,
    load_recipe,
    train,
)
from phaseformer_core.evaluation.held_out import check
from phaseformer_core.geometry import compose
from phaseformer_core.task import Goal

STATION = [(3, 0), (4, 2, 5), (4, 5), (1, 6), (3, 6.5, 0, -1)]
LAP = [(4, 0), (5, 1), (5, 3), (4, 4), (0, 4), (-1, 3), (-1, 1), (0, 0)]
CORRECTION = EpisodeLabel(is_correction=True)


@pytest.fixture(scope="module")
def station():
    return trained(demonstrations(episodes(STATION, 5, hesitations=0.04)))


@pytest.fixture(scope="module")
def laps():
    return demonstrations(episodes([*LAP, *LAP, (2, 0)]))


@pytest.fixture(scope="module")
def named():
    return demonstrations(
        (episodes([(2, 0), (4, 2)]), EpisodeLabel("dock")),
        (episodes([(2, 0), (4, -2)], seed=1), EpisodeLabel("kitchen")),
        (episodes([(6, 4), (8, 4)], start=(4, 2, 0.8)), EpisodeLabel("onward")),
    )


def test_a_long_route_is_followed_and_guarded_as_tightly_as_a_short_one():
    def bends(count):
        legs = [(20, 0.5, 0), (5, 0.5, 0.3), (20, 0.5, 0), (5, 0.5, -0.3)] * count
        return robots.driven(legs, delay=0.1)

    short, long = trained(bends(2)), trained(demos := bends(12))  # 300 m
    assert long.description.envelope.stray == pytest.approx(short.description.envelope.stray, 0.01)
    poses, steps = run(Controller(long), robots.Base((0, 0.1, 0), delay=0.1), 0.1)
    assert steps[-1].reason == "phase" and distances(poses[100:-3], demos.states).max() < 0.03
    assert check(long, demos, None).facts["verdict"] == "retraces"


@pytest.mark.parametrize(("dt", "max_speed"), [(0.1, None), (0.02, None), (0.2, 0.25)])
def test_it_waits_at_the_station_only_and_docks_backwards(station, dt, max_speed):
    controller, robot = Controller(station, max_speed), base((0.05, -0.05, 0.05))
    steps = run(controller, robot, dt, until=lambda *_: controller.wait_left)[1]
    assert controller.wait_left == pytest.approx(5, abs=0.5)
    assert robot.pose[:2] == pytest.approx((4, 2), abs=0.06)
    steps += run(controller, robot, dt)[1]
    assert rests(steps, dt) == pytest.approx([5], rel=0.08) and steps[-1].reason == "phase"
    assert np.hypot(*(robot.step((0, 0), 1)[:2] - (3, 6.5))) < 0.02


def test_an_arm_keeps_its_wait_and_its_grip_and_drops_its_hesitations():
    random, shown = np.random.default_rng(0), []
    for _, targets in robots.pick_demonstrations(5):
        copies = np.ones(len(targets), int)
        copies[targets[:, 1].argmax()], copies[random.integers(5, 45)] = 60, 30
        states, actions = robots.record(robots.Arm(), targets.repeat(copies, axis=0), ARM.rate)
        shown.append((random.normal(states, (0.001, 0.001, 0.2)), actions))
    policy = trained(Demonstrations.from_episodes(shown, ARM.rate), ARM)
    ((_, seconds),) = policy.tracks[0].waits
    poses, steps = run(Controller(policy), robots.Arm(), 0.05)
    is_still = np.linalg.norm(np.diff(poses / (1, 1, 200), axis=0), axis=1) < 1e-4
    held = np.array([step.action for step in steps[1:]])[is_still]
    assert seconds == pytest.approx(3, rel=0.15) and len(held) / 20 == pytest.approx(3, rel=0.15)
    assert np.median(held, axis=0) == pytest.approx((0.2, 1, 20), abs=0.03)
    assert steps[-1].reason == "phase"


def test_a_name_chooses_the_route_and_one_begins_where_another_ends(named):
    controller, robot = Controller(trained(named)), base()
    assert controller.routes == ("dock", "kitchen", "onward") and controller.route == ""
    assert controller.routes_from(robot.pose) == ("dock", "kitchen")
    controller.reset(route="onward")
    assert controller.step(robot.pose).reason == "far_start" and controller.route == "onward"
    for name, end in ("dock", (4, 2)), (None, (8, 4)):
        controller.reset(route=name)
        assert run(controller, robot, 0.1)[0][-1, :2] == pytest.approx(end, abs=0.05)
    assert controller.route == "onward"
    controller.reset(route="kitchen")
    assert run(controller, base(), 0.1)[0][-1, :2] == pytest.approx((4, -2), abs=0.05)
    with pytest.raises(InputError, match="no route 'hall'; choose from dock, kitchen, onward"):
        controller.reset(route="hall")
    assert check(controller.policy, named, lambda *_: controller.policy).facts["verdict"] == "good"


def test_an_unnamed_route_may_be_chosen_by_its_number():
    controller = Controller.load("nav_dual_path")
    controller.reset(route=2)
    assert controller.route == "2"
    with pytest.raises(InputError, match="no route '0'"):
        controller.reset(route=0)


def test_a_policy_with_no_track_takes_names_and_resumes_too(named):
    recipe = load_recipe("trackless", WHEELED, {"training": {"steps": 700}})
    controller = Controller(train(WHEELED, named, recipe))
    for name, side in ("dock", 1), ("kitchen", -1):
        controller.reset(route=name)
        run(controller, robot := base(), 0.1, until=lambda seconds, _: seconds > 1)
        controller.stop()
        controller.resume()
        poses, steps = run(controller, robot := base((1.5, 0, 0)), 0.1)
        assert 0.2 < steps[0].phase < 0.4 and steps[-1].reason == "phase"
        assert robot.pose[:2] == pytest.approx((4, 2 * side), abs=0.3)


def test_resuming_finds_the_lap_rejoins_gently_and_refuses_from_afar(laps):
    controller = Controller(trained(laps))
    for lap, reached in enumerate([0.15, 0.62]):
        controller.reset()
        robot = base()
        while (step := controller.step(robot.pose)).phase < reached:
            robot.step(step.action, 0.1)
        controller.stop()
        assert controller.resume_distance((2, 2, np.pi)) > controller.resume_limit
        for pose in (2, 2, np.pi), (2, 4, 0):  # far off, and facing the wrong way
            controller.resume()
            refused = controller.step(pose)
            assert refused.reason == "strayed" and not refused.action.any()
        controller.resume()
        poses, steps = run(controller, base((2, 4.3, np.pi + 0.3)), 0.1)
        assert steps[0].phase == pytest.approx(0.28 + 0.47 * lap, abs=0.03)
        assert max(step.action[0] for step in steps[:10]) < 0.3 and steps[-1].reason == "phase"
        assert poses[-1, :2] == pytest.approx((2, 0), abs=0.05)


def test_a_wait_that_is_interrupted_goes_on_where_it_was(station):
    controller, robot = Controller(station), base()
    run(controller, robot, 0.1, until=lambda *_: 0 < controller.wait_left < 3)
    controller.stop()
    controller.resume()
    assert rests(run(controller, base(compose(robot.pose, (0.02, 0, 0))), 0.1)[1]) == pytest.approx(
        [3], abs=0.3
    )


def test_an_arm_resumes_without_a_jerk():
    controller, robot = Controller(robots.pick_policy()), robots.Arm()
    run(controller, robot, 0.05, until=lambda seconds, _: seconds > 1.5)
    controller.stop()
    controller.resume()
    poses, steps = run(controller, robots.Arm(robot.pose + (0.05, 0.1, 0)), 0.05)
    assert np.abs(np.diff(poses[:10, :2], axis=0)).max() < 0.02 and steps[-1].reason == "phase"
    assert poses[:, 2].min() == robots.CUBE


@pytest.mark.parametrize("moved", [0, 2])
def test_resuming_or_refusing_to_keeps_the_grip(moved):
    controller, robot = Controller(robots.pick_policy()), robots.Arm()
    run(controller, robot, 0.05, until=lambda _, pose: pose[1] > 0.8 and pose[2] < 100)
    controller.stop()
    controller.resume()
    step = controller.step(robot.pose + (0, moved, 0))
    assert step.action[2] < 30 and step.done == bool(moved)


def test_a_correction_replaces_its_stretch_on_every_lap_and_forgets_the_backing_up(laps):
    around = [(1, 0, 0, -1), (2, -0.9), (2.8, -0.9), (3.6, 0)]
    correction = drive(base((1.8, 0, 0)), around, np.random.default_rng(0), hesitations=0.3)
    demos = demonstrations(list(laps.select(range(4))), ([correction], CORRECTION))
    policy = trained(demos)
    poses, steps = run(Controller(policy), base(), 0.1)
    assert steps[-1].reason == "phase" and len(policy.tracks[0].corrections) == 2
    assert distances([(2.4, 0)], poses[: int(0.9 * len(poses))])[0] > 0.6 and not rests(steps)
    assert min(step.action[0] for step in steps) > -0.1
    assert check(policy, demos, None).facts["verdict"] == "retraces"


def test_a_correction_touches_only_older_demonstrations_of_its_route(named):
    correction = [drive(base((0.5, 0, 0)), [(1.2, 0.6), (2.4, 0.4)], np.random.default_rng(0))]
    groups = [([episode], label) for episode, label in zip(named, named.labels, strict=True)]
    fix = correction, EpisodeLabel("dock", True)
    policy = trained(demonstrations(*groups, fix))
    assert [len(track.corrections) for track in policy.tracks] == [1, 0, 0]
    assert not policy.description.notes
    policy = trained(demonstrations(fix, *groups))
    assert not any(track.corrections for track in policy.tracks)
    assert "Episode 1 is a correction" in policy.description.notes[0]


@pytest.mark.parametrize(("jump", "reason"), [(0.2, "phase"), (0.5, "pose_jump")])
def test_a_slow_base_gets_through_map_corrections_but_not_a_teleport(jump, reason):
    controller = Controller(trained(demonstrations(episodes([(3, 0), (6, 1)], speed=0.15))))
    for angle in np.arange(8) * np.pi / 4:
        controller.reset()
        error = np.array([jump * np.cos(angle), jump * np.sin(angle), 0.05])
        run(controller, robot := base(), 0.1, until=lambda seconds, _: seconds > 8)
        assert run(controller, robot, 0.1, lambda pose: pose + error)[1][-1].reason == reason  # noqa: B023


@pytest.mark.parametrize("tolerance", [None, 0.2])
def test_a_task_says_how_far_off_is_too_far(station, tolerance):
    task = replace(WHEELED, tolerance=tolerance)
    policy = dataclasses.replace(station, description=replace(station.description, task=task))
    controller = Controller(policy)
    assert run(controller, base(), 0.1)[1][-1].reason == "phase"
    controller.reset()
    assert controller.step((0, 0.3, 0)).reason == ("far_start" if tolerance else "")
    controller.reset()
    robot = base()
    poses, steps = run(
        controller, robot, 0.1, lambda pose: pose + (0, 0.3 * (pose[0] > 1), 0), lambda s, _: s > 5
    )
    assert steps[-1].reason == ("strayed" if tolerance else "")


def test_a_goal_that_is_passed_on_the_way_does_not_end_the_run(laps):
    task = replace(WHEELED, goal=Goal("base", 0.2, ((2, 0),)))
    steps = run(Controller(trained(laps, task)), base(), 0.1)[1]
    assert steps[-1].reason == "goal" and steps[-1].phase > 0.95


@pytest.mark.parametrize(
    "change",
    [{"steps": 1}, {"steps": 10**6}, {"waits": ((5, 10**6),)}, {"corrections": ((0, 10**6),)}],
)
def test_a_track_that_does_not_fit_its_file_is_refused(station, change):
    ways = (replace(station.description.ways[0], **change),)
    with pytest.raises(InputError, match="damaged"):
        Controller(
            dataclasses.replace(station, description=replace(station.description, ways=ways))
        )


@pytest.mark.parametrize(
    "changes",
    [
        {"inputs": {"history": 2}, "actions": {"chunk": 4, "execute": 2, "blend": 0.5}},
        {"phase": {"enabled": True, "clock": "linear"}, "network": {"backbone": "residual"}},
    ],
)
def test_other_settings_of_a_recipe_work_on_a_track(changes):
    demos = demonstrations(episodes([(2, 0), (3, 1, 3), (3, 3)]))
    recipe = load_recipe("default", WHEELED, changes | {"training": {"steps": 400}})
    poses, steps = run(Controller(train(WHEELED, demos, recipe)), base((0, 0.1, 0)), 0.1)
    assert poses[-1, :2] == pytest.approx((3, 3), abs=0.08)
    assert rests(steps) == pytest.approx([3], abs=0.4)


VALUES = st.floats(-8, 8) | st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(st.tuples(VALUES, VALUES, VALUES), st.floats(0, 100), st.booleans())),
    st.booleans(),
)
def test_any_observations_and_resumes_give_commands_within_the_limits(station, calls, guards):
    controller, envelope = Controller(station, guards=guards), station.description.envelope
    for observation, dt, resumes in calls:
        if resumes:
            controller.resume()
        step = controller.step(observation, dt)
        assert (envelope.low <= step.action).all() and (step.action <= envelope.high).all()
        assert 0 <= step.phase <= 1 and not (step.done and step.action.any())
