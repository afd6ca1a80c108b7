"""The routes study's command, and its instruments: courses, driver, judge and peer."""

import json
import math

import numpy as np
import pytest

from phaseformer_core import Step
from phaseformer_core.cli import main
from phaseformer_core.experiments.routes import layouts
from phaseformer_core.experiments.routes.bench import ARRIVAL, CORRIDOR, Bench
from phaseformer_core.experiments.routes.cases import CASES, STEADY
from phaseformer_core.experiments.routes.figures import CROSS_TRACK, percent
from phaseformer_core.experiments.routes.report import PURE_PURSUIT, Job
from phaseformer_core.experiments.routes.study import do_job
from phaseformer_core.sims.navigation.course import Move, arc, course_through, lay_course


def bench(layouts="tuning", look_ahead=0.35):
    return Bench("test", layouts, 0, 1, look_ahead)


def test_a_course_stops_where_it_reverses_turns_on_the_spot_or_waits():
    moves = [Move(2), arc(1, math.pi / 2), Move(1, wait=4), Move(1), Move(-1), Move(turn=1)]
    course = lay_course((1, 0, 0), moves)
    ends = [(4, 2, math.pi / 2), (4, 3, math.pi / 2), (4, 2, math.pi / 2), (4, 2, 1 + math.pi / 2)]
    assert course.poses[course.stops] == pytest.approx(np.array(ends))
    assert course.waits.tolist() == [4, 0.2, 0.2, 0.2]


@pytest.mark.parametrize(("corner", "stops"), [((4, 0), 1), ((9, 0.5), 3)])
def test_a_corner_is_rounded_where_that_fits(corner, stops):
    course = course_through([(0, 0), corner, (4, 1.5)], 1.0)
    assert course.poses[-1, :2] == pytest.approx((4, 1.5))
    assert len(course.stops) == stops


def test_both_contenders_get_the_same_drives_and_the_two_sets_differ():
    def drawn(on):
        course = layouts.winding(on.layout(), 10)
        return on.episodes(course, 2)[1][0][-1].tolist(), next(on.drives(course))[0].seen.tolist()

    assert drawn(bench()) == drawn(bench(look_ahead=None)) != drawn(bench("report"))


def test_a_command_acts_a_step_late_and_errors_are_from_the_course():
    class Straight:
        def step(self, observation):
            return Step(np.array([0.5, 0.0]), 0.0, observation[0] > 9.8, "phase")

    drive, _ = next(bench().drives(lay_course((0, 0, 0), [Move(12)])))
    drive.carry_to((0, 0.1, 0), 0)
    drive.follow(Straight())
    assert drive.poses[:3, 0] == pytest.approx([0, 0, 0.8 * 0.1**2 / 2])
    assert drive.cross_track == pytest.approx(0.1)
    assert drive.outcome(CORRIDOR, ARRIVAL) == "missed"
    assert drive.outcome(0.09, ARRIVAL) == "off_course"


@pytest.mark.parametrize(("driven", "outcome"), [(2, "missed"), (3, "finished"), (4, "off_course")])
def test_only_the_right_number_of_laps_finishes(driven, outcome):
    on = bench()
    shown, meant = (layouts.laps(bench().layout(), count) for count in (driven, 3))
    drive = next(on.run(on.teach(on.episodes(shown, 1)).pilot, meant))
    assert drive.outcome(CORRIDOR, ARRIVAL) == outcome


@pytest.mark.parametrize("case", [name for name, case in CASES.items() if case.peer == ""])
def test_pure_pursuit_does_every_case_as_well_as_one_drive_allows(case):
    values, failures = do_job(Job(case, True, "tuning", 0, 1))[PURE_PURSUIT]
    assert not failures
    assert all(all(v) for f, v in values.items() if f.pool is percent and f != STEADY)
    if case == "km1":
        assert CROSS_TRACK.pool(values[CROSS_TRACK]) == pytest.approx(3.2, abs=0.3)


def test_the_command_compares_both_contenders_and_writes_its_tables(tmp_path, capsys):
    words = "study routes --cases docking --layouts tuning --seeds 1 --runs 1 --jobs 1 --json"
    assert main([*words.split(), "-o", str(tmp_path)]) == 0
    docked, *others = json.loads(capsys.readouterr().out)["results"]
    assert [docked[key] for key in ("phaseformer", "pure_pursuit", "met")] == [100, 100, True]
    assert {path.name for path in tmp_path.iterdir()} == {"table.md", "table.csv", "runs.csv"}
    table = (tmp_path / "table.md").read_text()
    assert others and all(line["figure"] in table for line in others)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("routes --cases dock", "no `dock`; choose from km1"),
        ("routes --budget paper", "no use for --budget"),
        ("routes --half tuning", "no use for --half"),
        ("navigation --seeds 2", "no use for --seeds"),
    ],
)
def test_options_that_do_not_apply_are_refused(words, said, capsys):
    assert main(["study", *words.split()]) == 2
    assert said in capsys.readouterr().err
