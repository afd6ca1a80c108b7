import dataclasses
import json

import pytest
from msgspec.structs import replace

from phaseformer_core.cli import main
from phaseformer_core.runtime.policy_file import Policy


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def evaluate(capsys):
    def run(words):
        assert main(["evaluate", *words.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_navigation_is_reported_and_drawn(evaluate, folder):
    facts = evaluate("nav_dual_path --episodes 32")
    assert (facts["protocol"], facts["seed"], facts["episodes"]) == ("default", 100_000, 32)
    assert facts["success_rate"] > 0.9
    assert min(facts["route_shares"]) > 0
    assert [path.name for path in folder.iterdir()] == facts["pictures"] == ["nav_dual_path.png"]


def test_options_reach_the_simulator_and_the_controller(evaluate):
    assert evaluate("nav_dual_path --episodes 4 --delay 3")["successes"] == 0
    assert evaluate("nav_dual_path --episodes 4 --max-speed 0.22")["mean_seconds"] > 25
    assert evaluate("nav_dual_path --episodes 1 --published")["mean_seconds"] == pytest.approx(7.5)


def test_a_route_is_taken_when_asked_for(evaluate, capsys):
    shares = [evaluate(f"nav_dual_path --episodes 8 --route {n}")["route_shares"] for n in "12"]
    assert sorted(shares) == [[0, 1], [1, 0]]
    assert main(["evaluate", "nav_dual_path", "--route", "dock"]) == 2
    assert "dock" in capsys.readouterr().err


def test_pusht_gives_both_protocols_and_an_animation(folder, capsys):
    assert main(["evaluate", "pusht", "--episodes", "3", "-o", "out/a.png"]) == 0
    text = capsys.readouterr().out
    assert "Default protocol" in text
    assert "Published protocol" in text
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["a.gif", "a.png"]


def test_gym_gives_the_same_figures(evaluate):
    pytest.importorskip("gym_pusht")
    ours, gym = (evaluate(f"pusht --episodes 2 --published {flag}") for flag in ("", "--gym"))
    assert gym["gym"]
    for key in "outcomes", "mean_seconds", "episode_score":
        assert gym[key] == pytest.approx(ours[key])


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("missing.safetensors", "no such policy"),
        ("nav_dual_path -o policy.safetensors", "must end in"),
        ("nav_dual_path --gym", "no Gymnasium twin"),
        ("nav_dual_path --loss 10", "loss"),
        ("nav_dual_path --noise nan", "noise"),
        ("nav_dual_path --max-speed -1", "speed"),
        ("pusht --delay 0.1", "leave out delay"),
    ],
)
def test_a_mistake_gets_one_line(words, problem, folder, capsys):
    assert main(["evaluate", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert problem in line
    assert not list(folder.iterdir())


def test_a_policy_with_no_simulator_gets_one_line(capsys):
    policy = Policy.load("nav_dual_path")
    description = replace(policy.description, task=replace(policy.description.task, simulator=None))
    dataclasses.replace(policy, description=description).save("mine.safetensors")
    assert main(["evaluate", "mine.safetensors"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "has no `simulator`" in line
