"""Routes' names and corrections, from every source and oldest first."""

import json

import numpy as np
import pytest
from scripted import LAP, LAP_STEPS, WHEELED, drive, noted, read, record, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.datasets.rosbag import recording as module
from phaseformer_core.datasets.rosbag.recording import Recording

STRING = "std_msgs/msg/String"


def save(folder, x, **label):
    recording = Recording(folder, WHEELED)
    record(recording, drive(start=(x, 0, 0)), frame=lambda *_: "map", **label)
    recording.save()


def starts(demos):
    return demos.states[demos.episode_starts, 0].round(3).tolist()


def test_corrections_fall_between_the_demonstrations_of_other_folders(tmp_path):
    save(tmp_path / "b", 1, route="dock")
    save(tmp_path / "a", 2, route="dock", correction=True)
    save(tmp_path / "b", 3, route="dock")
    for paths in tmp_path, [tmp_path / "b", tmp_path / "a"]:
        demos = load_demonstrations(paths)
        assert starts(demos) == [1, 2, 3]
        assert demos.labels == (("dock", False), ("dock", True), ("dock", False))
    save_npz(demos, file := tmp_path / ".all.npz", WHEELED)
    assert np.load(file)["format"] == 2
    save(tmp_path / "c", 4, route="dock", correction=True)
    again = load_demonstrations([tmp_path / "c", file])
    assert (starts(again), again.labels[:3]) == ([1, 2, 3, 4], demos.labels)
    save_npz(demos.select([0]), file)
    assert np.load(file)["format"] == 1


def test_a_clock_that_was_set_back_does_not_reorder(tmp_path, monkeypatch):
    for x, (folder, now) in enumerate([("a", 900), ("a", 100), ("a", 200), ("b", 50)]):
        monkeypatch.setattr(module.time, "time", lambda now=now: now)
        save(tmp_path / folder, x, correction=x in (1, 3))
    assert starts(load_demonstrations(tmp_path)) == [0, 1, 2, 3]


def test_routes_are_named_by_path(tmp_path, capsys):
    save(tmp_path / "a", 1)
    save(tmp_path / "b", 2, route="old")
    write_bag(tmp_path / "c", drive())
    routes = {"$1": tmp_path / "a", "true": [tmp_path / "b", tmp_path / "c/metadata.yaml"]}
    demos = load_demonstrations(tmp_path, routes=routes)
    assert [label.route for label in demos.labels] == ["$1", "true", "true"]
    assert noted(demos, "1 from route `old` to `true`")
    with pytest.raises(InputError, match="is in routes `x` and `y`"):
        load_demonstrations(routes={"x": tmp_path, "y": tmp_path / "a"})
    with pytest.raises(InputError, match="cannot name a route"):
        load_demonstrations(routes={"": tmp_path})
    named = [word for name in "ab" for word in ("--route", f"dock={tmp_path / name}")]
    assert main(["inspect", *named, "--json", "-o", str(tmp_path / "a.png")]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] == 2
    assert main(["inspect"]) == 2


def test_a_correction_is_never_split(tmp_path):
    out = [(1, 0, 0), (2, 0.4, 0), (3, 0, 0)]
    pushed = [e for e in drive([(4, -0.2, 0)], (0.8, 0, 0), at=6) if e[1] == "/odom"]
    events = drive(out, (0, 0, 0)) + pushed + drive(out, (0, 0, 0), at=10)
    record(recording := Recording(tmp_path, WHEELED), events, correction=True)
    recording.save()
    assert load_demonstrations(tmp_path).lengths.tolist() == [121]
    record(recording, drive() + drive(at=10), correction=True)
    with pytest.raises(InputError, match="breaks into pieces .*reset"):
        recording.save()


def with_policy(states, topic="/r1/policy/state"):
    """Four laps end to end, from 2 s to 8 s of each ten."""
    said = [(at, topic, STRING, state) for at, state in states]
    return sorted(drive(LAP * 4) + said, key=lambda event: event[0])


@pytest.mark.parametrize(
    "states, laps",
    [
        ([(0, "idle")], [4]),
        ([(0, "idle"), (11.9, "running"), (18, "stopped: phase")], [1, 2]),
        ([(8, "stopped: phase"), (31.9, "running")], [2]),
        ([(1.9, "running"), (11, "stopped: takeover"), (21, "running"), (29, "stopped: x")], [1]),
    ],
)
def test_a_policys_own_commands_are_no_demonstration(states, laps):
    demos = read(with_policy(states))
    assert demos.lengths.tolist() == [LAP_STEPS + 100 * (count - 1) for count in laps]
    assert not any(label.is_correction for label in demos.labels)


def test_a_takeover_that_was_resumed_is_a_correction_in_the_policys_frame():
    run = {"route": "dock", "is_named": True, "origin": [10, 0, 0]}
    states = [(11.9, "running", False), (14, "stopped: takeover", False), (17, "running", True)]
    said = [(at, json.dumps(run | {"state": s, "resumed": r})) for at, s, r in states]
    events = with_policy(said, "/policy/route_state")
    events += [(at, "/policy/state", STRING, state) for at, state, _ in states]
    demos = read(sorted(events, key=lambda event: event[0]))
    assert demos.labels == (("", False), ("dock", True))
    assert demos.lengths[1] == pytest.approx(27, abs=1)
    then = next(values for at, topic, _, values in events if topic == "/odom" and at > 14.19)
    assert demos.states[LAP_STEPS, :2] == pytest.approx(then[:2] + (10, 0), abs=0.03)


def test_train_reads_named_routes(tmp_path, capsys):
    save(tmp_path / "a", 0)
    named = [word for name in "xy" for word in ("--route", f"{name}={tmp_path / 'a'}")]
    assert main(["train", "wheeled", *named, "-o", str(tmp_path / "p.safetensors")]) == 2
    assert "is in routes `x` and `y`" in capsys.readouterr().err
