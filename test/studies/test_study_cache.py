"""Work whose files are damaged counts as not done."""

import pytest

from phaseformer_core import Controller
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.experiments.studies.cache import Cache
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.sims.base import make_simulator


@pytest.mark.parametrize("name", ["run.json", "run.npz", "training.safetensors"])
def test_a_cut_file(tmp_path, name):
    cache, path, controller = Cache(tmp_path), tmp_path / name, Controller.load("nav_single_path")
    cache.save_training("training", Policy.load("nav_single_path"), {"done": 1})
    cache.save_run("run", {"done": 1}, evaluate(controller, make_simulator(controller.task), [0]))
    assert cache.measurements(path.stem) == {"done": 1}
    path.write_bytes(path.read_bytes()[:-5])
    assert cache.measurements(path.stem) is None
