"""The ROS-free side of running on a robot: assembly, the origin, supervision and the graph."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phaseformer_core import Controller, InputError
from phaseformer_core.actions import Velocity
from phaseformer_core.files import locate, shipped
from phaseformer_core.geometry import between, compose
from phaseformer_core.localisation.origin import Origin
from phaseformer_core.messages import Reading
from phaseformer_core.robot.presets import Preset, load_preset, read_preset
from phaseformer_core.robot.supervisor import STOPS, Supervisor
from phaseformer_core.robot.synchroniser import Synchroniser
from phaseformer_core.spaces import SPACES
from phaseformer_core.task import load_task
from phaseformer_ros.bringup.graph import SIM_NAMESPACE, node_scope
from phaseformer_ros.bringup.policy_graph import Options, policy_graph

TASK = load_task("nav_dual_path")
DRIVER = frozenset({"driver"})
poses = st.tuples(st.floats(-100, 100), st.floats(-100, 100), st.floats(-3.1, 3.1))


def assemble(messages):
    add = Synchroniser("ab").add
    return [o.values for name, stamp, x in messages if (o := add(name, Reading((x,), stamp)))]


def test_an_observation_keeps_its_stamp_and_frame():
    add = Synchroniser(["fingers", "hand"]).add
    assert add("hand", Reading((1.0, 2.0), 7, "map")) is None
    assert add("fingers", Reading((0.5,), 7)) == Reading((0.5, 1.0, 2.0), 7, "map")


@given(st.integers(0, 10**6))
def test_states_stamped_alike_never_mix_instants(seed):
    chance, messages, whole = random.Random(seed), [], []
    for instant in range(1, 40):
        kept = 1 if instant % 3 and chance.random() < 0.4 else 2
        messages += [(name, instant, instant) for name in chance.sample("ab", kept)]
        whole += [(instant, instant)] * (kept - 1)
    assert assemble(messages) == whole


@pytest.mark.parametrize("stamp", [lambda name, t: 0, lambda name, t: 2 * t + (name == "a")])
def test_other_states_are_joined_at_the_slower_rate(stamp):
    messages = [(n, stamp(n, t), t) for t in range(1, 41) for n in ("a" if t % 4 else "ab")]
    assert assemble(messages) == [(t, t) for t in range(4, 41, 4)]


@given(poses, poses)
def test_the_origin_is_rigid_so_start_variation_survives(tmp_path_factory, mark, offset):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp()))
        Origin(TASK, "/odom").mark(mark, DRIVER)
        origin = Origin(TASK, "/odom")
    origin.refresh(DRIVER)
    pose = origin.to_task(compose(mark, offset), SPACES["pose"])
    assert between(TASK.origin, pose) == pytest.approx(offset, abs=1e-9)
    point = compose(mark, offset)[:2]
    assert origin.to_task(point, SPACES["point"]) == pytest.approx(pose[:2])
    target = load_task("pusht").robot_part
    velocity = target._replace(kind=Velocity())
    assert origin.to_robot(pose[:2], target) == pytest.approx(point, abs=1e-9)
    ahead = origin.to_robot((math.cos(TASK.origin[2]), math.sin(TASK.origin[2])), velocity)
    assert ahead == pytest.approx((math.cos(mark[2]), math.sin(mark[2])), abs=1e-9)
    assert origin.to_robot((0.5, 0.1), TASK.robot_part) == (0.5, 0.1)


def test_a_mark_belongs_to_one_topic_and_one_run_of_its_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    origin, other = Origin(TASK, "/odom"), Origin(TASK, "/other/odom")
    origin.mark((1.0, 2.0, 3.0), DRIVER)
    other.refresh(DRIVER)
    origin.refresh(frozenset())  # out of reach for a moment
    assert origin.marked and not other.marked
    origin.refresh(frozenset({"restarted"}))
    assert origin.lost and not origin.marked
    with pytest.raises(InputError, match="not finite"):
        origin.mark((math.nan, 0.0, 0.0), DRIVER)


@given(
    st.lists(st.sampled_from(["see", "tick", "wait", "nan", "back", "start", "stop"]), max_size=60)
)
def test_in_any_order_of_events_only_a_start_moves_the_robot(events):
    sent, now, offset = [], 10.0, 0.0
    supervisor = Supervisor(Controller.load("nav_dual_path"), lambda a: sent.append(any(a)), int)
    for event in [*events, "wait", *["tick"] * STOPS]:
        running, count = supervisor.running, len(sent)
        now += 1.0 if event == "wait" else 0.02
        offset -= 5 * (event == "back")
        observation = (math.nan,) * 3 if event == "nan" else TASK.origin
        if event == "start" and not supervisor.refusal(now):
            supervisor.start()
        elif event == "stop":
            supervisor.stop("requested")
        elif event not in ("see", "nan"):
            supervisor.tick(now, now + offset)
        elif (dt := supervisor.observe(observation, now, now + offset)) is not None:
            supervisor.act(observation, dt, now)
        assert running or not any(sent[count:])
        assert not supervisor.running or event not in ("wait", "nan", "back", "stop")
    assert not any(sent[-1:]) and not supervisor.stopping


def test_the_shipped_presets():
    bases = [name for name in shipped("robot") if not read_preset(name).arm]
    presets = {name: load_preset(name, TASK) for name in bases}
    assert len(presets) == 9
    assert [name for name, preset in presets.items() if not preset.stops_itself] == ["turtlebot3"]
    with pytest.raises(InputError, match="wheeled base"):
        load_preset("turtlebot3", load_task("pusht"))
    with pytest.raises(InputError, match="would ignore the sideways speed"):
        load_preset("ackermann_steering_controller", load_task("holonomic"))


@pytest.mark.parametrize("kind", ["bicycle", "tricycle"])
def test_the_steering_presets_differ_only_in_the_controllers_name(kind):
    tried, other = (
        repr(load_preset(f"{k}_steering_controller", TASK)) for k in ("ackermann", kind)
    )
    assert other == tried.replace("ackermann", kind)


def test_a_preset_file_reaches_the_policy_and_the_watchdog(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("command_topic: base/go\nmax_speed: 0.4\n")
    options = Options("nav_single_path", False, str(path), "r1", max_speed=0.5)
    policy, watchdog = policy_graph("pusht", options)
    assert policy.parameters["policy"] == str(locate("policy", "nav_single_path"))
    assert policy.parameters["max_speed"] == 0.4 and "autostart" not in policy.parameters
    assert policy.remappings == watchdog.remappings == {"cmd_vel": "base/go"}
    assert policy.namespace == watchdog.namespace == "/r1"


def test_a_simulation_cannot_reach_a_robot(tmp_path):
    graph = policy_graph("nav_dual_path", Options(robot="clearpath", namespace="/", viewer=False))
    assert {(node.namespace, len(node.remappings)) for node in graph} == {(SIM_NAMESPACE, 0)}
    text = locate("task", "nav_dual_path").read_text().replace("topic: ", "topic: /")
    (path := tmp_path / "absolute.yaml").write_text(text)
    scope = node_scope(load_task(path), Preset(), "", sim=True, use_sim_time=False)
    assert scope.remappings == {"/cmd_vel": "cmd_vel", "/odom": "odom"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (Options(sim=False), "needs the policy"),
        (Options(policy="pusht"), "run it with its own task"),
        (Options(robot="turtlebot"), "no such robot file"),
        (Options(namespace="my robot"), "use letters"),
        (Options(route="dock"), "no route 'dock'; choose from 1"),
        (Options(use_sim_time=True), "add sim:=false"),
    ],
)
def test_a_graph_that_cannot_work_is_refused(options, expected):
    with pytest.raises(InputError, match=expected):
        policy_graph("nav_dual_path", options)
