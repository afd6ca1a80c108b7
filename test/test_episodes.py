"""The loop, the metrics and the figures, driven by scripted commands."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from scipy.stats import binomtest

from phaseformer_core.evaluation import metrics
from phaseformer_core.evaluation.episodes import evaluate, run_episode
from phaseformer_core.evaluation.summary_text import describe, percent
from phaseformer_core.plotting import episodes as figures
from phaseformer_core.sims.base import disturbed, make_simulator
from phaseformer_core.sims.navigation.planner import plan
from phaseformer_core.sims.pusht import shapes as tee
from phaseformer_core.sims.pusht.simulator import PushTSimulator
from phaseformer_core.task import load_task

TASK, PUSHT = load_task("nav_dual_path"), load_task("pusht")
Step = namedtuple("Step", "action phase done reason")


class Script:
    """Gives `actions` in turn, and then `final` for the given reason."""

    def __init__(self, actions, reason="goal", final=(0, 0)):
        self.actions, self.reason, self.final = np.array(actions, float), reason, np.array(final)

    def reset(self, seed, route):
        self.intervals = []

    def step(self, observation, dt=None):
        self.intervals.append(dt)
        if len(self.intervals) > len(self.actions):
            return self.stop(self.reason)
        return Step(self.actions[len(self.intervals) - 1], 0.5, False, "")

    def stop(self, reason):
        return Step(self.final, 1.0, True, reason)


def starting_at(simulator, state):
    simulator.reset = lambda seed: simulator.place(state)
    return simulator


def replay(demos):
    simulator = make_simulator(TASK)
    return [run_episode(Script(a[:-1]), starting_at(simulator, s[0])) for s, a in demos]


@pytest.fixture(scope="module")
def demos():
    return plan(TASK, 16)


def test_the_stop_is_applied_for_two_seconds(demos):
    episode = replay(demos)[0]
    assert (episode.outcome, episode.reason, episode.driven) == ("success", "goal", 50)
    assert np.array_equal(episode.states[:51], demos.states[:51])
    assert len(episode.states) - 1 == len(episode.actions) == len(episode.phases) == 50 + 14
    assert not episode.actions[50:].any()


@pytest.mark.parametrize(
    ("acceleration", "outcome"), [(100.0, "success"), (1.0, "missed"), (0.6, "collision")]
)
def test_what_happens_after_the_stop_counts(acceleration, outcome):
    simulator = starting_at(make_simulator(disturbed(TASK, acceleration=acceleration)), (1, 7, 0))
    steps = {"success": 14, "missed": 19, "collision": 31}[outcome]
    episode = run_episode(Script([(2, 0)] * steps), simulator)
    assert (episode.outcome, episode.reason) == (outcome, "goal")


@pytest.mark.parametrize(
    ("reason", "outcome"), [("phase", "missed"), ("time_limit", "timeout"), ("strayed", "strayed")]
)
def test_an_episode_off_the_goal_is_named_by_its_stop(reason, outcome):
    assert run_episode(Script([(1, 0)], reason), make_simulator(TASK)).outcome == outcome


def test_a_collision_ends_the_episode_at_once():
    episode = run_episode(Script([(2, 1)] * 99), make_simulator(TASK))
    assert (episode.outcome, episode.reason) == ("collision", "")
    assert episode.driven == len(episode.actions) < 10


def test_the_time_of_a_lost_observation_goes_to_the_next():
    script = Script([(0, 0)] * 200)
    episode = run_episode(script, make_simulator(disturbed(TASK, loss=0.3)))
    assert episode.driven > 250
    assert sum(script.intervals[1:]) == pytest.approx(episode.driven / TASK.rate)


def test_an_episode_with_no_observations_ends():
    assert run_episode(Script([(1, 0)]), make_simulator(disturbed(TASK, loss=1))).outcome == "stale"


def test_published_navigation_is_judged_after_its_steps_only():
    simulator = starting_at(make_simulator(TASK), (1, 7, 0))
    for speed, outcome in (4 / 7.5, "success"), (1, "missed"):
        episode = run_episode(Script([(speed, 0)] * 99), simulator, published=True)
        assert (episode.outcome, len(episode.actions)) == (outcome, 50)


def test_published_pusht_ends_before_the_block_is_pushed_off_again():
    simulator = starting_at(PushTSimulator(PUSHT), (300, 230, *tee.GOAL))
    script = Script([(300, 230)] + [(240, 300)] * 9, final=(240, 300))
    published, default = (run_episode(script, simulator, 0, flag) for flag in (True, False))
    assert (published.outcome, published.driven, published.episode_score) == ("success", 1, 1)
    assert default.outcome == "missed"


def test_standing_still_gets_the_published_score():
    class Still(Script):
        def step(self, observation, dt=None):
            return Step(observation[:2], 0.0, False, "")

    episodes = evaluate(Still([]), make_simulator(PUSHT), range(100_000, 100_050), published=True)
    assert {(e.outcome, len(e.actions)) for e in episodes} == {("timeout", 300)}
    summary = metrics.summarise(episodes, PUSHT)
    low, high = summary["episode_score_interval"]
    assert low < 0.139 < high < low + 0.1


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_wilson_agrees_with_scipy(successes, failures):
    trials = max(successes + failures, 1)
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert metrics.wilson(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_summary_counts_outcomes_and_only_routes_that_were_taken(demos):
    refused = run_episode(Script([], "far_start"), make_simulator(TASK), seed=9)
    episodes = [replace(episode, outcome="success") for episode in replay(demos)]
    episodes[0] = replace(episodes[0], reason="time_limit")
    summary = metrics.summarise([*episodes, refused], TASK)
    assert summary["outcomes"] == {"success": 16, "far_start": 1}
    assert summary["stop_reasons"] == {"goal": 15, "time_limit": 1, "far_start": 1}
    assert (summary["route_shares"], summary["failed_seeds"]) == ([0.5, 0.5], [9])
    text = describe(summary, None)
    assert "94.1% (16 of 17" in text
    assert "1 stopped by the time limit" in text


def test_a_failure_is_not_rounded_away():
    assert (percent(0.9999), percent(1.0)) == ("99.9%", "100.0%")


def test_mmd_is_zero_for_the_same_paths_and_exact_for_a_shift(demos):
    assert metrics.mmd_squared(replay(demos), demos, TASK) == pytest.approx(0, abs=1e-9)
    one = demos.select([0])
    shifted = [replace(e, states=e.states + (0.3, 0, 2 * np.pi)) for e in replay(one)]
    assert metrics.mmd_squared(shifted, one, TASK) == pytest.approx(2 - 2 * np.exp(-0.5))


def test_the_picture_colours_each_route_and_failure(demos, tmp_path):
    episodes = [*replay(demos), run_episode(Script([(2, 1)] * 99), make_simulator(TASK))]
    figures.save_picture(tmp_path / "a.png", TASK, episodes, r"$\not{maths$")
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int)[:680]

    def columns(colour):
        return np.nonzero(np.abs(pixels - ImageColor.getrgb(colour)).max(axis=-1) < 40)[1]

    assert columns(figures.ROUTES[0]).mean() < 400 < 440 < columns(figures.ROUTES[1]).mean()
    assert len(columns(figures.FAILURES["collision"]))


def test_the_animation_runs_in_real_time(tmp_path):
    script = Script(np.linspace((100, 100), (400, 400), 30), final=(400, 400))
    figures.save_animation(tmp_path / "a.gif", PUSHT, evaluate(script, make_simulator(PUSHT), [1]))
    with Image.open(tmp_path / "a.gif") as gif:
        durations = [gif.seek(i) or gif.info["duration"] for i in range(gif.n_frames)]
    assert len(durations) > 30
    assert sum(durations) == 100 * (30 + 20 + 1)
