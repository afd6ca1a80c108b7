"""A policy file opens whole, or is refused in one line."""

import contextlib
import dataclasses
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from phaseformer_core import Controller, InputError
from phaseformer_core.files import shipped
from phaseformer_core.runtime import policy_file as policy_module
from phaseformer_core.runtime.policy_file import Description, Policy
from phaseformer_core.settings import convert
from phaseformer_core.task import load_task

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = FIXTURES / "format1/policy.safetensors"
TABLE = [100, 120, 300, 330, 2]


@pytest.mark.parametrize("version", range(1, policy_module.FORMAT + 1))
def test_the_files_of_each_format_open_and_act_as_they_did(version):
    folder = FIXTURES / f"format{version}"
    controller = Controller.load(folder / "policy.safetensors")
    known = json.loads((folder / "steps.json").read_text())
    assert controller.task == load_task(folder / "task.yaml")
    steps = [controller.step(observation) for observation in known["observations"]]
    np.testing.assert_allclose([step.action for step in steps], known["actions"], atol=0.02)
    np.testing.assert_allclose([step.phase for step in steps], known["phases"], atol=1e-4)


def test_a_missing_policy_lists_the_shipped_ones():
    with pytest.raises(InputError, match="mine.safetensors: no such policy.*pusht"):
        Controller.load("mine.safetensors")


@given(data=st.data())
def test_truncated_or_altered_bytes_are_refused(tmp_path_factory, data):
    content, path = bytearray(SMALL.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] ^= data.draw(st.integers(128, 255))
    path.write_bytes(content[:at] if data.draw(st.booleans()) else content)
    with pytest.raises(InputError, match="damaged: "):
        Controller.load(path)


def test_other_files_and_newer_formats_are_named(tmp_path, monkeypatch):
    save_file({"weight": np.zeros(3, "f4")}, tmp_path / "other")
    with pytest.raises(InputError, match="not a Phaseformer policy"):
        Policy.load(tmp_path / "other")
    policy = Policy.load(SMALL)
    with monkeypatch.context() as patch:
        patch.setattr(policy_module, "FORMAT", 99)
        policy.save(tmp_path / "newer")
    with pytest.raises(InputError, match="format '99'.*upgrade"):
        Policy.load(tmp_path / "newer")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(policy_module.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than"):
        Policy.load(tmp_path / "huge")


def places_in(content, path=()):
    items = content.items() if isinstance(content, dict) else enumerate(content)
    for key, value in items:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places_in(value, (*path, key))


@settings(max_examples=400)
@given(data=st.data())
def test_any_change_to_the_description_is_refused_or_safe(data):
    policy = Policy.load(
        data.draw(
            st.sampled_from(
                [*sorted(FIXTURES.glob("*/*.safetensors")), shipped("policy")["nav_dual_path"]]
            )
        )
    )
    content = json.loads(msgspec.json.encode(policy.description)) | {"recipe": {}}
    *parents, key = data.draw(st.sampled_from(list(places_in(content))))
    section = content
    for parent in parents:
        section = section[parent]
    section[key] = data.draw(
        st.sampled_from([0, 1, 2, 7, -1, 64, 32768, 1e-300, 1e9, [], "add", True])
    )
    with contextlib.suppress(InputError):
        changed = Policy(convert(content, Description, "changed"), policy.tensors)
        controller = Controller(changed, guards=False)
        low, high = controller.task.action_limits
        for _ in range(3):
            action = controller.step(np.resize(TABLE, controller.task.state_size)).action
            assert (action >= low).all() and (action <= high).all()


@pytest.mark.parametrize(
    "change", [lambda t: t[:-1], lambda t: t[None], lambda t: t[:0], lambda t: t * np.nan]
)
def test_tensors_of_the_wrong_shape_are_refused(change):
    policy = Policy.load(SMALL)
    for name in set(policy.tensors) - {"paths"}:
        tensors = {**policy.tensors, name: change(policy.tensors[name])}
        with pytest.raises(InputError, match="damaged"):
            Controller(dataclasses.replace(policy, tensors=tensors))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (tmp_path / "mine").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Policy.load(SMALL).save(tmp_path / "mine")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
