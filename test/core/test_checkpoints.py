"""A checkpoint only ever saves time: whatever is wrong with it, training ends as usual."""

import resource

import pytest
import torch

from phaseformer_core.learning import gradient_descent
from phaseformer_core.learning.sampling import Batch
from phaseformer_core.recipe import load_recipe
from phaseformer_core.task import load_task


class Line(torch.nn.Linear):
    def loss(self, batch):
        return self(batch[0]).square().mean()


def draw(count, generator):
    inputs = torch.tensor(generator.normal(size=(count, 64)), dtype=torch.float32)
    return Batch(*[inputs] * len(Batch._fields))


def fit(checkpoint=None, outputs=64):
    torch.manual_seed(0)
    changes = {"training": {"steps": 4, "span": None}}
    settings, model = (
        load_recipe("default", load_task("pusht"), changes).training,
        Line(64, outputs),
    )
    gradient_descent.Trainer(model, settings, 0, torch.device("cpu")).fit(
        draw, checkpoint=checkpoint
    )
    return model.weight


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(gradient_descent, "CHECKPOINT_SECONDS", 0)
    return tmp_path / "run.pt"


@pytest.mark.parametrize("damage", ["emptied", "cut", "zeroed", "of another model"])
def test_a_damaged_checkpoint_is_passed_over(checkpoint, damage):
    weights = fit(checkpoint, 3 if damage == "of another model" else 64).detach().numpy().tobytes()
    data = checkpoint.read_bytes()
    damaged = {"emptied": b"", "cut": data[:-99], "zeroed": data.replace(weights[:64], bytes(64))}
    checkpoint.write_bytes(damaged.get(damage, data))
    assert torch.equal(fit(checkpoint), fit())


def test_training_goes_on_when_the_disk_is_full(checkpoint):
    usual, limits = fit(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        weights = fit(checkpoint)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert torch.equal(weights, usual) and not list(checkpoint.parent.iterdir())
