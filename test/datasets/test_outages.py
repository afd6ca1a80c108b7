"""A topic that fails during a drive is never saved as if all were well."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import Reader
from scripted import ARM, EPOCH, WHEELED, arm_events, drive, noted, record

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.rosbag.recording import Recording

SCRIPT = (1, 0, 0), (3, 0.3, 0), (4, 0.3, 0.8), (1, 0, 0)
DRIVE, KEYS = drive(SCRIPT), drive(SCRIPT, sparse=True)


def without(events, topic, since, until=math.inf):
    return [e for e in events if not (e[1].endswith(topic) and since < e[0] < until)]


def frozen(events, topic, since, until=math.inf):
    last = [e for e in events if e[1].endswith(topic) and e[0] <= since and len(e[3]) > 1][-1]
    return [(e[0], *last[1:]) if e[1] == last[1] and since < e[0] < until else e for e in events]


ARM_MOVE = [(3 * seconds, *rest) for seconds, *rest in arm_events()]
FAULTS = {
    "dies": (WHEELED, without(DRIVE, "odom", 3), "odom was silent from 3.0 s to 9.0 s"),
    "dies, keys": (WHEELED, without(KEYS, "odom", 5), "odom was silent from 5.0 s to 8.0 s"),
    "dies before": (WHEELED, without(DRIVE, "odom", 0.5), "odom was silent from 0.5 s"),
    "late": (WHEELED, without(DRIVE, "odom", -1, 3), "odom was silent from 0.0 s to 3.0 s"),
    "gap": (WHEELED, without(DRIVE, "odom", 3, 5), "odom was silent from 3.0 s to 5.0 s"),
    "freezes": (WHEELED, frozen(DRIVE, "odom", 3), "odom froze from 3.0 s"),
    "freezes, keys": (WHEELED, frozen(KEYS, "odom", 3), "odom froze from 3.0 s"),
    "thaws": (WHEELED, frozen(DRIVE, "odom", 3, 6), "odom froze from 3.0 s"),
    "thaws late": (WHEELED, frozen(DRIVE, "odom", 0, 4), "odom froze from 0.0 s"),
    "commands die": (WHEELED, without(DRIVE, "cmd_vel", 3), "cmd_vel was silent from 3.0 s"),
    "commands late": (WHEELED, without(DRIVE, "cmd_vel", -1, 3), "cmd_vel was silent from 0.0 s"),
    "commands gap": (WHEELED, without(DRIVE, "cmd_vel", 3, 7), "cmd_vel was silent from 3.0 s"),
    "arm dies": (ARM, without(ARM_MOVE, "states", 8), "joint_states was silent from 8.0 s"),
    "arm freezes": (ARM, frozen(ARM_MOVE, "states", 8), "joint_states froze from 8.0 s"),
    "targets die": (ARM, without(ARM_MOVE, "go", 8), "targets was silent from 8.0 s"),
}


@pytest.mark.parametrize("task, events, said", FAULTS.values(), ids=FAULTS)
def test_it_is_refused_and_kept_whole(tmp_path, task, events, said):
    record(recording := Recording(tmp_path, task), events)
    with pytest.raises(InputError, match=f"not saved: {said}.*kept as .faulty/episode-0001"):
        recording.save()
    assert not len(recording) and not recording.has_unsaved
    with Reader(tmp_path / ".faulty/episode-0001") as bag:
        assert bag.message_count == 1 + len(events)


def test_all_topics_may_die_at_once_and_each_such_episode_is_kept(tmp_path):
    recording = Recording(tmp_path, WHEELED)
    for kept in "episode-0001", "episode-0001.2":
        record(recording, without(DRIVE, "", 3))
        with pytest.raises(InputError, match=f"silent from 3.0 s to 9.0 s.*{kept}$"):
            recording.save(EPOCH + 9 * 10**9)
    record(recording, DRIVE)
    assert recording.save(EPOCH + 60 * 10**9).name == "episode-0001"
    assert len(load_demonstrations(tmp_path)) == 1


def test_a_frozen_stamp_shows_a_freeze_between_key_presses(tmp_path):
    events = frozen(KEYS, "odom", 5)
    record(recording := Recording(tmp_path, WHEELED), events, stamp=lambda t: 100 + min(t, 5))
    with pytest.raises(InputError, match="odom was silent from 5.0 s"):
        recording.save()
    assert noted(load_demonstrations(tmp_path / ".faulty"), "odom was silent from 5.0 s")


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([0.2, 0.7, 4]), st.integers(-3, 3), st.integers(-3, 3)),
        max_size=4,
    ),
    st.sampled_from(
        [
            {"sparse": True},
            {"sparse": True, "timeout": 0.5},
            {"sparse": True, "delay": 0.5, "top": 0.3},
            {"delay": 0.8, "noise": 0.005},
            {"acceleration": 1, "rate": 5},
        ]
    ),
)
def test_a_sound_drive_is_saved(tmp_path_factory, moves, options):
    script = [(2, 0, 0), (1, 0.3, 0), *((t, v / 5, w / 2) for t, v, w in moves), (3, 0, 0)]
    recording = Recording(tmp_path_factory.mktemp("demos"), WHEELED)
    record(recording, drive(script, **options), stamp=lambda seconds: 100 + seconds)
    assert recording.save().name == "episode-0001"
