"""A simulator and a dataset reader from another package, used through the command line."""

import json
import subprocess
import sys

import numpy as np
import pytest

from phaseformer_core import load_demonstrations
from phaseformer_core.cli import main

PACKAGE = """
import json

import numpy as np

from phaseformer_core import Demonstrations, Reader
from phaseformer_core.settings import Settings
from phaseformer_core.sims.base import Simulator


class Keys(Settings, frozen=True):
    spread: float = 0.05


class Puck(Simulator):
    settings_type = Keys

    def begin(self, seed):
        return np.random.default_rng(seed).normal(0, self.settings.spread, 2)

    def advance(self, action, dt):
        return self.state + action * dt

    def expert(self):
        return self.task.goal.states[0] - self.state

    def metrics(self, paths):
        return {"final_x": float(np.mean([states[-1, 0] for states in paths]))}


class LogReader(Reader):
    name = "puck log"

    def owns(self, path):
        return path.suffix == ".puck"

    def read(self, files, options):
        log = json.loads(files[0].read_text())
        return Demonstrations.from_episodes([np.array(run) for run in log], options.task.rate)
"""
TASK = """
rate: 10
entities:
  puck: {kind: point}
robot: puck
action: {kind: velocity, low: [-1, -1], high: [1, 1]}
goal: {entity: puck, states: [[2, 1]], tolerance: 0.2}
simulator: {kind: "puck_lab:Puck", spread: 0.1}
"""
RUN_POLICY = """
import sys
from phaseformer_core import Controller
Controller.load("puck.safetensors").step([0, 0])
print([name for name in sys.modules if name.startswith(("puck_lab", "phaseformer_core.sims"))])
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The working folder, in which the package is installed."""
    (tmp_path / "puck_lab.py").write_text(PACKAGE)
    (installed := tmp_path / "puck_lab-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: puck_lab\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[phaseformer.readers]\nt = puck_lab:LogReader\n")
    (tmp_path / "puck.yaml").write_text(TASK)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("puck_lab", None)


def test_generate_train_and_evaluate(lab, capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    run("generate puck.yaml --episodes 12 -o shown.npz")
    runs = [np.array(run).tolist() for run in load_demonstrations("shown.npz", "puck.yaml")]
    (lab / "a.puck").write_text(json.dumps(runs))
    trained = json.loads(
        run("train puck.yaml --demos a.puck --steps 200 -o puck.safetensors --json")
    )
    assert trained["episodes"] == 12

    figures = json.loads(run("evaluate puck.safetensors --episodes 10 --json"))
    assert figures["successes"] == 10 and figures["final_x"] == pytest.approx(2, abs=0.2)
    assert (lab / "puck.png").stat().st_size > 10_000

    command = [sys.executable, "-c", RUN_POLICY]
    assert subprocess.check_output(command, text=True, timeout=120).strip() == "[]"


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("spread: 0.1", "sprad: 0.1", "`sprad` - at `simulator`; did you mean `spread`?"),
        ("spread: 0.1", "spread: wide", "at `simulator.spread`"),
        ("puck_lab:", "puck_lap:", "add its folder to PYTHONPATH"),
        (":Puck", ":LogReader", "not a subclass"),
        ("puck_lab:Puck", "navigaton", "navigation, pusht"),
        ('{kind: "puck_lab:Puck", spread: 0.1}', "pusht", "needs entities"),
        ("rate: 10", "rate: 10\ntime_limit: 0.2", "the expert failed"),
        ("puck: {kind: point}", "puck: {kind: point}\n  cup: {kind: point}", "needs the 4 values"),
    ],
)
def test_a_mistake_gets_one_line(lab, capsys, old, new, problem):
    (lab / "puck.yaml").write_text(TASK.replace(old, new))
    assert main(["generate", "puck.yaml", "-o", "shown.npz"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert problem in line
