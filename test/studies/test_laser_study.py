"""The laser study's command, its floors and its judge."""

import json
import math

import numpy as np
import pytest

from phaseformer_core import Step
from phaseformer_core.cli import main
from phaseformer_core.experiments.laser import floors, obstacles
from phaseformer_core.experiments.laser.run import Run, mean_line
from phaseformer_core.experiments.laser.study import NO_LOG, checked_log, study_with
from phaseformer_core.sims.navigation.room import gaps


class Straight:
    """Drives blindly, and is done after so many steps."""

    def __init__(self, steps, reason="phase"):
        self.steps, self.reason = steps, reason

    def step(self, observation, scan=None):
        self.steps -= 1
        return Step(np.array([0.5 * (self.steps >= 0), 0.0]), 0.0, self.steps < 0, self.reason)


def straight_run(side=0.0):
    way = {"start": [1, 2, 0], "routes": [{"waypoints": [], "goal": [9, 2]}]}
    run = Run(floors.floor({"size": [12, 4]} | way), 0, lambda: (1, 2 + side, 0))
    return run, run.floor.courses[0]


@pytest.mark.parametrize(
    ("side", "steps", "reason", "outcome"),
    [
        (0.1, 160, "phase", "finished"),
        (0.0, 156, "phase", "missed"),
        (0.0, 120, "phase", "wrong_end"),
        (0.1, 120, "lost", "lost"),
        (0.4, 120, "lost", "off_course"),
        (0.0, 300, "phase", "collision"),
    ],
)
def test_a_run_is_judged_by_where_it_truly_went(side, steps, reason, outcome):
    run, course = straight_run(side)
    run.by_laser(Straight(steps, reason))
    assert run.outcome(course) == outcome
    assert outcome == "collision" or run.deviation(course).rms == pytest.approx(side, abs=1e-6)


def test_the_mean_of_drives_does_not_depend_on_their_pace():
    _, course = straight_run()
    drives = [np.linspace((1, y, 0), (9, y, 0), steps) for y, steps in ((2.1, 100), (1.96, 300))]
    assert mean_line(course, drives).poses[:, 1] == pytest.approx(2.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_box_drops_beyond_the_braking_distance_and_in_the_way(seed):
    (run, course), ahead = straight_run(), []
    box, count = obstacles.Box(course, np.random.default_rng(seed), math.inf), len(run.floor.boxes)

    def event(run):
        box(run)
        ahead.extend(gaps(run.floor.boxes[count:], run.floor.state[:2]) - floors.RADIUS)

    run.by_laser(Straight(160), event)
    assert run.reason == "collision"
    assert 0 <= ahead[0] - obstacles.braking_distance(0.5) <= obstacles.SPARE + 0.05


def test_named_routes_fork_and_one_leads_home():
    out, back = floors.named(np.random.default_rng(0))
    (store, desk), (home,) = out.courses, back.courses
    assert store.poses[:200] == pytest.approx(desk.poses[:200])
    assert max(np.hypot(*(store.poses - pose)[:, :2].T).min() for pose in desk.poses) > 1
    assert home.poses[[-1, 0], :2] == pytest.approx(store.poses[[0, -1], :2])


def test_a_real_floor_is_used_only_with_its_log(public_data):
    assert "log60" not in study_with(None).cases and NO_LOG in study_with(None).legend
    log = checked_log([str(public_data / "laser/intel-corrected.log.gz")], ())
    floor = floors.logged(np.random.default_rng(0), 60, log)
    assert "log60" in study_with(log).cases
    assert floor.courses[0].length > 55
    assert not any(map(floor.collides, floor.courses[0].poses[::10]))


def test_the_command_compares_three_contenders(tmp_path, capsys):
    words = "study laser --cases corridor --layouts tuning --seeds 1 --runs 1 --jobs 1 --json"
    assert main([*words.split(), "-o", str(tmp_path)]) == 0
    _, wrong, *_ = json.loads(capsys.readouterr().out)["results"]
    assert [wrong[key] for key in ("phaseformer", "wheels_alone", "pure_pursuit")] == [0, 1, 1]
    assert wrong["figure"] in (tmp_path / "table.md").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--cases", "log60"], "give it with --demos"),
        (["--demos", __file__], "no FLASER lines"),
        (["--demos", "absent.log.gz"], "No such file"),
        (["--cases", "km1"], "no `km1`; choose from office60"),
    ],
)
def test_bad_options_are_refused(words, said, capsys):
    assert main(["study", "laser", *words]) == 2
    assert said in capsys.readouterr().err
