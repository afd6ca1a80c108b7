"""Nothing that a command replaces or deletes is lost."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import drive, record

from phaseformer_core import load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.task import load_task


def test_generate_keeps_every_file_that_it_replaces(tmp_path, capsys):
    path, contents, kept = tmp_path / "demos.npz", [], []
    for episodes in 2, 3, 4:
        words = "generate", "nav_single_path", "-o", str(path), "--episodes", str(episodes)
        assert main([*words, "--json"]) == 0
        kept.append(json.loads(capsys.readouterr().out).get("replaced"))
        contents.append(path.read_bytes())
    assert [name and Path(name).read_bytes() for name in kept] == [None, *contents[:2]]
    assert len(load_demonstrations(tmp_path)) == 4  # the kept ones are not read along


def test_train_keeps_the_policy_that_it_replaces(tmp_path, capsys):
    pytest.importorskip("torch")
    demos, policy = tmp_path / "demos.npz", tmp_path / "mine.safetensors"
    assert main(["generate", "nav_single_path", "-o", str(demos), "--episodes", "4"]) == 0
    policy.write_bytes(b"a week's work")
    words = "train", "nav_single_path", "--demos", demos, "--steps", 1, "-o", policy
    assert main([*map(str, words)]) == 0
    kept = tmp_path / ".replaced/mine.safetensors"
    assert kept.read_bytes() == b"a week's work" != policy.read_bytes()
    assert str(kept) in capsys.readouterr().out


def test_a_failed_or_identical_write_keeps_no_copy(tmp_path):
    from phaseformer_core.backups import write_with_backup

    (path := tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_with_backup(path, lambda file: file.write_text("half") / 0)
    assert write_with_backup(path, lambda file: file.write_text("old")) is None
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_every_deleted_episode_is_kept_and_so_is_the_first_releases(tmp_path):
    old = Path(__file__).parents[1] / "fixtures/format1/recording/episode-0001"
    shutil.copytree(old, tmp_path / ".deleted")
    recording, kept = Recording(tmp_path, load_task("wheeled")), []
    for x in 2, 3:
        record(recording, drive(start=(x, 0, 0)))
        recording.save()
        kept.append(recording.delete_last())
    kept.insert(0, tmp_path / ".deleted/episode-0001")
    assert [load_demonstrations(bag).states[0, 0] for bag in kept] == [1, 2, 3]
    assert sorted((tmp_path / ".deleted").iterdir()) == kept and not len(recording)
