"""Study files, keys, statistics, tables and figures, with nothing trained."""

import csv
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image
from scipy.stats import ttest_ind

from phaseformer_core import Controller, InputError
from phaseformer_core.datasets.demonstrations import Demonstrations
from phaseformer_core.experiments.studies import run_grid as planning
from phaseformer_core.experiments.studies.cache import Cache
from phaseformer_core.experiments.studies.output_folder import write_report
from phaseformer_core.experiments.studies.pareto_plot import frontier
from phaseformer_core.experiments.studies.seed_statistics import welch
from phaseformer_core.experiments.studies.study_file import Study, load_budget, load_study
from phaseformer_core.experiments.studies.train_and_evaluate import evaluate_run
from phaseformer_core.files import shipped
from phaseformer_core.settings import convert
from phaseformer_core.sims.navigation.planner import plan
from phaseformer_core.sims.navigation.simulator import NavigationSimulator

QUICK = load_budget("quick")
CASE = {"task": "nav_dual_path", "measures": ["success"]}


@pytest.fixture(autouse=True)
def few_demonstrations(monkeypatch):
    pushes = Demonstrations(
        np.arange(600.0).reshape(-1, 5), np.zeros((120, 2)), np.arange(2, 121, 2), 10
    )
    monkeypatch.setattr(
        NavigationSimulator, "demonstrate", lambda self, seed: plan(self.task, 4, seed)
    )
    monkeypatch.setattr(planning, "load_demonstrations", lambda paths, task: pushes)
    monkeypatch.setattr(planning, "load_recipe", _remembered(planning.load_recipe))


def _remembered(load, known={}):  # noqa: B006
    def load_once(name, task, changes):
        key = name, task.has_objects, repr(changes)
        return known.get(key) or known.setdefault(key, load(name, task, changes))

    return load_once


def study_of(case=None, rows=None, **more):
    content = {"title": "t", "cases": {"C": CASE | (case or {})}, "rows": rows or {"a": {}}}
    return convert(content | {"seeds": 1} | more, Study, "study")


@cache
def shipped_runs(name, budget="quick"):
    return planning.plan_runs(load_study(name), load_budget(budget), ["demos"])


@pytest.mark.parametrize("name", shipped("study"))
def test_every_row_and_case_of_a_shipped_study_runs_seed_by_seed(name):
    if any(case.protocol.gym for case in load_study(name).cases.values()):
        pytest.importorskip("gym_pusht")
    study, runs = load_study(name), shipped_runs(name)
    assert {run.case for run in runs} == set(study.cases)
    assert {run.row for run in runs} == set(study.rows)
    seeds = [run.training.seed for run in runs]
    assert seeds == sorted(seeds) and seeds[-1] >= 2


def test_studies_share_their_runs():
    def keys(name, row):
        return {run.key for run in shipped_runs(name) if run.row == row}

    assert keys("pareto", "MLP-med wide") < keys("pusht", "MLP +both")
    assert keys("pareto", "Diffusion") == keys("pusht", "Diffusion")


def test_the_paper_budget_has_the_published_sizes_and_lengths():
    recipes = {run.row: run.training.recipe for run in shipped_runs("pareto", "paper")}
    assert recipes["Diffusion"].name == "diffusion_published"
    assert recipes["TF-large"].training.steps == 45_000


def test_two_samplers_share_a_training_but_not_a_result():
    rows = {"a": {"recipe": "diffusion"}, "b": {"recipe": "diffusion_ddim"}}
    first, second = planning.plan_runs(study_of(rows=rows), QUICK)
    assert first.training.key == second.training.key and first.key != second.key


@pytest.mark.parametrize(
    ("case", "row", "trains_again"),
    [
        ({"protocol": {"episodes": 7}}, {}, False),
        ({"protocol": {"first_seed": 7}}, {}, False),
        ({"protocol": {"disturbances": {"delay": 0.1}}}, {}, False),
        ({"measures": ["mmd"]}, {}, False),
        ({"demonstrations": 3}, {}, True),
        ({"changes": {"simulator": {"waypoint_spread": 0}}}, {}, True),
        ({}, {"changes": {"training": {"steps": 7}}}, True),
    ],
)
def test_whatever_decides_a_result_changes_its_key(case, row, trains_again):
    [usual] = planning.plan_runs(study_of(), QUICK)
    [changed] = planning.plan_runs(study_of(case, {"a": row}), QUICK)
    assert changed.key != usual.key
    assert (changed.training.key != usual.training.key) == trains_again


def test_a_change_that_changes_nothing_is_left_out():
    rows = {"a": {}, "b": {"changes": {"augmentation": {"mirror": False}}}}
    assert [run.row for run in planning.plan_runs(study_of(None, rows, against="a"), QUICK)] == [
        "a"
    ]


@pytest.mark.parametrize(
    ("case", "more", "message"),
    [
        ({"measures": ["sucess"]}, {}, "no measure `sucess`"),
        ({}, {"against": "b"}, "not in `rows`"),
        ({}, {"rows": {"a": {"cases": ["D"]}}}, "not in `cases`"),
        ({}, {"rows": {"a": {"changes": {"score": {"wieght": 1}}}}}, "did you mean `weight`"),
        ({"task": "wheeled"}, {}, "no `simulator`"),
        ({"demonstrations": 5}, {}, "there are 4"),
    ],
)
def test_a_mistake_is_refused_before_any_training(case, more, message):
    with pytest.raises(InputError, match=message):
        planning.plan_runs(study_of(case, **more), QUICK)


def test_welch():
    ours, theirs = [1.0, 2.0, 4.0], [3.0, 9.0, 12.0, 20.0]
    assert welch(ours, theirs) == pytest.approx(ttest_ind(ours, theirs, equal_var=False).pvalue)
    assert welch([1.0], theirs) is welch([0.1] * 3, [0.0] * 3) is None


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 9)), min_size=1))
def test_the_frontier_is_all_that_nothing_beats(points):
    unbeaten = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
    }
    assert frontier(points) == sorted(unbeaten)


def test_tables_and_figures_from_real_episodes(tmp_path):
    case = {"measures": ["success", "route_share", "mmd"], "protocol": {"episodes": 6}}
    odd = "=1|$x^$"
    rows = {
        "a": {"published": {"C": {"success": 62.5}}},
        odd: {"changes": {"score": {"weight": 7}}},
    }
    study = study_of(case, rows, against="a", seeds=2, figures=["seeds", "rollouts", "marginals"])
    runs, kept = planning.plan_runs(study, QUICK), Cache(tmp_path / "cache")
    policy, finished = Controller.load("nav_dual_path").policy, {}
    for run, success in zip(runs, [100, 10, 99.98, 30], strict=True):
        facts, episodes = evaluate_run(run, policy)
        assert facts["success"] == 100 and 0 < facts["mmd"] < 1000
        kept.save_run(run.key, facts, episodes)
        if episodes:
            assert np.array_equal(kept.episodes(run.key)[-1].states, episodes[-1].states)
        finished[run] = facts | {"success": success, "weights": 1}
    _, text = write_report(tmp_path, study, finished, kept, [])
    assert "| a | 99.99 ± 0.0 (published 62.5) |" in text
    assert "| =1\\|$x^$ | 20.0 ± 14.1 (p = 0.079) |" in text
    with (tmp_path / "table.csv").open(encoding="utf-8") as file:
        worst = {r["row"]: r["worst"] for r in csv.DictReader(file) if r["measure"] == "success"}
    assert worst == {"a": "99.98", f"'{odd}": "10"}
    for name in "seeds", "rollouts", "marginals-c":
        assert np.ptp(Image.open(tmp_path / f"{name}.png").convert("L")) > 200


def test_holding_still_where_phase_ends_is_measured_apart():
    case = {"task": "pusht", "protocol": {"ending": "phase", "episodes": 2}}
    [run] = planning.plan_runs(study_of(case), QUICK, ["demos"])
    policy = Controller.load("pusht").policy
    facts, episodes = evaluate_run(run, policy)
    assert all(e.reason == "phase" or e.outcome == "success" for e in episodes)
    assert 0 < facts["position_error"] < 512 and 0 < facts["angle_error"] < 180
    whole = planning.Run("a", "C", run.training, replace(run.protocol, ending="published"), None)
    assert evaluate_run(whole, policy)[0]["episode_score"] >= facts["episode_score"]
