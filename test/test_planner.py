import json
import math
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from phaseformer_core.cli import main
from phaseformer_core.datasets.loading import load_demonstrations
from phaseformer_core.errors import InputError
from phaseformer_core.sims.base import disturbed, make_simulator
from phaseformer_core.sims.navigation.planner import plan
from phaseformer_core.task import load_task

TASK = load_task("nav_dual_path")


def changed(**settings):
    return replace(TASK, simulator=TASK.simulator | settings)


@cache
def planned(name):
    task = load_task(name)
    demos = plan(task, 512)
    simulator = make_simulator(task)
    routes = [simulator.route_of(states) for states, _ in demos]
    return task, demos, demos.states.reshape(512, -1, 3), np.array(routes)


@pytest.mark.parametrize("name", ["nav_single_path", "nav_dual_goal", "nav_dual_path"])
def test_plans_replay_exactly_without_collision(name):
    task, demos, _, _ = planned(name)
    demos.check(task, name)
    assert (demos.lengths == 51).all()
    assert ((task.action.low <= demos.actions) & (demos.actions <= task.action.high)).all()
    simulator, arrived = make_simulator(task), []
    for states, actions in demos:
        simulator.place(states[0])
        assert np.array_equal([simulator.step(action) for action in actions[:-1]], states[1:])
        assert np.array_equal(actions[-1], actions[-2])
        assert not simulator.failure
        arrived.append(simulator.on_goal)
    assert np.mean(arrived) > 0.97  # 1.1% of the drawn goals lie beyond 3σ


@pytest.mark.parametrize("name", ["nav_dual_goal", "nav_dual_path"])
def test_the_side_is_shared_equally_and_hidden_until_the_fork(name):
    _, _, paths, routes = planned(name)
    left, right = paths[routes == 0], paths[routes == 1]
    assert len(left) == len(right) == 256
    apart = np.abs(left.mean(axis=0) - right.mean(axis=0)) / left.std(axis=0)
    assert apart[:8].max() < 0.3  # 3.4 standard errors
    assert apart[15].max() > 3
    assert 0.12 < left[:, 25, 0].std() < 0.2


def test_a_seed_fixes_the_plans_whatever_the_disturbances():
    rough = disturbed(TASK, delay=0.3, noise=0.1, loss=0.5)
    assert np.array_equal(plan(TASK, 4, seed=1).states, plan(rough, 4, seed=1).states)
    assert not np.array_equal(plan(TASK, 4, seed=1).states, plan(TASK, 4, seed=2).states)


def test_without_spread_there_are_two_mirror_paths():
    task = changed(start_spread=(0, 0), waypoint_spread=0, goal_spread=0, goal_heading=math.pi / 2)
    left, right = np.unique(plan(task, 8).states.reshape(8, -1, 3), axis=0)
    assert left[:, :2] == pytest.approx(right[:, :2] * (-1, 1) + (10, 0), abs=1e-6)
    assert left[-1] == pytest.approx((5, 7, math.pi / 2), abs=0.05)


def test_a_small_slow_robot_needs_no_tuning():
    task = changed(
        size=(2, 2),
        radius=0.1,
        boxes=((0.85, 1.15, 0.85, 1.15),),
        start=(1, 0.25, math.pi / 2),
        start_spread=(0.02, 0.05),
        routes=[{"waypoints": [(x, 1)], "goal": (1, 1.7)} for x in (0.6, 1.4)],
        goal_spread=0.02,
        waypoint_spread=0.05,
        steps=100,
    )
    task = replace(task, action=replace(task.action, low=(0, -1), high=(0.2, 1)))
    demos = plan(task, 32)
    assert np.abs(demos.states[demos.episode_ends - 1, :2] - (1, 1.7)).max() < 0.1


@pytest.mark.parametrize("settings", [{"boxes": ((0, 10, 4, 5),)}, {"steps": 5}, {"steps": 2}])
def test_an_impossible_world_is_refused(settings):
    with pytest.raises(InputError, match=r"simulator\.routes\[\d\]"):
        plan(changed(**settings))


def test_generate_writes_what_training_reads(tmp_path, capsys):
    path = tmp_path / "my demos.npz"
    words = ["generate", "nav_dual_path", "-o", str(path), "--episodes", "6", "--seed", "3"]
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] == 6
    assert load_demonstrations(path, TASK).states == pytest.approx(plan(TASK, 6, 3).states)


@pytest.mark.parametrize(
    ("task", "output", "problem"),
    [("pusht", "demos.npz", "no expert"), ("nav_dual_path", "task.yaml", ".npz")],
)
def test_generate_refuses_a_mistake_and_keeps_the_file(task, output, problem, tmp_path, capsys):
    (tmp_path / output).write_text("mine")
    assert main(["generate", task, "-o", str(tmp_path / output)]) == 2
    assert problem in capsys.readouterr().err
    assert (tmp_path / output).read_text() == "mine"
