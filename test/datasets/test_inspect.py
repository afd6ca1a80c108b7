"""Routes, diagnosis and the inspect command."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scripted import ARM, drive, renamed, sloppy_episode, write_bag

from phaseformer_core import Demonstrations, EpisodeLabel, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.plotting.demonstrations import save_spread
from phaseformer_core.routes.diagnosis import describe, diagnose
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.sims.navigation.planner import plan
from phaseformer_core.task import load_task

DUAL = load_task("nav_dual_path")


def sloppy(sides, seed=0, noise=0.005):
    random = np.random.default_rng(seed)
    return Demonstrations.from_episodes(
        [sloppy_episode(s, random, noise) for s in sides], DUAL.rate
    )


def diagnosed(demos, task=DUAL):
    return diagnose(demos, task, find_routes(demos, task))


@pytest.mark.parametrize(
    "name, count", [("nav_single_path", 1), ("nav_dual_goal", 2), ("nav_dual_path", 2)]
)
def test_planned_routes(name, count):
    demos = plan(task := load_task(name), 300)
    routes = find_routes(demos, task)
    assert routes.shares == pytest.approx([1 / count] * count, abs=0.02)
    sides = demos.over_phase(task)[:, 85, 0] > 5
    for fork in routes.forks:
        assert len(set(zip(sides, routes.labels, strict=True))) == 2
        assert 0.1 < fork.phase < 0.4
        assert fork.position == pytest.approx((5, 3.2), abs=0.5)  # the end of the lane


@pytest.mark.parametrize("seed, noise", [(0, 0), (1, 0.005), (2, 0.02)])
def test_sloppy_driving(seed, noise):
    sides = [1, 1, -1, 1, -1] * 4
    routes = find_routes(sloppy(sides, seed, noise), DUAL)
    assert routes.labels.tolist() == [int(side < 0) for side in sides]
    assert routes.forks[0].position == pytest.approx((5, 3.6), abs=0.5)
    assert not routes.waits and len(routes.hesitations) > 20
    # A drive that leaves room for an obstacle between itself and all others is a way of its own.
    assert find_routes(sloppy([1] * 20, seed, noise), DUAL).counts[0] >= 19


def test_the_five_drives_that_the_guide_asks_for_are_enough():
    assert "Record 5 or more" in describe(diagnosed(sloppy([1] * 4)))
    assert "so few episodes" not in describe(diagnosed(sloppy([1] * 5)))


def test_one_episode_and_a_robot_that_only_turns():
    facts = diagnosed(demos := sloppy([1]))
    assert (len(facts["routes"]), facts["forks"], facts["identical_starts"]) == (1, [], False)
    assert "so few episodes" in describe(facts)
    facts = diagnosed(replace(demos, states=demos.states * (0, 0, 1)).select([0] * 12))
    assert (len(facts["routes"]), facts["constant_channels"]) == (1, ["base.x", "base.y"])
    json.dumps(facts, allow_nan=False)


@pytest.mark.parametrize("count", [10, 50, 206])
def test_pusht_has_no_common_route(public_data, count):
    demos = load_demonstrations(public_data / "pusht/pusht.npz").select(range(count))
    facts = diagnosed(demos, load_task("pusht"))
    assert (facts["scattered"], len(facts["routes"]), facts["warnings"]) == (True, 1, [])


def test_drives_of_a_base_that_are_each_in_a_frame_of_their_own_are_warned_of():
    apart = [
        (states + (5 * n, 0, 0), actions) for n, (states, actions) in enumerate(sloppy([1] * 6))
    ]
    facts = diagnosed(Demonstrations.from_episodes(apart, DUAL.rate))
    assert "not in one frame" in facts["warnings"][0]


@pytest.mark.filterwarnings("error")
def test_any_name_of_a_route_is_drawn_quietly(tmp_path):
    names = "$\\frac{$", "厨房", "रसोई"
    demos = replace(sloppy([1, -1, 1]), labels=tuple(map(EpisodeLabel, names)))
    save_spread(tmp_path / "a.png", demos, DUAL, find_routes(demos, DUAL))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_only_branching_from_identical_starts_is_warned_of():
    demos = sloppy([1, -1])
    assert not diagnosed(sloppy([1, -1] * 6))["warnings"]
    demos.states[demos.episode_starts] = 5, 0.9, np.pi
    demos.states[0, 2] = -np.pi
    assert not diagnosed(demos.select([0] * 12))["warnings"]
    (warning,) = diagnosed(demos.select([0, 1] * 6))["warnings"]
    assert "all start from the same state" in warning


def test_a_lone_stray_is_named():
    (warning,) = diagnosed(sloppy([1, -1]).select([0] * 6 + [1] + [0] * 6))["warnings"]
    assert "only by episode 7" in warning


def test_an_arm_with_three_routes(tmp_path):
    random, phase = np.random.default_rng(0), np.linspace(0, 1, 40)
    bend = np.sin(np.pi * np.clip(2 * phase - 1, 0, 1))
    paths = [
        np.column_stack([phase, side * bend / 2, 0 * phase]) + random.normal(0, 0.01, 3)
        for side in [-1] * 6 + [0] * 5 + [1] * 4
    ]
    demos = Demonstrations.from_episodes([(path, path) for path in paths], ARM.rate)
    routes = find_routes(demos, ARM)
    assert routes.labels.tolist() == [0] * 6 + [1] * 5 + [2] * 4
    assert [fork.phase for fork in routes.forks] == pytest.approx([0.5, 0.5], abs=0.06)
    save_spread(tmp_path / "arm.png", demos, ARM, routes)
    assert np.asarray(Image.open(tmp_path / "arm.png")).std() > 10


def test_command_reports_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    other = [e for e in renamed(drive(), "/odom", "/b/odom") if e[1] != "/cmd_vel"]
    write_bag(tmp_path / "lap", renamed(drive(), "/odom", "/a/odom") + other)
    assert main(["inspect", "lap"]) == 2
    assert "--topic base=TOPIC" in capsys.readouterr().err
    assert main(["inspect", "lap", "-o", "lap/lap.mcap"]) == 2
    assert main(["inspect", "lap", "--topic", "base=/a/odom", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["task"], facts["episodes"], facts["seconds"]["total"]) == ("wheeled", 1, 6.1)
    assert facts["path_length"] == pytest.approx(2.4, abs=0.01)
    assert np.asarray(Image.open(facts["picture"])).std() > 10
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", "lap", "--topic", "/odom"])
