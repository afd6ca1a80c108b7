"""Each arm preset drives a stand-in for its controller, in the graph that the launch gives."""

import math
import signal
import time
from contextlib import contextmanager

import msgspec
import numpy as np
import pytest
from harness import wait_for

pytest.importorskip("rclpy")
pytest.importorskip("torch")
import robots
from action_msgs.msg import GoalStatus, GoalStatusArray
from arm_doubles import Cell, ForwardController, Gripper, Servo, TrajectoryController, pose_message
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped
from rclpy.executors import SingleThreadedExecutor
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from phaseformer_core import Demonstrations, load_demonstrations
from phaseformer_core.files import locate
from phaseformer_core.robot.presets import Preset, load_preset
from phaseformer_core.task import Action, Entity, Task
from phaseformer_ros.bringup.composition import node_options
from phaseformer_ros.bringup.graph import NodeScope, node_scope, watchdog_nodes
from phaseformer_ros.bringup.policy_graph import RobotOptions, robot_graph
from phaseformer_ros.bringup.record_graph import RecordOptions, record_graph
from phaseformer_ros.io.commands import Commands
from phaseformer_ros.io.observations import Observations
from phaseformer_ros.io.qos import LATCHED
from phaseformer_ros.nodes.doctor import Doctor

START, END = {"pan": 2.9, "lift": -0.5, "jaw": 0.04}, {"pan": 3.6, "lift": 0.2, "jaw": 0.0}
HAND, CUBE, TURN = np.array([0.3, 0.0, 0.3]), np.array([0.45, 0.1, 0.1]), np.array([0, 0, 0.6])
DOWN = Rotation.from_rotvec((3, 0, 0))
JOINTS = {"arm": Entity("vector", joints=("pan", "lift")), "jaw": Entity("vector", joints=("jaw",))}
SHARES = (1 - np.cos(np.linspace(0, np.pi, 41)[:, None])) / 2


def joint_task(jaw_topic="targets"):
    arm = Action("position", (-7, -2), (7, 2), "targets")
    actions = {"arm": arm, "jaw": Action("gripper", (0,), (0.04,), jaw_topic)}
    return Task("joints", 20, JOINTS, "arm", actions=actions)


def trained(task, episodes, folder):
    path = folder / f"{task.name}.safetensors"
    robots.trained(task, Demonstrations.from_episodes(episodes, task.rate), 300).save(path)
    return str(path)


def joint_policy(task, folder):
    start, end = np.array([*START.values()]), np.array([*END.values()])
    starts = start + np.random.default_rng(0).normal(0, (0.03, 0.03, 0), (10, 3))
    paths = [first + SHARES * (end - first) for first in starts]
    return trained(task, [(path[:-1], path[1:]) for path in paths], folder)


@pytest.fixture(scope="module")
def shared_topic_policy(tmp_path_factory):
    return joint_policy(joint_task(), tmp_path_factory.mktemp("policy"))


def hand_task(kind="velocity", **objects):
    limits = ((-1,) * 6, (1,) * 6) if kind == "velocity" else ((-1,) * 3, (1,) * 3)
    entities = {"hand": Entity("pose3"), **objects}
    return Task("hand", 20, entities, "hand", Action(kind, *limits), fixed_frame="base_link")


def hand_policy(task, folder):
    episodes, random = [], np.random.default_rng(0)
    for first, cube in zip(*random.normal([[HAND], [CUBE]], 0.005, (2, 10, 3)), strict=True):
        places, turns = first + SHARES * (cube - first), SHARES * TURN
        poses = np.hstack([places, (Rotation.from_rotvec(turns) * DOWN).as_quat()])
        speeds = np.diff(np.hstack([places, turns]), axis=0) * task.rate
        states = np.hstack([poses, np.tile(cube, (len(poses), 1))])[:-1, : task.state_size]
        episodes.append((states, poses[1:] if task.is_target.any() else speeds))
    return trained(task, episodes, folder)


def launch(rig, policy, robot):
    nodes = rig.graph(robot_graph(RobotOptions(policy, robot, rig.namespace)))
    assert list(nodes) == ["policy_node"]
    nodes["policy_node"].wait_to_say("ready to run")  # A cold start outlasts `call_until`.
    return nodes["policy_node"], rig.states()


def stop_reason(states):
    wait_for(lambda: states and states[-1].data.startswith("stopped"), lambda: states)
    return states[-1].data.removeprefix("stopped: ")


def fall_silent(taken):
    """Wait until no command has come for 0.3 s, and return how many did."""
    while (count := len(taken)) != (time.sleep(0.3) or len(taken)):
        pass
    return count


@contextmanager
def spinning(node):
    """Gives a function that spins a node of ours in this process until a condition holds."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)

    def turn(done):
        for _ in range(20):
            executor.spin_once(0)
        return done()

    try:
        yield lambda done, what="": wait_for(lambda: turn(done), what, 30)
    finally:
        node.destroy_node()


@contextmanager
def doctor(rig, task, robot=""):
    """Gives a function that waits for a finding with this check, level and text."""
    preset = load_preset(robot, task)
    options = node_options(node_scope(task, preset, rig.namespace, False, False).node("doctor"))
    node, start = Doctor(task, None, preset, context=rig.probe.context, **options), time.monotonic()
    with spinning(node) as spin_until:
        yield lambda *meant: spin_until(
            lambda: any(f[:2] == meant[:2] and meant[2] in f.text for f in node.findings(start)),
            lambda: list(node.findings(start)),
        )


def test_a_trajectory_controller_is_driven_taken_over_and_resumed(rig, shared_topic_policy):
    cell = Cell(rig, START)
    controller = TrajectoryController(cell, ["jaw", "lift", "pan"])
    cell.broadcast("joint_state_broadcaster", ["lift", "pan"])
    cell.broadcast("gripper_driver", ["jaw"])
    cell.broadcast("joint_state_publisher", ["pan", "lift", "jaw"], lambda _: 0)
    leader = rig.publisher(JointTrajectory, "joint_trajectory_controller/joint_trajectory")
    with cell:
        _, states = launch(rig, shared_topic_policy, "joint_trajectory_controller")
        rig.connect(leader, count=2)
        assert not controller.taken
        rig.call_until("policy/start")
        wait_for(lambda: cell.positions["pan"] > 3.0 or "stopped" in states[-1].data)
        led = controller.taken[-1] | {"lift": controller.taken[-1]["lift"] + 0.02}
        point = JointTrajectoryPoint(positions=[*led.values()])
        leader.publish(plan := JointTrajectory(joint_names=[*led], points=[point]))
        assert stop_reason(states) == "takeover"
        leader.publish(plan)  # The first may have crossed a command of the policy's.
        count = fall_silent(controller.taken)
        assert controller.taken[-1] == led
        rig.call_until("policy/resume")
        wait_for(lambda: states[-1].data != "stopped: takeover")
        assert stop_reason(states) == "phase"
        fall_silent(controller.taken)
    assert controller.taken[count] == pytest.approx(led, abs=0.05)
    assert not cell.refused and cell.positions == pytest.approx(END, abs=0.1)
    assert cell.positions["jaw"] < 0.01 and controller.taken[-1] == controller.taken[-2]


def test_a_leader_that_lies_elsewhere_takes_over_and_hands_back(rig, shared_topic_policy, tmp_path):
    cell, preset, led = (
        Cell(rig, START),
        tmp_path / "led.yaml",
        {"pan": 1.0, "lift": 1.0, "jaw": 0.0},
    )
    controller = ForwardController(cell, [*START])
    cell.broadcast("joint_state_broadcaster", [*START])
    leader = cell.node("leader").create_publisher(JointState, "leader", 10)

    def lead(_):
        if cell.positions["pan"] > 3.0 and led["lift"] < 1.1:
            led["lift"] += 0.01
        leader.publish(JointState(name=[*led], position=[*led.values()]))

    cell.updates.append(lead)
    shipped = locate("robot", "forward_position_controller").read_text()
    preset.write_text(f"{shipped}leader_topic: leader")
    with cell:
        _, states = launch(rig, shared_topic_policy, str(preset))
        rig.call_until("policy/start")
        assert stop_reason(states) == "takeover"
        wait_for(lambda: led["lift"] >= 1.1)
        rig.call_until("policy/resume")
        wait_for(lambda: states[-1].data != "stopped: takeover")
        assert stop_reason(states) == "phase"
    targets = np.array([[*taken.values()] for taken in controller.taken])
    assert np.abs(np.diff(targets, axis=0)).max() < 0.25
    assert cell.positions == pytest.approx(END, abs=0.1)


def test_an_array_has_the_controllers_order_and_a_joint_may_wrap(rig, shared_topic_policy):
    cell = Cell(rig, START)
    controller = ForwardController(cell, ["jaw", "lift", "pan"])
    cell.broadcast("joint_state_broadcaster", [*START], lambda q: math.remainder(q, math.tau))
    with cell:
        node, states = launch(rig, shared_topic_policy, "forward_position_controller")
        rig.call_until("policy/start")
        wait_for(lambda: -2.9 < cell.positions["pan"] < 0 or "stopped" in states[-1].data)
        node.process.send_signal(signal.SIGKILL)
        fall_silent(controller.taken)
    assert "stopped" not in states[-1].data or states[-1].data == "stopped: phase"
    pans = np.array([taken["pan"] for taken in controller.taken])
    assert not cell.refused and (np.abs(pans) > 2.5).all() and np.abs(pans).max() < 3.4
    assert -0.4 < cell.positions["lift"] < 0.3 and cell.positions["jaw"] < 0.04


@pytest.mark.parametrize(("kind", "mode"), [("velocity", TwistStamped), ("position", PoseStamped)])
def test_servo_is_driven_by_its_own_clock(rig, tmp_path, kind, mode):
    cell = Cell(rig, skew=-30)
    servo = Servo(cell, HAND, mode)
    with cell:
        _, states = launch(rig, hand_policy(hand_task(kind), tmp_path), "moveit_servo")
        rig.call_until("policy/start")
        assert stop_reason(states) == "phase"
        fall_silent(servo.taken)
    assert not cell.refused and servo.position == pytest.approx(CUBE, abs=0.04)
    assert (servo.turn * DOWN.inv()).as_rotvec() == pytest.approx(TURN, abs=0.15)


def test_an_object_that_stays_hidden_stops_the_arm(rig, tmp_path):
    cell, preset = Cell(rig), tmp_path / "servo.yaml"
    servo, tags = (
        Servo(cell, HAND, TwistStamped),
        cell.node("tags").create_publisher(PoseStamped, "cube", 1),
    )

    def track(_):
        lost = pose_message((0, 0, 0), (0, 0, 0, 0))
        tags.publish(cell.stamped(lost if servo.taken else pose_message(CUBE), "base_link"))

    cell.updates.append(track)
    preset.write_text(locate("robot", "moveit_servo").read_text() + "hidden_for: 0.3")
    with cell:
        _, states = launch(
            rig, hand_policy(hand_task(cube=Entity("point3")), tmp_path), str(preset)
        )
        rig.call_until("policy/start")
        assert stop_reason(states) == "hidden"
        fall_silent(servo.taken)
        rig.call_until("policy/resume", "cube has not been seen")
    assert servo.taken[-1].twist == TwistStamped().twist


def test_a_hand_and_a_tag_come_from_tf(rig):
    tf = pytest.importorskip("tf2_msgs.msg")

    def link(parent, child, place, turn=(0, 0, 0, 1)):
        message, pose = TransformStamped(child_frame_id=child), pose_message(place, turn).pose
        shift, message.transform.rotation = message.transform.translation, pose.orientation
        shift.x, shift.y, shift.z = map(float, place)
        return tf.TFMessage(transforms=[cell.stamped(message, parent)])

    cell, seen = Cell(rig), []
    servo, camera = Servo(cell, HAND, TwistStamped), cell.node("apriltag")
    mounting = camera.create_publisher(tf.TFMessage, "tf_static", LATCHED)
    mounting.publish(link("base_link", "camera", (0, 0, 1), (1, 0, 0, 0)))
    links, tag = camera.create_publisher(tf.TFMessage, "tf", 10), (CUBE - (0, 0, 1)) * (1, -1, -1)
    cell.updates.append(lambda _: links.publish(link("base_link", "tool0", servo.position)))
    cell.updates.append(lambda _: servo.taken or links.publish(link("camera", "tag", tag)))
    entities = {"hand": Entity("point3", tf_frame="tool0"), "cube": Entity("pose3", tf_frame="tag")}
    action = Action("velocity", (-1,) * 3, (1,) * 3, "servo_node/delta_twist_cmds")
    task, node = (
        Task("t", 20, entities, "hand", action, fixed_frame="base_link"),
        Cell(rig).node("n"),
    )
    observations = Observations(node, task, lambda reading: seen.append(reading.values))
    commands = Commands(node, task, observations, print, print)
    with cell, spinning(node) as spin_until:
        spin_until(lambda: not (observations.discover() or commands.discover()) and seen)
        down = np.array([0, 0, -0.2])
        spin_until(lambda: commands.begin() or commands.send(down) or seen[-1][2] < 0.2)
    assert not cell.refused and seen[-1][3:] == pytest.approx([*CUBE, 1, 0, 0, 0])


def test_a_point_keeps_the_orientation_that_the_hand_has(rig):
    action = Action("position", (-1,) * 3, (1,) * 3, "servo_node/pose_target_cmds")
    task, cell = Task("point", 20, {"hand": Entity("point3")}, "hand", action), Cell(rig)
    servo, node = Servo(cell, HAND, PoseStamped), Cell(rig).node("ours")
    observations = Observations(node, task, lambda _: None)
    commands = Commands(node, task, observations, print, print)
    with cell, spinning(node) as spin_until:
        spin_until(lambda: not (observations.discover() or commands.discover()))
        spin_until(lambda: commands.begin() or commands.send(CUBE) or servo.position[2] < 0.2)
    assert not cell.refused and servo.turn.approx_equal(DOWN)


def test_a_planners_goal_is_a_takeover(rig):
    node, others = Cell(rig).node("ours"), []
    action = Action("position", (-7, -2), (7, 2), "controller/joint_trajectory")
    task = Task("t", 20, JOINTS, "arm", action)
    Commands(node, task, Observations(node, task, print), lambda *_: others.append(1), print)
    topic = "controller/follow_joint_trajectory/_action/status"
    rig.publisher(GoalStatusArray, topic, LATCHED).publish(
        GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_EXECUTING)])
    )
    with spinning(node) as spin_until:
        assert spin_until(lambda: others) == [1]


def test_the_watchdog_zeroes_velocities_and_never_positions(rig):
    cell = Cell(rig, START)
    speeds, places = (ForwardController(cell, [*START], kind) for kind in ("velocity", "position"))
    topics = [f"forward_{kind}_controller/commands" for kind in ("velocity", "position")]
    entities = JOINTS | {"other": Entity("vector", joints=tuple(START))}
    actions = {
        name: Action("velocity", (-1,) * entity.size, (1,) * entity.size, topics[name == "other"])
        for name, entity in entities.items()
    }
    task = Task("speeds", 20, entities, "arm", actions=actions)
    with cell:
        nodes = rig.graph(watchdog_nodes(task, Preset(), NodeScope(rig.namespace, {}, False)))
        nodes["watchdog_node"].wait_to_say("watching")
        rig.connect(*(teleops := [rig.publisher(Float64MultiArray, t) for t in topics]), count=2)
        for teleop in teleops:
            teleop.publish(Float64MultiArray(data=[0.0, 0.5, 0.1]))
        wait_for(lambda: len(speeds.taken) == 5, lambda: speeds.taken)
    assert speeds.taken[1:] == [dict.fromkeys(START, 0)] * 4
    assert len(places.taken) == 1 and not cell.refused


def record(rig, task, robot, folder):
    (path := folder / "task.yaml").write_bytes(msgspec.json.encode(task))
    options = RecordOptions(str(path), str(folder / "demos"), False, robot, rig.namespace, False)
    rig.graph(record_graph(options))
    rig.call_until("recorder/start")


def saved(rig, task, folder):
    assert (answer := rig.call("recorder/save")).success, answer.message
    return load_demonstrations(folder / "demos", task)


def test_an_array_is_recorded_in_the_tasks_order(rig, tmp_path):
    cell, task = Cell(rig, START), joint_task()
    ForwardController(cell, ["jaw", "lift", "pan"])
    cell.broadcast("joint_state_broadcaster", [*START])
    leader = rig.publisher(Float64MultiArray, "forward_position_controller/commands")
    with cell:
        record(rig, task, "forward_position_controller", tmp_path)
        rig.connect(leader, count=2)
        for row in np.linspace([*START.values()], [*END.values()], 30):
            leader.publish(Float64MultiArray(data=row[::-1].tolist()))
            time.sleep(0.03)
        demos = saved(rig, task, tmp_path)
    assert demos.actions[-1] == pytest.approx([*END.values()], abs=0.1)


def test_doctor_names_an_arms_faults(rig):
    cell = Cell(rig, START | {"lift": 2.5})
    TrajectoryController(cell, [*START, "roll"])
    ForwardController(cell, ["jaw", "lift", "pan"])
    Servo(cell, HAND, TwistStamped, "unitless")
    cell.broadcast("joint_state_broadcaster", [*START])
    cell.broadcast("joint_state_publisher", [*START], lambda _: 0)
    urdf = '<robot><joint name="jaw" type="prismatic"><limit upper="0.02"/></joint></robot>'
    rig.publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
    hand = hand_task(cube=Entity("pose3", "hand"))
    with cell:
        with doctor(rig, joint_task(), "forward_position_controller") as finds:
            finds("order", "ok", "jaw, lift, pan")
            finds("observations", "warn", "two nodes give the same joints")
            finds("limits", "warn", "arm.lift is at 2.5")
            finds("limits", "warn", "only from 0 to 0.02")
        with doctor(rig, joint_task(""), "joint_trajectory_controller") as finds:
            finds("commands", "fail", "needs a command for jaw, roll too")
            finds("commands", "fail", "no robot subscribes to or serves")
        with doctor(rig, hand, "moveit_servo") as finds:
            finds("commands", "fail", "speed_units")
            finds("tracker", "ok", "cube in `base_link`")
    assert not cell.refused


@pytest.fixture(params=["GripperCommand", "ParallelGripperCommand"])
def gripping(rig, request):
    """An arm whose gripper has an action of its own, and finds something 0.02 wide."""
    action, cell = (
        getattr(pytest.importorskip("control_msgs.action"), request.param),
        Cell(rig, START),
    )
    from rclpy.action import ActionClient

    controller = TrajectoryController(cell, ["pan", "lift"])
    gripper = Gripper(cell, action, "jaw", 0.02)
    cell.broadcast("joint_state_broadcaster", [*START])
    client = ActionClient(cell.node("teleop"), action, "gripper_controller/gripper_cmd")

    def grip(position):
        goal = action.Goal()
        goal.command.position = position if request.param == "GripperCommand" else [position]
        assert client.wait_for_server(30)
        client.send_goal_async(goal)

    with cell:
        yield cell, controller, gripper, grip


def test_a_gripper_gets_few_goals_and_a_persons_goal_is_a_takeover(rig, tmp_path, gripping):
    (cell, controller, gripper, grip), task = gripping, joint_task("")
    with doctor(rig, task, "joint_trajectory_controller") as finds:
        finds("gripper", "ok", "GripperCommand action")
    _, states = launch(rig, joint_policy(task, tmp_path), "joint_trajectory_controller")
    assert not gripper.goals
    rig.call_until("policy/start")
    wait_for(lambda: cell.positions["jaw"] < 0.035 or "stopped" in states[-1].data)
    grip(0.036)
    assert stop_reason(states) == "takeover"
    rig.call_until("policy/resume")
    wait_for(lambda: states[-1].data != "stopped: takeover")
    assert stop_reason(states) == "phase"
    fall_silent(controller.taken)
    assert gripper.goals[-1][0] < 0.005 and gripper.goals[-1][1] in (40, None)
    assert len(gripper.goals) < len(controller.taken) / 3 and not cell.refused


def test_a_grip_is_recorded_as_pressing(rig, tmp_path, gripping):
    (*_, grip), task = gripping, joint_task("")
    leader = rig.publisher(JointTrajectory, "joint_trajectory_controller/joint_trajectory")
    record(rig, task, "joint_trajectory_controller", tmp_path)
    rig.connect(leader, count=2)
    for step, pan in enumerate(np.linspace(2.9, 2.0, 90)):
        if step in (10, 55):
            grip(0.0 if step == 10 else 0.03)
        point = JointTrajectoryPoint(positions=[pan, -0.5])
        leader.publish(JointTrajectory(joint_names=["pan", "lift"], points=[point]))
        time.sleep(0.03)
    jaw = saved(rig, task, tmp_path).actions[:, 2]
    assert jaw[[0, len(jaw) // 2, -1]] == pytest.approx([0.04, 0.0, 0.03], abs=0.001)
