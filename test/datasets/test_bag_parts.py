"""Bags and recordings of tasks whose action has several parts."""

import json
import math

import msgspec
import numpy as np
import pytest
from scripted import JOINTS, LAP, arm_events, drive, noted, read, record, renamed, write_bag

from phaseformer_core import Demonstrations, InputError, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.settings import convert
from phaseformer_core.task import Task

JOINT_STATE = "sensor_msgs/msg/JointState"
FINGERS = {"kind": "vector", "topic": "joint_states", "joints": ["opening"]}
GRIP = {"kind": "position", "low": [0], "high": [1]}
# The robot is not the first entity, nor the first part.
FETCH_FILE = {
    "name": "fetch",
    "rate": 10,
    "entities": {"fingers": FINGERS, "base": {"kind": "pose", "topic": "odom"}},
    "robot": "base",
    "actions": {
        "fingers": GRIP,
        "base": {"kind": "twist", "topic": "cmd_vel", "low": [-1, -2], "high": [1, 2]},
    },
}
FETCH = convert(FETCH_FILE, Task, "fetch")


def fingers(targets, seconds=10, blocked=0.0):
    """A gripper that starts at 0.8, and follows the `targets` {time: opening} at 1 a second."""
    events, opening, target = [], 0.8, 0.8
    for tick in range(20 * seconds):
        events.append((tick / 20, "/joint_states", JOINT_STATE, {"opening": opening}))
        if tick / 20 in targets:
            target = targets[tick / 20]
            events.append((tick / 20 + 1e-4, "/fingers_command", JOINT_STATE, {"opening": target}))
        opening = max(opening + np.clip(target - opening, -0.05, 0.05), blocked)
    return events


def merged(*streams):
    return sorted((event for events in streams for event in events), key=lambda event: event[0])


def test_a_target_holds_its_state_until_it_is_first_sent():
    demos, alone = read(merged(drive(), fingers({5: 0.2})), FETCH), read(drive())
    assert np.array_equal(demos.states[:, 1:], alone.states)
    assert np.array_equal(demos.actions[:, 1:], alone.actions)
    assert demos.actions[:, 0].tolist() == [0.8] * 30 + [0.2] * 31
    assert demos.states[[30, 33, 36], 0] == pytest.approx([0.8, 0.5, 0.2])


def test_an_episode_runs_from_the_first_part_to_move_until_the_last_is_at_rest():
    events = merged(drive([*LAP, (4, 0, 0)]), fingers({0.5: 0.2, 10: 1}, seconds=14))
    demos = read(events, FETCH)
    assert demos.lengths.tolist() == [104]  # from 0.5 s to 10.8 s
    assert np.flatnonzero(demos.actions[:, 1])[[0, -1]].tolist() == [15, 74]
    assert demos.states[[0, -1], 0] == pytest.approx([0.8, 1])


def test_a_part_with_no_command_in_one_episode_rests():
    events = merged(drive(), drive(start=(7, 7, 0), at=10), fingers({5: 0.2}, seconds=20))
    _, (states, actions) = read(events, FETCH)
    assert states[0] == pytest.approx((0.2, 7, 7, 0))
    assert actions[:, 0] == pytest.approx(0.2)
    ((_, actions),) = read(merged(drive([(10, 0, 0)]), fingers({2: 0})), FETCH)
    assert len(actions) == 9 and not actions.any()


def test_each_part_has_its_own_limits_and_timeouts():
    keys = drive([(1, 0, 0), (3, 0.4, 0), (3, 0.2, 0), (3, 0, 0)], sparse=True, timeout=1)
    demos = read(merged(keys, fingers({1: 5, 3: 0.5})), FETCH)
    assert noted(demos, "clipped to the task's limits: 1") and demos.actions[:, 0].max() == 1
    assert demos.actions[:, 1].sum() / 10 == pytest.approx(0.6, abs=0.01)


def test_joints_of_two_parts_may_share_their_topics():
    arm = {"kind": "vector", "topic": "joint_states", "joints": JOINTS[:2]}
    fields = {
        "entities": {"arm": arm, "wrist": arm | {"joints": JOINTS[2:]}},
        "robot": "arm",
        "actions": {"arm": {"kind": "position", "low": [-3, -3], "high": [3, 3]}, "wrist": GRIP},
    }
    demos = read(arm_events(), convert(FETCH_FILE | fields, Task, "arm"))
    assert demos.states[-1] == pytest.approx((1, -1, 0.5))
    assert demos.actions[-1] == pytest.approx((1, -1, 0.5))


def test_each_part_is_chosen_by_its_role(tmp_path):
    other = [e for e in fingers({5: 0.6}) if e[1] == "/fingers_command"]
    ours = renamed(fingers({5: 0.2}), "/fingers_command", "/a")
    bag = write_bag(tmp_path / "bag", merged(drive(), ours, renamed(other, other[0][1], "/b")))
    with pytest.raises(InputError, match="/a, /b; choose with --topic action.fingers=TOPIC"):
        load_demonstrations(bag, FETCH)
    with pytest.raises(InputError, match="from fingers, base, action.fingers, action.base"):
        load_demonstrations(bag, FETCH, {"action": "/b"})
    assert load_demonstrations(bag, FETCH, {"action.fingers": "b"}).actions[-1, 0] == 0.6


def test_a_recording_moves_only_the_pose_to_its_origin_and_is_inspected(tmp_path, capsys):
    # The gripper is told to close ever harder on something that does not yield.
    squeeze = fingers({3: 0.4, 4: 0.3, 4.5: 0.2, 5: 0}, blocked=0.4)
    recording = Recording(tmp_path / "demos", FETCH)
    record(recording, merged(drive(), squeeze), origin=(10, 0, math.pi / 2))
    demos = load_demonstrations(recording.save(), FETCH)
    assert demos.states[0] == pytest.approx((0.8, 8, 1, 2.5 - 1.5 * math.pi))
    assert demos.actions[0] == pytest.approx((0.8, 0.4, 0))
    (task := tmp_path / "fetch.yaml").write_bytes(msgspec.json.encode(FETCH_FILE))
    words = ["inspect", str(recording.folder), "--task", str(task), "-o", str(tmp_path / "a.png")]
    assert main([*words, "--topic", "action.base=cmd_vel", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["start_spread"]) == FETCH.state_names


@pytest.mark.parametrize(
    "topic, since, said",
    [
        ("/fingers_command", 2, "fingers_command was silent from 1.0 s"),
        ("/joint_states", 3, "joint_states was silent from 3.0 s"),
        ("/cmd_vel", 3, "cmd_vel was silent from 3.0 s"),
    ],
)
def test_an_outage_of_any_part_is_refused(tmp_path, topic, since, said):
    events = merged(drive(), fingers({1: 0.7, 5: 0.1}))
    recording = Recording(tmp_path, FETCH)
    record(recording, [event for event in events if event[1] != topic or event[0] <= since])
    with pytest.raises(InputError, match=f"not saved: {said}"):
        recording.save()


def test_routes_differ_in_any_part_and_fork_at_a_place_of_the_robot():
    ahead = np.linspace(0, 1, 40)
    episodes = []
    for opens in 0, 0, 0, 0, 1, 1, 1:
        opening = opens * (2 * ahead - 1).clip(0)
        states = np.column_stack([opening, ahead, 3 + 0 * ahead, 0 * ahead])
        episodes.append((states, np.column_stack([opening, 0.25 + 0 * ahead, 0 * ahead])))
    routes = find_routes(Demonstrations.from_episodes(episodes, 10), FETCH)
    assert routes.labels.tolist() == [0] * 4 + [1] * 3
    assert routes.forks[0].position == pytest.approx((0.5, 3), abs=0.05)
