"""`phaseformer study arms`."""

import json

import pytest

from phaseformer_core import InputError
from phaseformer_core.cli import main
from phaseformer_core.experiments.arms import jobs, study
from phaseformer_core.experiments.arms.cases import CASES
from phaseformer_core.experiments.arms.report import tabulate
from phaseformer_core.experiments.metaworld.jobs import Result, Run, Trial
from phaseformer_core.experiments.metaworld.saved import Saved
from phaseformer_core.experiments.studies.process_pool import Workers, call_or_explain
from phaseformer_core.sims.pick_place.simulator import PickPlaceSimulator

HERE = Workers(call_or_explain, 1)


def test_only_cases_with_the_same_demonstrations_share_a_training():
    planned = study.plan(None, ["default"], "report", 1, None)
    cases = [[trial.environment for trial in job.trials] for job in planned]
    assert cases[0] == ["pick_place", "missed_grasp"] and len(cases) == len(CASES) - 1


def test_an_ablation_takes_one_thing_from_the_default():
    ours, no_phase, no_score, *others = CASES["peg"].methods(None)
    assert not no_phase.recipe.phase.enabled and no_phase.recipe.score == ours.recipe.score
    assert not no_score.recipe.score.weight and no_score.recipe.phase == ours.recipe.phase
    assert [method.stops for method in (ours, no_phase, no_score, *others)] == [1, 1, 1, 0, 0]


def test_an_unknown_case_is_refused():
    with pytest.raises(InputError, match="no `pegs`; choose from pick_place"):
        study.plan(["pegs"], None, "report", 1, None)


def test_a_study_trains_once_and_is_joined_with_what_was_saved(tmp_path, monkeypatch, capsys):
    recipe, trained, train = tmp_path / "brief.yaml", [], jobs.timed_training
    recipe.write_text("extends: plain\ntraining: {steps: 3}\n")
    monkeypatch.setattr(PickPlaceSimulator, "usual_episodes", 3)
    monkeypatch.setattr(jobs, "timed_training", lambda *a: trained.append(a) or train(*a))
    cases, methods = ["pick_place", "missed_grasp"], ["experts", str(recipe)]
    planned = study.plan(cases, methods, "tuning", 1, 2)
    assert not study.run(planned, Saved(tmp_path), HERE, again=False)[1] and len(trained) == 1
    capsys.readouterr()
    options = ["--cases", *cases, "--methods", *methods, "--layouts", "tuning", "--seeds", "1"]
    assert main(["study", "arms", *options, "--runs", "2", "-o", str(tmp_path), "--json"]) == 0
    printed = capsys.readouterr()
    assert [line["success"] for line in json.loads(printed.out)["results"]] == [100, 0, 100, 0]
    assert "seed 0" not in printed.err and "missed_grasp" in (tmp_path / "table.md").read_text()


def test_the_table_tells_a_success_that_timed_out_and_a_missed_target():
    runs = [Run(0, 9, "goal"), Run(1, 9, "phase"), Run(2, 9, "time_limit"), Run(3, None, "stalled")]
    done = {("peg", "default"): {Trial("peg", "report", 0, 4): Result(runs, 2.0)}}
    text, (line,), _ = tabulate(done, "report", [])
    assert (line["success"], line["by_itself"], line["met"]) == (75, 50, False)
    assert "**missed**" in text and "peg, default: 1 stalled" in text
