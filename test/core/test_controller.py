"""The control step, on the shipped policies."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core import Controller, InputError
from phaseformer_core.evaluation.episodes import evaluate, run_episode
from phaseformer_core.evaluation.metrics import summarise
from phaseformer_core.files import shipped
from phaseformer_core.runtime import control_step
from phaseformer_core.sims.base import disturbed, make_simulator

START = np.array([5, 0.9, np.pi / 2])
TABLE = np.array([100.0, 120, 300, 330, 2.0])


@pytest.fixture(scope="module")
def unguarded():
    return {n: Controller.load(n, guards=False) for n in ("nav_dual_path", "pusht")}


def results(controller, count, task=None):
    task = task or controller.task
    return summarise(
        evaluate(controller, make_simulator(task), range(200_000, 200_000 + count)), task
    )


def drive(controller, dt, seconds=60, seed=0):
    simulator, states, steps = make_simulator(controller.task), [], []
    controller.reset()
    observation = simulator.reset(seed)
    while len(steps) * dt < seconds and not (steps and steps[-1].done):
        states.append(observation)
        steps.append(controller.step(observation, dt))
        observation = simulator.step(steps[-1].action, dt)
    return np.array(states), steps


@pytest.mark.parametrize("name", shipped("policy"))
def test_shipped_policies_are_small_and_stop_themselves_on_the_goal(name):
    assert shipped("policy")[name].stat().st_size < 2_000_000
    summary = results(Controller.load(name), 100)
    assert summary["self_stopped_successes"] >= 95
    assert min(summary.get("route_shares", [1])) > 0.3


@pytest.mark.parametrize("max_speed", [None, 0.22])
def test_the_dual_path_survives_a_real_bases_faults(max_speed):
    controller = Controller.load("nav_dual_path", max_speed=max_speed)
    task = disturbed(controller.task, delay=0.15, noise=0.02, acceleration=2, loss=0.1)
    assert results(controller, 300, task)["success_rate"] >= 0.98


@given(name=st.sampled_from(["nav_dual_path", "pusht"]), data=st.data())
def test_any_observations_give_actions_within_limits_and_a_rising_phase(unguarded, name, data):
    controller, phase = unguarded[name], 0
    controller.reset()
    size, limits = controller.task.state_size, controller.task.action
    number = st.floats(-600, 600) | st.floats(allow_nan=False, allow_infinity=False)
    for observation in data.draw(st.lists(st.tuples(*[number] * size), min_size=1, max_size=12)):
        step = controller.step(observation, data.draw(st.floats(0, 3)))
        assert (step.action >= limits.low).all() and (step.action <= limits.high).all()
        assert phase <= step.phase <= 1
        phase = step.phase


@pytest.mark.parametrize(
    "bad", [[5, 1], [5, 1, 0, 0], 5.0, [[5, 1, 0]], [5, np.nan, 0], [np.inf, 1, 0], "abc", None]
)
def test_a_bad_observation_is_refused_and_changes_nothing(bad):
    controller, twin = Controller.load("nav_dual_path"), Controller.load("nav_dual_path")
    controller.step(START), twin.step(START)
    with pytest.raises(InputError, match="3 finite numbers"):
        controller.step(bad)
    np.testing.assert_equal(controller.step(START), twin.step(START))


@pytest.mark.parametrize("bad", [{"dt": -1}, {"dt": np.nan}, {"phase": 1.5}, {"phase": np.nan}])
def test_a_bad_time_or_phase_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Controller.load("nav_dual_path").step(START, **bad)


def test_observations_may_be_any_array_of_numbers():
    controller, frozen = Controller.load("pusht"), TABLE.copy()
    expected = controller.step(TABLE).action
    frozen.flags.writeable = False
    strided = np.repeat(TABLE, 2)[::2]
    for form in (
        list(TABLE),
        TABLE.astype(int),
        TABLE.astype("f4"),
        TABLE.astype(">f8"),
        strided,
        frozen,
    ):
        controller.reset()
        np.testing.assert_array_equal(controller.step(form).action, expected)


@pytest.mark.parametrize("name", ["nav_dual_path", "pusht"])
def test_nothing_carries_over_between_episodes(name):
    controller = Controller.load(name)
    simulator = make_simulator(controller.task)
    first, _, again = (run_episode(controller, simulator, seed) for seed in (1, 2, 1))
    np.testing.assert_array_equal(first.actions, again.actions)


def test_once_done_a_base_gets_zero_and_a_pusher_one_hold():
    for name, elsewhere in ("nav_dual_path", START), ("pusht", TABLE):
        controller = Controller.load(name)
        states, steps = drive(controller, 1 / controller.task.rate)
        assert steps[-1].reason == "goal"
        np.testing.assert_equal(controller.step(elsewhere), steps[-1])
        if name == "pusht":
            assert np.linalg.norm(steps[-1].action - states[-1, :2]) < 15
        else:
            assert not steps[-1].action.any()


def test_stop_holds_where_the_pusher_is_and_never_guesses():
    controller = Controller.load("pusht")
    assert controller.stop("e-stop") is None
    step = controller.step(TABLE)
    assert (step.done, step.reason, list(step.action)) == (True, "e-stop", [100, 120])
    controller.reset()
    controller.step(TABLE)
    assert list(controller.stop().action) == [100, 120]


def test_a_false_reading_is_never_the_place_to_hold():
    controller = Controller.load("pusht")
    controller.step(TABLE)
    step = controller.step(TABLE + [350, 0, 0, 0, 0])
    assert (step.reason, list(step.action)) == ("pose_jump", [100, 120])


@pytest.mark.parametrize(("until", "reason"), [("phase", "phase"), ("time", "time_limit")])
def test_it_says_why_it_is_done(until, reason):
    steps = drive(Controller.load("nav_dual_path", until=until, guards=False), 0.15)[1]
    assert (steps[-1].reason, steps[-1].phase) == (reason, 1)


def test_without_guards_a_blocked_robot_holds_its_phase_until_the_time_limit():
    controller = Controller.load("nav_dual_path", guards=False)
    steps = [controller.step(START) for _ in range(151)]
    assert [step.reason for step in steps[-2:]] == ["", "time_limit"]
    assert steps[-1].phase < 0.1


def test_guards_name_a_far_start_a_jump_and_straying():
    controller = Controller.load("nav_dual_path")
    assert controller.step([2, 6, 0]).reason == "far_start"
    assert controller.start_distance(START + [3, 0, 0]) == pytest.approx(2.8, abs=0.15)
    controller.reset()
    controller.step(START)
    assert controller.step(START + [0, 1.5, 0]).reason == "pose_jump"
    controller.reset()
    steps = [controller.step(START + [0.25 * k, 0, 0]) for k in range(10)]
    assert (steps[2].reason, steps[-1].reason) == ("", "strayed")


@pytest.mark.parametrize("name", ["nav_dual_path", "pusht"])
@pytest.mark.parametrize("rate", [5, 33, 200])
def test_it_works_at_any_rate_of_observation(name, rate):
    controller = Controller.load(name)
    runs = [drive(controller, 1 / rate, seed=seed)[1] for seed in range(5)]
    assert sum(steps[-1].reason == "goal" for steps in runs) >= 4
    if name == "nav_dual_path":
        duration = controller.policy.description.timing.duration
        assert runs[0][3 * rate].phase == pytest.approx(3 / duration, abs=0.02)


def test_a_slow_robot_takes_the_same_path_more_slowly():
    fast = drive(Controller.load("nav_dual_path"), 0.02)[0]
    slow, steps = drive(
        Controller.load("nav_dual_path", max_speed=0.22, max_turn_rate=0.15), 0.1, 99
    )
    assert steps[-1].reason == "goal"
    assert (np.abs([step.action for step in steps]) <= [0.22 + 1e-9, 0.15 + 1e-9]).all()
    assert np.linalg.norm(slow[:, None, :2] - fast[:, :2], axis=2).min(axis=1).max() < 0.05


def test_max_speed_is_in_metres_for_a_pusher():
    steps = drive(Controller.load("pusht", max_speed=0.05), 0.1, 5)[1]
    moves = np.linalg.norm(np.diff([step.action for step in steps], axis=0), axis=1)
    assert moves.max() == pytest.approx(5)


def test_a_given_phase_replaces_the_clock_but_never_falls():
    controller = Controller.load("pusht")
    assert [controller.step(TABLE, phase=p).phase for p in (0.0, 0.3, 0.2)] == [0, 0.3, 0.3]


def test_a_stalled_policy_plays_later_steps_of_its_plan():
    controller = Controller.load("pusht", guards=False)
    reach = [np.linalg.norm(controller.step(TABLE, phase=0).action - TABLE[:2]) for _ in range(15)]
    assert reach[-1] > 2 * reach[4]


def test_nothing_compiles_after_loading():
    controller = Controller.load("pusht")
    compiled = len(control_step.step.signatures)
    controller.step([100, 120, 300, 330, 2], dt=1, phase=0)
    assert len(control_step.step.signatures) == compiled == 1


def test_running_a_policy_imports_no_torch():
    program = (
        "import sys; from phaseformer_core import Controller\n"
        "Controller.load('pusht').step([100, 120, 300, 330, 2])\n"
        "print(*{'torch', 'pymunk', 'rclpy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], timeout=300).strip() == b""
