"""The reference page covers the Python API, and its examples run."""

import re
from pathlib import Path

import pytest

import phaseformer_core

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text()


@pytest.mark.parametrize("name", phaseformer_core.__all__)
def test_every_name_is_there_and_on_the_page(name):
    assert getattr(phaseformer_core, name) and re.search(rf"`{name}\b", PAGE)


def test_the_examples_train_a_policy_that_works(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)), names := {})
    assert sum(episode.outcome == "success" for episode in names["episodes"]) >= 18
    assert phaseformer_core.Controller.load("mine.safetensors").task == names["task"]
