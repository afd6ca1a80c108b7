"""From messages to episodes: time, commands, breaks and other tasks."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import (
    ARM,
    EPOCH,
    LAP,
    LAP_STEPS,
    WHEELED,
    arm_events,
    drive,
    noted,
    read,
    replay_error,
    write_bag,
)

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.task import load_task


@pytest.mark.parametrize("rate", [5, 10, 33, 200])
def test_any_pose_rate_gives_the_same_episode_across_the_wrap(rate):
    demos = read(drive(rate=rate))
    assert len(demos.states) == pytest.approx(LAP_STEPS, abs=1)
    assert np.abs(demos.states[:, 2]).min() > 2.1  # never interpolated through zero
    assert demos.states[-1, 2] == pytest.approx(4.1 - math.tau)
    assert replay_error(demos.states, demos.actions) < 0.005
    assert noted(demos, "s of idle time")


@pytest.mark.parametrize("stamp", [lambda t: 0, lambda t: 96 * 86400 * (t > 5), lambda t: -int(t)])
def test_header_stamps_that_are_no_clock_do_not_matter(tmp_path, stamp):
    demos = load_demonstrations(write_bag(tmp_path / "bag", drive(), stamp=stamp))
    assert np.array_equal(demos.states, read(drive()).states)


@pytest.mark.parametrize("index", [0, 1, 200, 201, 398, 399])
@pytest.mark.parametrize("arrival", [-EPOCH / 1e9, 96 * 86400.0])
def test_one_wild_arrival_time_costs_one_message(index, arrival):
    events = drive()
    events[index] = (arrival, *events[index][1:])
    demos = read(events)
    assert demos.lengths.tolist() == [LAP_STEPS]
    assert replay_error(demos.states, demos.actions) < 0.005


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("timeout", [0.5, 1, math.inf])
def test_a_key_press_is_held_as_long_as_the_base_followed_it(timeout, noise):
    script = (1, 0, 0), (3, 0.5, 0), (2, 0, 1), (0.3, 0.5, 0), (3, -0.5, 0), (1, 0, 0)
    demos = read(drive(script, sparse=True, timeout=timeout, noise=noise))
    held = np.abs(demos.actions).sum(axis=0) / 10 / (0.5, 1)
    assert held == pytest.approx((2 * min(timeout, 3) + 0.3, min(timeout, 2)), abs=0.06)
    assert len(demos) == 1


@pytest.mark.parametrize("noise", [0, 0.005])
def test_saturation_is_clipped_to_what_the_robot_did(noise):
    script = (1, 0, 0), (4, 0.5, 0), (3, 0.5, 0.5), (3, 0.1, 0), (1, 0, 0)
    demos = read(drive(script, sparse=True, top=0.22, noise=noise))
    assert demos.actions.max(axis=0) == pytest.approx((0.22, 0.5), abs=0.005)
    assert demos.actions[-5, 0] == pytest.approx(0.1, abs=0.005)
    assert replay_error(demos.states, demos.actions) < 0.05
    assert noted(demos, "v is cut to 0.22")


@pytest.mark.parametrize("options", [{"acceleration": 0.3}, {"noise": 0.02}])
def test_a_slow_start_or_noise_is_not_saturation(options):
    demos = read(drive([(1, 0, 0), (3, 1, 0), (4, 0, 0)], **options))
    assert (len(demos), demos.actions.max()) == (1, 1)


def test_commands_are_clipped_to_the_task():
    demos = read(drive([(1, 0, 0), (0.5, 9, 0), (1, 0, 0)], top=3))
    assert demos.actions.max() == 3
    assert noted(demos, "task's limits: 10")


def test_pauses_stay_in_and_commands_to_a_dead_base_do_not():
    assert len(read(drive(LAP + LAP)).states) == LAP_STEPS + 100
    dead = drive([(5, 0.4, 0)], top=0)
    assert len(read(dead + drive(at=5)).states) == LAP_STEPS


@pytest.mark.parametrize(
    "start, at, reason",
    [((1, 2, 2.5), 10, "pose jump"), ((1, 2, 2.5), 0, "clock"), ((1, 2, 2.5), 8e6, "gap")],
)
def test_resets_split(start, at, reason):
    demos = read(drive() + drive(start=start, at=at))
    assert demos.lengths.tolist() == [LAP_STEPS] * 2
    assert noted(demos, reason)


def test_a_slow_robots_small_jump_splits():
    crawl = [(1, 0, 0), (2, 0.18, 0), (1, 0, 0)]
    assert len(read(drive(crawl) + drive(crawl, at=4))) == 2


def test_carrying_the_robot_back_splits():
    back = [e for e in drive([(4, -0.2, 0)], (0.8, 0, 0), at=6) if e[1] == "/odom"]
    out = [(1, 0, 0), (2, 0.4, 0), (3, 0, 0)]
    demos = read(drive(out, (0, 0, 0)) + back + drive(out, (0, 0, 0), at=10))
    assert demos.lengths.tolist() == [21, 21]
    assert noted(demos, "moved with no command: 1")


def test_a_long_gap_splits_but_short_ones_and_bursts_do_not():
    assert len(read([e for e in drive() if not 4 < e[0] < 6])) == 2
    assert len(read([e for e in drive() if not 4 < e[0] < 4.8])) == 1
    held_up = [(4.6 if 4 < e[0] < 4.6 and e[1] == "/odom" else e[0], *e[1:]) for e in drive()]
    assert len(read(held_up)) == 1


def test_nan_and_wild_poses_are_dropped_and_counted():
    events = drive()
    for index, values in (100, (math.nan, 0, 0)), (151, (math.inf, 0)), (200, (50, 50, 0)):
        events[index] = (*events[index][:3], values)
    demos = read(events)
    assert replay_error(demos.states, demos.actions) < 0.005
    assert noted(demos, "1 on /odom") and noted(demos, "1 on /cmd_vel") and noted(demos, "wild")


def test_a_parked_robot_is_refused(tmp_path):
    with pytest.raises(InputError, match="never moves on command"):
        load_demonstrations(write_bag(tmp_path / "bag", drive([(9, 0.2, 0)], top=0, noise=0.02)))


def test_joints_are_read_by_name():
    demos = read(arm_events(), ARM)
    assert len(demos) == 1 and len(demos.states) == pytest.approx(44, abs=2)
    assert demos.states[[0, -1]] == pytest.approx(np.array([(0, 0, 0.5), (1, -1, 0.5)]), abs=0.01)
    assert (demos.actions - demos.states)[5:35, 0] == pytest.approx(0.06, abs=0.011)
    with pytest.raises(InputError, match="joint_states.*no position for"):
        read(arm_events(("a", "b", "c")), ARM)


def test_pusht_comes_back_in_pixels_step_for_step(public_data):
    task = load_task("pusht")
    source = load_demonstrations(public_data / "pusht/pusht.npz").select(range(6))
    events = []
    for step, (state, action) in enumerate(zip(source.states, source.actions, strict=True)):
        block = (*state[2:4] / 1000, state[4])
        events += [
            (step / 10, "/sim/pusher_pose", "geometry_msgs/msg/PoseStamped", state[:2] / 1000),
            (step / 10, "/sim/block_pose", "geometry_msgs/msg/PoseStamped", block),
            (
                step / 10 + 0.002,
                "/sim/pusher_target",
                "geometry_msgs/msg/PointStamped",
                action / 1e3,
            ),
        ]
    demos = read(events, task)
    assert len(demos) == 6
    for (states, actions), (true_states, true_actions) in zip(demos, source, strict=True):
        assert len(true_states) - len(states) < 10
        assert states[:, :4] == pytest.approx(true_states[: len(states), :4], abs=0.01)
        assert actions == pytest.approx(true_actions[: len(states)])


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([0.2, 0.7, 2]), st.integers(-3, 3), st.integers(-3, 3)),
        max_size=5,
    ),
    st.booleans(),
    st.sampled_from([0.5, math.inf]),
)
def test_replayed_actions_retrace_any_script(moves, sparse, timeout):
    script = [(1, 0, 0), (1, 0.3, 0), *((t, v / 5, w / 2) for t, v, w in moves), (1, 0, 0)]
    demos = read(drive(script, sparse=sparse, timeout=timeout))
    assert len(demos) == 1
    assert replay_error(demos.states, demos.actions) < 0.02


@pytest.mark.parametrize("options", [{"delay": 0.5}, {"delay": 0.9}, {"acceleration": 0.15}])
def test_an_episode_lasts_until_the_robot_is_at_rest(options):
    script = (
        (1, 0, 0),
        (2.2, 0.2, 0),
        (0.6, 0, 0),
        (2.6, -0.2, 0),
        (2, 0, 0),
        (2, 0.2, 0),
        (5, 0, 0),
    )
    events = drive(script, (0, 0, 0), **options)
    true = np.array([values[0] for _, topic, _, values in events if topic == "/odom"])
    demos = read(events)
    assert demos.states[-1, 0] == pytest.approx(true[-1], abs=0.01)
    assert demos.states[-4, 0] < true[-1] - 0.005 and not demos.actions[-4:].any()
    assert find_routes(demos, WHEELED).length == pytest.approx(abs(np.diff(true)).sum(), rel=0.02)


def test_noise_in_a_pause_is_no_distance():
    demos = read(drive([(1, 0, 0), (2, 0.5, 0), (20, 0, 0), (2, 0.5, 0), (5, 0, 0)], noise=0.003))
    assert len(demos.states) == pytest.approx(241, abs=1)
    assert find_routes(demos, WHEELED).length == pytest.approx(2, rel=0.03)
