"""A task whose action has several parts: a base under a twist, with an arm under targets."""

import numpy as np
import pytest
import robots
from msgspec.structs import replace

from phaseformer_core import Controller, Demonstrations, InputError
from phaseformer_core.evaluation.held_out import check
from phaseformer_core.recipe import load_recipe
from phaseformer_core.runtime import control_step
from phaseformer_core.task import Entity, load_task

TASK = """
rate: 20
entities:
  arm: {kind: vector, joints: [swing, lift, jaw]}
  base: {kind: pose}
robot: base
actions:
  base: {kind: twist, low: [-1, -2], high: [1, 2]}
  arm: {kind: position, low: [-3, -3, 0], high: [3, 3, 255]}
"""


class Manipulator:
    """The state has the arm first, and the action the base."""

    def __init__(self):
        self.arm, self.base = robots.Arm(), robots.Base(delay=0.2)

    @property
    def pose(self):
        return np.append(self.arm.pose, self.base.pose)

    def step(self, action, dt):
        self.base.step(action[:2], dt), self.arm.step(action[2:], dt)
        return self.pose


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts") / "manipulator.yaml"
    path.write_text(TASK)
    return load_task(path)


@pytest.fixture(scope="module")
def demos(task):
    episodes = []
    for _, targets in robots.pick_demonstrations(4):
        share = np.arange(len(targets)) / 170
        twists = np.column_stack([np.full(len(share), 0.3), 0.4 * np.sin(7 * share)])
        twists[150:] = 0
        episodes.append(robots.record(Manipulator(), np.hstack([twists, targets]), task.rate))
    return Demonstrations.from_episodes(episodes, task.rate)


@pytest.fixture(scope="module")
def policy(task, demos):
    pytest.importorskip("torch")
    return robots.trained(task, demos, 1200)


def test_each_part_finds_its_columns(task):
    assert task.action_names[:3] == ["base.v", "base.ω", "arm.position.swing"]
    assert (task.robot_columns, task.moved_columns) == ([3, 4, 5, 0, 1, 2], [3, 5, 0, 1, 2])
    assert [part.topic for part in task.parts] == ["base_command", "arm_command"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  arm: {kind: position", "  hand: {kind: position", "`actions.hand` is `hand`; choose"),
        ("{kind: twist", "{kind: velocity", "`actions.base.kind` must be twist or holonomic"),
        ("{kind: twist", "{kind: twirl", "choose from twist, position, velocity"),
        ("{kind: pose}", "{kind: posse}", "choose from pose, point, vector"),
        ("  base: {kind: twist, low: [-1, -2], high: [1, 2]}\n", "", "must move the `robot`"),
        ("actions:", "action: {kind: twist, low: [0, 0], high: [1, 1]}\nactions:", "not both"),
    ],
)
def test_a_mistake_in_the_parts_is_named(tmp_path, old, new, message):
    (tmp_path / "task.yaml").write_text(TASK.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_task(tmp_path / "task.yaml")


def test_it_drives_and_picks_with_the_kernels_of_any_other_task(policy, demos, tmp_path):
    Controller.load("pusht")
    policy.save(tmp_path / "mine.safetensors")
    poses, steps = robots.run(Controller.load(tmp_path / "mine.safetensors"), Manipulator(), 0.05)
    assert steps[-1].reason == "phase" and len(control_step.step.signatures) == 1
    misses = np.abs(poses[-1] - demos.states[demos.episode_ends - 1].mean(axis=0))
    assert (misses < (0.06, 0.06, 10, 0.2, 0.2, 0.1)).all() and poses[:, 2].min() == robots.CUBE
    assert check(policy, demos, None).facts["verdict"] == "retraces"


def test_a_stop_halts_the_base_and_keeps_the_grip(policy):
    controller, robot = Controller(policy), Manipulator()
    robots.run(controller, robot, 0.05, until=lambda _, pose: pose[1] > 0.8 and pose[2] < 100)
    action = controller.stop().action
    assert not action[:2].any() and action[4] < 40
    assert action[2:4] == pytest.approx(robot.arm.pose[:2] + (0, robots.SAG), abs=0.06)


def test_every_part_is_guarded(policy):
    controller, robot = Controller(policy), Manipulator()
    assert controller.step(robot.pose + (1.5, 0, 0, 0, 0, 0)).reason == "far_start"
    controller.reset()
    robots.run(controller, robot, 0.05, until=lambda seconds, _: seconds > 1)
    robot.base.held = True
    steps = robots.run(controller, robot, 0.05)[1]
    assert steps[-1].reason == "stalled" and len(steps) <= 30


def test_joints_that_are_observed_are_an_object_to_an_arm_but_not_to_a_base():
    def recipe(task, **more):
        return load_recipe("default", replace(task, entities=task.entities | more))

    base, joints = load_task("wheeled"), Entity("vector", joints=("a", "b", "c"))
    alone, watching = recipe(base), recipe(base, lift=joints)
    assert (watching.actions, watching.augmentation) == (alone.actions, alone.augmentation)
    assert alone.inputs.track and not watching.inputs.track
    assert recipe(robots.ARM, cube=joints) == recipe(robots.ARM, cube=Entity("point"))
    assert recipe(robots.ARM, cube=joints).actions != recipe(robots.ARM).actions
