"""Meta-World as a simulator, and its study."""

import json
import pickle

import numpy as np
import pytest

from phaseformer_core import InputError, Step
from phaseformer_core.cli import main
from phaseformer_core.experiments.metaworld import jobs, study
from phaseformer_core.experiments.metaworld.jobs import Result, Run, Trial, simulator_of
from phaseformer_core.experiments.metaworld.report import tabulate
from phaseformer_core.experiments.metaworld.saved import Saved
from phaseformer_core.experiments.studies.process_pool import Workers, call_or_explain

metaworld = pytest.importorskip("metaworld")

HERE = Workers(call_or_explain, 1)


class Scripted:
    """A controller that plays the expert, and then stops."""

    def __init__(self, simulator, steps, reason):
        self.simulator, self.steps, self.reason = simulator, steps, reason

    def reset(self, seed, route):
        pass

    def step(self, observation, dt):
        if self.simulator.steps < self.steps:
            return Step(self.simulator.expert(), 0.0, False, "")
        return Step(np.zeros(4), 1.0, True, self.reason)


# The first one's success needs a grasp. The second's reset reads the model, and its expert writes.
@pytest.mark.parametrize("name", ["stick-push-v3", "door-open-v3"])
def test_an_episode_is_the_benchmarks_own_whatever_came_before(name):
    simulator, kind = simulator_of(name), metaworld.ALL_V3_ENVIRONMENTS[name]
    jobs.run_expert(simulator, 1)
    first, theirs = simulator.reset(2), kind()
    start = {"rand_vec": simulator.environment._last_rand_vec, "partially_observable": False}
    theirs.set_task(metaworld.Task(name, pickle.dumps(start | {"env_cls": kind})))
    observed = np.r_[:18, 36:39]
    assert first.tolist() == theirs.reset()[0][observed].tolist() and first[-3:].any()
    while not simulator.on_goal:
        action = simulator.expert()
        observation, *_, info = theirs.step(action.clip(-1, 1))
        assert simulator.step(action).tolist() == observation[observed].tolist()
        assert simulator.on_goal == info["success"]
    assert simulator.first_success == theirs.curr_path_length


def test_starts_are_drawn_anew_and_no_two_sets_share_one():
    simulator = simulator_of("reach-v3")
    trials = [Trial("reach-v3", layouts, seed, 15) for layouts in jobs.SETS for seed in (0, 1)]
    goals = [tuple(simulator.reset(start)[-3:]) for trial in trials for start in trial.starts]
    goals += [tuple(states[0, -3:]) for states, _ in simulator.demonstrate(2, trials[0].number)]
    assert len(set(goals)) == 62  # the benchmark's own tasks have 50
    space = simulator.environment.goal_space
    assert (np.ptp(goals, axis=0) > 0.8 * (space.high - space.low)).all()
    assert Trial("", jobs.SETS[-1], jobs.MOST_SEEDS - 1, jobs.MOST_RUNS).starts[-1] < 2**24


def test_a_stopped_controller_gets_no_further():
    simulator = simulator_of("drawer-open-v3")
    needed = jobs.run_expert(simulator, 0).success_step
    stopped = jobs.run_with_stops(Scripted(simulator, 5, "strayed"), simulator, 0)
    assert stopped == Run(0, None, "strayed", 5, False) and simulator.steps == 500
    whole = jobs.run_with_stops(Scripted(simulator, needed + 9, "phase"), simulator, 0)
    assert whole == Run(0, needed, "phase", needed + 9, True)


def test_a_study_is_joined_with_what_was_saved(tmp_path, capsys):
    recipe = tmp_path / "brief.yaml"
    recipe.write_text("extends: plain\ntraining: {steps: 3}\n")
    methods, trials = study.load(["experts", str(recipe)]), study.plan(["reach-v3"], "tuning", 1, 1)
    done, problems = study.run(methods, trials, Saved(tmp_path), HERE, again=False)
    assert not problems
    words = f"study metaworld --cases reach --layouts tuning --seeds 1 --runs 1 -o {tmp_path}"
    assert main([*words.split(), "--json", "--methods", "experts", str(recipe)]) == 0
    experts, brief = json.loads(capsys.readouterr().out)["results"]
    assert (experts["success"], brief["success"]) == (100, 0)
    assert brief["training_seconds"] == done["brief"][trials[0]].training_seconds
    assert "reach-v3: 0.0%" in (tmp_path / "table.md").read_text()


def test_a_result_is_not_taken_for_another_recipe_or_more_runs(tmp_path):
    saved, (plain, default) = Saved(tmp_path), study.load(["plain", "default"])
    trial, result = Trial("reach-v3", "report", 0, 2), Result([Run(0, 9), Run(1, None)], 3.0)
    saved.save(plain, trial, result)
    assert saved.result(plain, trial._replace(runs=1)) == Result(result.runs[:1], 3.0)
    assert not saved.result(plain, trial._replace(runs=3))
    assert not saved.result(plain._replace(recipe=default.recipe), trial)


def test_only_baselines_run_without_stops():
    assert [method.name for method in study.load(None) if method.stops] == ["default"]


def test_each_half_is_reported_and_all():
    tuning, held_out = study.halves().values()
    assert len(tuning) == len(held_out) == 25 and tuning[0] < held_out[0] < tuning[1]
    trials = study.plan([held_out[0], tuning[0]], "report", 1, 2)
    results = Result([Run(0, 9), Run(1, None, "phase")], 4.0), Result([Run(0, 9), Run(1, 9)], 2.0)
    text, lines, _ = tabulate({"ours": dict(zip(trials, results, strict=True))}, trials, [])
    figures = [(n["tasks"], n["success"], n["training_seconds"]) for n in lines]
    assert figures == [("tuning half", 100, 2), ("held-out half", 50, 4), ("all", 75, 3)]
    assert f"- {held_out[0]}: 50.0% (1 phase)" in text


def test_a_task_that_is_unknown_or_in_the_other_half_is_refused():
    with pytest.raises(InputError, match="no `juggle-v3`; choose from assembly-v3"):
        study.choose(["juggle"], None)
    with pytest.raises(InputError, match="no `basketball-v3` in the tuning half"):
        study.choose(["assembly", "basketball"], "tuning")


def test_an_unknown_environment_is_named():
    with pytest.raises(InputError, match="no `juggle`; set `simulator.environment` to assembly"):
        simulator_of("juggle").reset(0)
