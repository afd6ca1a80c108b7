"""`inspect --write-task` writes a task that reads the data rightly, and guesses no unit."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import ODOMETRY, TWIST, drive, make, trajectory, write_bag
from tabular import TURN, V, circle, lift, waves, write_csv, write_lerobot, write_robomimic

from phaseformer_core import load_demonstrations, load_task
from phaseformer_core.cli import main
from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.messages.tf import TF_TYPE

TIMES = np.arange(60) / 10
JOINT_STATE, POSE = "sensor_msgs/msg/JointState", "geometry_msgs/msg/PoseStamped"
TYPES = typestore().types


def write(data, *options):
    """The task, and the data as it reads it."""
    path = data.parent / "task.yaml"
    assert main(["inspect", str(data), "--write-task", str(path), "--overwrite", *options]) == 0
    return (task := load_task(path)), load_demonstrations(data, task)


def outline(task):
    kinds = {part.name: part.kind.name for part in task.parts}
    return {n: (list(e.joints) or e.kind, kinds.get(n)) for n, e in task.entities.items()}


def arm_set(root, names, actions=None):
    states = waves(61, len(names))
    arrays = {
        "observation.state": states[:-1],
        "action": states[1:] if actions is None else actions,
    }
    return write_lerobot(root, [arrays], dict.fromkeys(arrays, names), fps=30), states


def test_an_arm_with_a_gripper(tmp_path):
    root, states = arm_set(tmp_path / "set", ["pan.pos", "gripper.pos", "wrist_roll.pos"])
    task, demos = write(root)
    expected = {"arm": (["pan", "wrist_roll"], "position"), "gripper": (["gripper"], "gripper")}
    assert outline(task) == expected and (task.rate, task.robot) == (30, "arm")
    assert np.allclose(demos.actions, states[1:, [0, 2, 1]], atol=1e-6)
    low, high = task.action_limits
    assert np.allclose([low, high], [demos.actions.min(0), demos.actions.max(0)], atol=0.06)
    assert (low <= demos.actions + 1e-5).all() and (demos.actions <= high + 1e-5).all()


def test_two_arms_with_hands(tmp_path):
    names = [f"{side}.joint_{n}.pos" for side in ("left", "right", "left_hand") for n in (1, 10)]
    assert outline(write(arm_set(tmp_path / "set", names)[0])[0]) == {
        "left_arm": (["left.joint_1", "left.joint_10"], "position"),
        "right_arm": (["right.joint_1", "right.joint_10"], "position"),
        "left_hand": (["left_hand.joint_1", "left_hand.joint_10"], "gripper"),
    }


def test_the_motion_tells_velocities_from_targets(tmp_path, capsys):
    root, _ = arm_set(tmp_path / "set", ["a", "b"], 30 * np.diff(waves(61, 2), axis=0))
    assert outline(write(root)[0]) == {"arm": (["a", "b"], "velocity")}
    root, _ = arm_set(tmp_path / "noise", ["0", "1"], np.random.default_rng(0).random((60, 2)))
    assert main(["inspect", str(root), "--write-task", str(tmp_path / "new.yaml")]) == 2
    assert "none that follows its commands" in capsys.readouterr().err


ODD = st.sampled_from(
    ["true", "1", "No", "1e3", "null", "a: b", "#7", 'q"\\', "ж\xa0é", "*a", "{x"]
)


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.lists(ODD, min_size=2, max_size=5, unique=True))
def test_names_stay_text(tmp_path_factory, names):
    states = waves(41, len(names))
    joints = [dict(zip(names, row, strict=True)) for row in states]
    events = [(k / 20, "/joint_states", JOINT_STATE, joints[k]) for k in range(40)]
    events += [(k / 20 + 0.001, "/targets", JOINT_STATE, joints[k + 1]) for k in range(40)]
    task, _ = write(write_bag(tmp_path_factory.mktemp("t") / "bag", sorted(events)))
    assert outline(task) == {"arm": (names, "position")}


@pytest.mark.parametrize(
    "states, commands, expected",
    [
        ("q1 q2", "cmd_0 cmd_1", {"arm": (["q1", "q2"], "position")}),
        ("follower_a follower_b", "leader_a leader_b", {"arm": (["a", "b"], "position")}),
        ("a b c", "", {"arm": (["a", "b", "c"], "position")}),
        ("x y z", "", {"hand": ("point3", "position")}),
        (
            "agent_x agent_y target_x target_y",
            "action_x action_y",
            {"hand": ("point", "position"), "target": ("point", None)},
        ),
        (
            "left_ee_x left_ee_y left_ee_z right_ee_x right_ee_y right_ee_z",
            " ".join(f"cmd_{side}_ee_{axis}" for side in ("left", "right") for axis in "xyz"),
            {"left_hand": ("point3", "position"), "right_hand": ("point3", "position")},
        ),
    ],
)
def test_columns(tmp_path, states, commands, expected):
    values = waves(61, len(states.split()))
    columns = {"t": TIMES} | dict(zip(states.split(), values[:-1].T, strict=True))
    columns |= dict(zip(commands.split(), values[1:].T, strict=False))
    task, demos = write(write_csv(tmp_path / "a.csv", columns), "--unit", "length=m")
    assert outline(task) == expected and np.allclose(demos.states, values[:-1])
    assert np.allclose(demos.actions[:-1], values[1:-1, : task.action_size], atol=1e-3)


def test_robomimic(tmp_path):
    task, demos = write(write_robomimic(tmp_path / "lift.hdf5", [true := lift(60)]))
    assert outline(task) == {
        "hand": ("pose3", "velocity"),
        "robot0_gripper": (["robot0_gripper_qpos.0"], "gripper"),
        "object0": ("pose3", None),
    }
    assert task.rate == 20 and np.array_equal(demos.actions, true["actions"])


def test_units_are_asked_for(tmp_path, capsys, monkeypatch):
    true = circle(TIMES)
    columns = {"t": 2 * np.arange(60.0), "x": 1000 * true["x"], "y": 1000 * true["y"]}
    data = write_csv(tmp_path / "a.csv", columns | {"yaw": np.degrees(true["yaw"])})
    command = ["inspect", str(data), "--write-task", str(tmp_path / "task.yaml")]
    for options, asked in ([], "--unit time=s|ms"), (["--unit", "time=s"], "--unit length=m|cm|mm"):
        assert main(command + options) == 2 and not (tmp_path / "task.yaml").exists()
        assert asked in (said := capsys.readouterr().err) and said.count("\n") == 1
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("s\nfurlongs\nmm\n"))
    terminal.isatty = lambda: True
    task, demos = write(data)
    assert outline(task) == {"base": ("pose", "twist")} and task.rate == 0.5
    assert np.allclose(demos.states[:, 0], true["x"])
    assert np.allclose(
        demos.actions[5], [V / 20, TURN / 20], atol=1e-4
    )  # degrees, as its path shows


def test_joints_need_no_unit_but_rows_need_a_rate(tmp_path, capsys):
    states = 90 * waves(60, 2)
    columns = {"frame": np.arange(60.0), "q1 (deg)": states[:, 0], "q2 (deg)": states[:, 1]}
    data = write_csv(tmp_path / "a.csv", columns | {"q1_vel": TIMES % 1, "q1_effort": TIMES % 2})
    assert main(["inspect", str(data), "--write-task", str(tmp_path / "task.yaml")]) == 2
    assert "--rate HZ" in capsys.readouterr().err
    task, demos = write(data, "--rate", "25")
    assert outline(task) == {"arm": (["q1", "q2"], "position")} and task.rate == 25
    assert np.allclose(demos.states, states)


def test_a_topic_chooses_between_two_poses(tmp_path, capsys):
    true = circle(TIMES)
    columns = {"t": TIMES, "v": true["v"], "w": true["w"]}
    for name, shift in ("odom", 0), ("mocap", 5):
        columns |= {f"{name}_x_m": true["x"] + shift, f"{name}_y_m": true["y"]}
        columns |= {f"{name}_yaw": true["yaw"]}
    data = write_csv(tmp_path / "a.csv", columns)
    task, demos = write(data, "--topic", "base=mocap")
    assert list(task.entities) == ["base"] and np.allclose(demos.states[:, 0], true["x"] + 5)
    assert main(["inspect", str(data), "--topic=base=gps", f"--write-task={tmp_path}/b.yaml"]) == 2
    assert "no state or command `gps`" in capsys.readouterr().err


def test_no_file_is_replaced_unasked(tmp_path, capsys):
    root, _ = arm_set(tmp_path / "set", ["a", "b"])
    (path := tmp_path / "task.yaml").write_text("mine")
    assert main(["inspect", str(root), "--write-task", str(path)]) == 2
    assert "--overwrite" in capsys.readouterr().err and path.read_text() == "mine"
    write(root)
    assert (tmp_path / ".replaced/task.yaml").read_text() == "mine"


@pytest.mark.parametrize("topics", [(ODOMETRY, TWIST), (ODOMETRY,)])
def test_a_base_with_wheels_a_localiser_and_a_ball(tmp_path, topics):
    events = [event for event in drive() if event[2] in topics]
    for time, _, _, pose in [event for event in events if event[2] == ODOMETRY][::3]:
        events += [
            (time, "/joint_states", JOINT_STATE, {"left_wheel": time, "right_wheel": time}),
            (time, "/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", pose),
            (time, "/ball", "geometry_msgs/msg/PointStamped", (1, time / 10)),
        ]
    task, demos = write(write_bag(tmp_path / "bag", sorted(events, key=lambda event: event[0])))
    assert outline(task) == {"base": ("pose", "twist"), "ball": ("point", None)}
    assert task.rate == 10 and np.allclose(demos.actions[30], [0.4, 0.8], atol=0.02)
    assert "left out: /joint_states, /amcl_pose" in (tmp_path / "task.yaml").read_text()


def pose_at(position, half_turn=0.0):
    message = make(POSE, (*position[:2], 2 * half_turn))
    message.pose.position.z = position[2]
    return message


def test_an_array_of_commands_gets_its_order_from_the_motion(tmp_path):
    states, array = waves(81, 3), "std_msgs/msg/Float64MultiArray"
    layout, events = TYPES["std_msgs/msg/MultiArrayLayout"]([], 0), []
    for k in range(80):
        joints = dict(zip(["elbow", "finger", "shoulder"], states[k], strict=True))
        events += [
            (k / 20, "/joint_states", JOINT_STATE, joints),
            (k / 20, "/cube/pose", POSE, pose_at([0.3, 0.1, k / 500], 0.2)),
            (
                k / 20 + 0.001,
                "/forward/commands",
                array,
                TYPES[array](layout, states[k + 1, [2, 0]]),
            ),
        ]
    task, demos = write(write_bag(tmp_path / "bag", events))
    assert outline(task) == {
        "arm": (["shoulder", "elbow"], "position"),
        "gripper": (["finger"], "gripper"),
        "cube": ("pose3", None),
    }
    assert task.parts[0].topic == "forward/commands" and task.rate == 20
    assert np.allclose(demos.actions[:50, :2], states[1:51, [2, 0]])


def test_a_hand_that_follows_poses(tmp_path):
    path, events = waves(81, 3) / 10, []
    for k in range(80):
        events += [
            (k / 20, "/tcp_pose", POSE, pose_at(path[k], k / 200)),
            (k / 20 + 0.001, "/target_pose", POSE, pose_at(path[k + 1], (k + 1) / 200)),
        ]
    task, demos = write(write_bag(tmp_path / "bag", events))
    assert outline(task) == {"hand": ("pose3", "position")}
    assert np.allclose(demos.actions[:50, :3], path[1:51])


def test_a_cart_that_is_only_on_tf_and_is_pushed_sideways(tmp_path):
    events = []
    for k in range(100):
        message = pose_at([0, k / 50, 0])
        shift = TYPES["geometry_msgs/msg/Vector3"](0, k / 50, 0)
        link = TYPES["geometry_msgs/msg/Transform"](shift, message.pose.orientation)
        stamped = TYPES["geometry_msgs/msg/TransformStamped"](message.header, "base_link", link)
        events.append((k / 20, "/tf", TF_TYPE, TYPES[TF_TYPE]([stamped])))
    task, demos = write(write_bag(tmp_path / "bag", events))
    assert outline(task) == {"base": ("pose", "holonomic")}
    assert (task.fixed_frame, task.entities["base"].tf_frame) == ("odom", "base_link")
    assert np.allclose(demos.actions[20], [0, 0.4, 0], atol=0.01)


def test_planned_trajectories_and_a_gripper_with_its_own_driver(tmp_path):
    names, times, events = ["shoulder", "elbow", "wrist"], np.arange(300) / 50, []
    pace = np.array([0.25, -0.1, 0.05])
    for time in times:
        arm = dict(zip(names, pace * np.clip(time - 1, 0, 4), strict=True))
        events += [
            (time, "/joint_states", JOINT_STATE, arm),
            (time + 0.01, "/joint_states", JOINT_STATE, {"jaw": np.clip(time - 3, 0, 1) / 25}),
        ]
    events.insert(101, trajectory(1.005, [(0, 0 * pace), (4, 4 * pace)], names))
    task, demos = write(write_bag(tmp_path / "bag", events))
    assert outline(task) == {"arm": (names, "position"), "gripper": (["jaw"], "gripper")}
    assert task.parts[0].topic == "targets"
    assert np.allclose(demos.actions[-1, :3], 4 * pace, atol=0.02)


def test_a_hand_that_is_driven_by_twists(tmp_path):
    path, events = waves(81, 3) / 10, []
    for k in range(80):
        twist = make(TWIST, (0.0, 0.2))
        twist.linear.x, twist.linear.y, twist.linear.z = 20 * (path[k + 1] - path[k])
        events += [
            (k / 20, "/ee_pose", POSE, pose_at(path[k], k / 200)),
            (k / 20 + 0.001, "/servo_node/delta_twist_cmds", TWIST, twist),
        ]
    task, demos = write(write_bag(tmp_path / "bag", events))
    assert outline(task) == {"hand": ("pose3", "velocity")}
    assert np.allclose(demos.actions[:50, :3], 20 * np.diff(path[:51], axis=0), atol=1e-3)
