"""Saving episodes, through kills and full disks."""

import errno
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from scripted import LAP, LAP_STEPS, drive, record, replay_error, serialised

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag import recording as module
from phaseformer_core.datasets.rosbag.episode_label import read_label
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.geometry import compose
from phaseformer_core.settings import read_yaml
from phaseformer_core.task import load_task

TASK = load_task("wheeled")


def save(recording, x):
    record(recording, drive(start=(x, 0, 0)))
    return recording.save()


def starts(folder):
    demos = load_demonstrations(folder)
    assert set(demos.lengths) == {LAP_STEPS}
    return demos.states[demos.episode_starts, 0].tolist()


def test_appending_deleting_and_discarding_keep_count(tmp_path):
    recording = Recording(folder := tmp_path / "50% of #2?", TASK)
    for x in 1, 2, 3:
        save(recording, x)
    shutil.rmtree(recording.episodes[0])
    again = Recording(folder, TASK)
    save(again, 4)
    record(again)
    again.discard()
    assert again.delete_last().name == "episode-0004"
    assert starts(folder / ".deleted") == [4]
    save(again, 5)
    assert (len(recording), starts(folder)) == (3, [2, 3, 5])


def test_calls_out_of_turn_lose_nothing(tmp_path):
    recording = Recording(tmp_path, TASK)
    recording.add(*next(serialised(drive())))
    for call in recording.save, recording.delete_last:
        with pytest.raises(InputError, match="no episode"):
            call()
    record(recording)
    with pytest.raises(InputError, match="save or discard"):
        recording.start()
    recording.save()
    assert starts(tmp_path) == [1]


@pytest.mark.parametrize(
    "events, reason",
    [
        (drive([(3, 0, 0)]), "has not moved"),
        (drive([(3, 0.5, 0)], top=0), "has not moved"),
        ([e for e in drive([(3, 0, 0)]) if e[1] == "/odom"], "has not moved; drive it"),
        ([e for e in drive() if e[1] != "/odom"], "no messages for `base`"),
        (drive() + drive(at=10), "breaks into 2 .*pose jump"),
    ],
)
def test_an_episode_that_would_not_train_is_refused(tmp_path, events, reason):
    record(recording := Recording(tmp_path, TASK), events)
    with pytest.raises(InputError, match=f"not saved.*{reason}"):
        recording.save()
    assert recording.is_recording and not list(tmp_path.iterdir())


def test_a_reset_before_the_drive_and_a_long_pause_leave_one_episode(tmp_path):
    events = drive([(1, 0, 0)], (9, 9, 0)) + drive((*LAP, (30, 0, 0), *LAP), at=1, sparse=True)
    record(recording := Recording(tmp_path, TASK), events)
    recording.save()
    assert load_demonstrations(tmp_path).lengths.tolist() == [LAP_STEPS + 400]


def test_the_origin_is_applied_even_without_metadata(tmp_path):
    record(recording := Recording(tmp_path, TASK), origin=(origin := np.array([5, -1, 2.0])))
    (recording.save() / "metadata.yaml").unlink()
    demos = load_demonstrations(tmp_path)
    assert demos.states[0] == pytest.approx(compose(origin, np.array([1, 2, 2.5])))
    assert replay_error(demos.states, demos.actions) < 0.002


def test_an_episode_is_a_standard_bag_for_humble_and_jazzy(tmp_path):
    record(recording := Recording(tmp_path, TASK))
    bag = recording.save()
    metadata = read_yaml(bag / "metadata.yaml")["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    assert isinstance(metadata["custom_data"], dict)
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    assert {topic["offered_qos_profiles"] for topic in topics} == {""}
    with Reader(bag) as reader:
        stored = [(c.topic, c.msgtype, t, bytes(data)) for c, t, data in reader.messages()]
    assert stored[1:] == list(serialised(drive()))


def test_a_forgotten_episode_stops_growing_and_can_be_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_EPISODE_BYTES", 150_000)
    record(recording := Recording(tmp_path, TASK), drive(LAP * 3))
    assert recording.has_unsaved and not recording.is_recording
    recording.save()
    assert starts(tmp_path) == [1]


def test_a_full_disk_keeps_the_episode_for_another_try(tmp_path):
    save(recording := Recording(tmp_path, TASK), 0)
    record(recording)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, usual[1]))
    try:
        with pytest.raises(OSError, match="not saved"):
            recording.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (os.listdir(tmp_path), starts(tmp_path)) == (["episode-0001"], [0])
    recording.save()
    assert starts(tmp_path) == [0, 1]


def test_a_disk_that_fails_only_on_flushing_shows_no_episode(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    record(recording := Recording(tmp_path, TASK))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fail)
        recording.save()
    assert not os.listdir(tmp_path)
    recording.save()
    assert starts(tmp_path) == [1]


RECORDER = """
import sys
from scripted import drive, record
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.task import load_task
recording = Recording(sys.argv[1], load_task("wheeled"))
while len(recording) < 500:
    record(recording, drive(start=(len(recording), 0, 0)))
    print(recording.save(), flush=True)
"""


def test_kill_9_during_a_save_harms_no_saved_episode(tmp_path):
    folder = tmp_path / "demos"
    with subprocess.Popen(
        [sys.executable, "-c", RECORDER, folder],
        cwd=Path(__file__).parent,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
    ) as recorder:
        confirmed = [recorder.stdout.readline() for _ in range(2)]
        while recorder.poll() is None and not any(n.startswith(".") for n in os.listdir(folder)):
            time.sleep(0.0002)
        recorder.kill()
        confirmed += recorder.stdout.readlines()
    assert recorder.returncode == -9
    count = len(recording := Recording(folder, TASK))
    assert count - len(confirmed) in (0, 1)
    save(recording, count)
    assert starts(folder) == list(range(count + 1))


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "FORMAT", 3)
    record(recording := Recording(tmp_path, TASK), correction=True)
    recording.save()
    with pytest.raises(InputError, match="newer version"):
        load_demonstrations(tmp_path, TASK)


def test_only_a_correction_is_closed_to_a_reader_of_format_1(tmp_path):
    recording = Recording(tmp_path, TASK)
    with pytest.raises(InputError, match="cannot name a route"):
        recording.start(route=" dock")
    for correction in False, True:
        record(recording, route="true", correction=correction)
        label = read_label(next(recording.save().glob("*.db3")))
        assert (label.format, label.route, label.correction) == (1 + correction, "true", correction)


def test_format_1_still_opens():
    demos = load_demonstrations(Path(__file__).parents[1] / "fixtures/format1/recording")
    assert (demos.lengths.tolist(), demos.rate) == ([11], 10)
    assert demos.states[[0, -1]] == pytest.approx(
        np.array([(1, 2, 1.5708), (1, 2.5, 1.5708)]), 1e-4
    )
    assert demos.actions[5].tolist() == [0.5, 0]


@pytest.mark.parametrize("name", ["recording", "demonstrations.npz"])
def test_routes_and_corrections_still_open_whole(name):
    demos = load_demonstrations(Path(__file__).parents[1] / "fixtures/format3" / name)
    assert (demos.lengths.tolist(), demos.labels) == ([11, 7], (("dock", False), ("dock", True)))
    ends = np.array([(1, 2, 1.5708), (1, 2.5, 1.5708), (0.9, 2.1, 1.5708), (0.9, 2.25, 1.5708)])
    assert demos.states[[0, 10, 11, 17]] == pytest.approx(ends, abs=1e-4)
    assert demos.actions.tolist() == [[0.5, 0]] * 10 + [[0, 0]] + [[0.25, 0]] * 6 + [[0, 0]]
