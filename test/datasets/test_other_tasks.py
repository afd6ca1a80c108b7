"""Data that was made for another task."""

import json

import pytest
from msgspec.structs import replace
from scripted import ARM, WHEELED, drive, record, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.datasets.rosbag.recording import Recording


def lap(speed):
    return drive([(0.5, 0, 0), (1, speed, 0), (0.5, 0, 0)])


def save(folder, name, speed):
    record(recording := Recording(folder, replace(WHEELED, name=name)), lap(speed))
    return recording.save()


def speeds(demos):
    return [actions.max() for _, actions in demos]


def test_recordings_and_arrays_of_other_tasks_are_left_out(tmp_path):
    fast = load_demonstrations(save(tmp_path, "nav_dual_path", 1.2), "wheeled")
    save(tmp_path, "wheeled", 0.2)
    write_bag(tmp_path / "plain", lap(0.1))
    save_npz(fast, tmp_path / "unfit.npz", ARM)
    demos = load_demonstrations(tmp_path, "wheeled")
    assert speeds(demos) == [0.2, 0.1]
    assert "left out 1 of 4 files, made for task arm" in demos.notes[0]
    assert "--include-task nav_dual_path" in demos.notes[1]


def test_a_renamed_task_keeps_its_data_and_mixing_is_a_choice(tmp_path, capsys):
    save(folder := tmp_path / "demos", "old", 0.3)
    demos = load_demonstrations(folder, "wheeled")
    assert speeds(demos) == [0.3] and "made for task old" in demos.notes[0]
    save(folder, "older", 0.4)
    with pytest.raises(InputError, match="tasks old and older, not wheeled.*--include-task"):
        load_demonstrations(folder, "wheeled")
    save(folder, "wheeled", 0.2)
    words = ["inspect", str(folder), "--task", "wheeled", "-o", str(tmp_path / "a.png"), "--json"]
    assert main([*words, "--include-task", "old"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] == 2
    assert main([*words, "--include-task", "typo"]) == 2
