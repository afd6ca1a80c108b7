"""The MuJoCo worlds: pick_place, three_picks and peg."""

import math
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseformer_core import InputError, rotations
from phaseformer_core.files import locate
from phaseformer_core.settings import read_yaml
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.sims.pick_place import three_picks
from phaseformer_core.sims.pick_place.kinematics import OPEN, SHUT, hand_of, joints_for, reaches
from phaseformer_core.task import convert_task

TASKS = "pick_place", "pick_place_vectors", "three_picks", "peg", "peg_velocity"


def world(name, keys=None, **changes):
    content = {"name": name} | read_yaml(locate("task", name)) | (keys or {})
    content["simulator"] |= changes
    return make_simulator(convert_task(content, name))


def perform(simulator, seed, change=lambda action: action):
    """The expert's episode, with each action changed. Returns observations, states and actions."""
    rows = [(simulator.reset(seed), simulator.state, simulator.action)]
    while not simulator.expert_is_done:
        action = change(simulator.expert().copy())
        rows.append((simulator.step(action), simulator.state, action))
    return [np.array(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("name", TASKS)
def test_the_expert_succeeds_and_an_episode_depends_on_its_seed_alone(name):
    simulator, seen = world(name), []
    for seed in 0, 1, 2, 0:
        seen.append(perform(simulator, seed)[0])
        assert simulator.on_goal
        goal = simulator.task.goal
        assert not goal or simulator.task.goal_error(simulator.state) < goal.tolerance
    assert np.array_equal(seen[0], seen[3]) and not np.allclose(seen[0][0], seen[1][0])


@pytest.mark.parametrize("name", ["pick_place", "peg", "peg_velocity"])
def test_replaying_a_demonstration_from_other_starts_mostly_fails(name):
    simulator, successes = world(name), 0
    actions = perform(simulator, 0)[2][1:]
    for seed in range(1, 7):
        simulator.reset(seed)
        for action in actions:
            simulator.step(action)
        successes += simulator.on_goal
    assert successes <= 1


@pytest.mark.parametrize("name", TASKS)
def test_with_no_command_the_robot_stays_and_any_step_of_time_will_do(name):
    whole, split = world(name), world(name)
    whole.reset(0)
    start = whole.state
    split.reset(0)
    whole.step(None, 1.0)
    for _ in range(77):
        split.step(None, 1 / 77)
    assert np.allclose(whole.state, start, atol=0.02) and not whole.on_goal
    assert np.allclose(whole.state, split.state, atol=1e-9)


def test_a_cube_is_held_by_squeezing_alone_and_counts_only_once_released():
    simulator = world("pick_place", width=[0.023, 0.023])
    states = perform(simulator, 0, lambda action: np.append(action[:5], max(action[5], 0.13)))[1]
    assert states[:, 8].max() < 0.02 and not simulator.on_goal
    simulator.reset(0)
    while simulator.state[8] < 0.03 or simulator.state[8] > 0.016 and simulator.state[7] < 0.13:
        simulator.step(simulator.expert())
    for _ in range(20):
        simulator.step(np.append(joints_for([*simulator.tray, 0.01, 0]), SHUT))
    assert simulator.task.goal_error(simulator.state) < 0.01 and not simulator.on_goal
    simulator.step(np.append(joints_for([*simulator.tray, 0.01, 0]), OPEN), 1.0)
    simulator.step(np.append(joints_for([*simulator.tray, 0.06, 0]), OPEN), 1.0)
    assert simulator.on_goal


def test_the_tray_is_at_the_goal():
    goal = {"entity": "cube", "states": [[0.2, -0.13, 0.0125]], "tolerance": 0.02}
    simulator = world("pick_place", {"goal": goal})
    assert perform(simulator, 0)[1][-1, 6:8] == pytest.approx([0.2, -0.13], abs=0.01)
    assert simulator.on_goal


def test_cubes_fill_their_area_at_any_yaw_unless_it_is_unseen():
    simulator, plain = world("pick_place"), world("pick_place_vectors", yaw=None)
    rows = []
    for seed in range(60):
        simulator.reset(seed)
        x, y, _, *turn = simulator.state[6:]
        rows.append((x, y, simulator.width, rotations.log(turn)[2]))
    spans = np.ptp(rows, axis=0) / (0.08, 0.08, 0.004, math.tau)
    assert (spans > 0.85).all() and (spans <= 1).all()
    plain.reset(0)
    assert plain.world.data.qpos[9] == 1


def test_demonstrations_have_the_trackers_noise_and_a_pace_of_their_own():
    demos = world("pick_place").demonstrate(6)
    still = np.concatenate([states[:30] - states[:30].mean(axis=0) for states, _ in demos])
    assert still[:, 6:9].std(axis=0) == pytest.approx([0.002] * 3, rel=0.2)
    assert 2 * still[:, 9:11].std() == pytest.approx(0.035, rel=0.2)
    lengths = [len(states) for states, _ in demos]
    assert 1.1 < max(lengths) / min(lengths) < 1.7


def test_a_grasp_is_missed_once_in_a_run_and_never_in_a_demonstration():
    simulator = world("pick_place", missed_grasp=0.03)
    for seed in range(3):
        states = perform(simulator, seed)[1]
        jumps = np.linalg.norm(np.diff(states[:, 6:8], axis=0), axis=1)
        assert jumps[jumps > 0.02] == pytest.approx([0.03], abs=0.001)
        assert states[:, 5].min() < 0 and simulator.on_goal
    assert simulator.demonstrate(2).states[:, 5].min() > 0.05


@pytest.mark.parametrize("order", ["A", "BA", "ABABA"])
def test_three_picks_needs_those_three(order, monkeypatch):
    simulator = world("three_picks")
    with monkeypatch.context() as patch:
        patch.setattr(three_picks, "ORDER", list(order))
        perform(simulator, 0)
        assert simulator.on_goal
    assert simulator.visits == list(order) and not simulator.on_goal


def test_three_picks_passes_its_last_state_long_before_the_end():
    states = perform(world("three_picks"), 0)[1]
    early, last = states[: len(states) // 2], states[-1]
    is_same = np.abs(early[:, :6] - last[:6]).max(axis=1) < 0.1
    is_same &= np.linalg.norm(early[:, 6:9] - last[6:9], axis=1) < 0.008
    assert (is_same & (np.abs(early[:, 9:] @ last[9:]) > 0.995)).any()


def test_the_peg_jams_without_its_rotation():
    simulator, tilts = world("peg"), []
    for seed in range(12):
        perform(simulator, seed, lambda action: np.append(action[:3], [1, 0, 0, 0]))
        tilts.append(math.acos(-rotations.rotate(simulator.state[10:], (0, 0, 1))[2]))
        assert not simulator.on_goal or tilts[-1] < math.radians(12)
    assert math.radians(25) < max(tilts) <= math.radians(30)


def test_the_signs_of_quaternions_flip_when_reported_and_mean_nothing_when_commanded():
    simulator = world("peg")
    seen, states, _ = perform(simulator, 0)
    for column in 3, 10:
        assert 0.3 < (seen[:, column] < 0).mean() < 0.7
    flipped = perform(simulator, 0, lambda action: action * np.repeat([1, -0.5], [3, 4]))[1]
    assert np.allclose(flipped, states, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0.17, 0.27), st.floats(-0.1, 0.1), st.floats(0.01, 0.1), st.floats(-2, 2))
def test_the_kinematics_are_those_of_the_model(x, y, z, roll):
    assert reaches([x, y, z, roll])
    simulator = world("pick_place")
    simulator.reset(0)
    simulator.world.place([*joints_for([x, y, z, roll]), 0, 1, 1, 1, 1, 0, 0, 0])
    hand = simulator.world.data.body("hand")
    assert hand.xpos + 0.099 * hand.xmat[::3] == pytest.approx([x, y, z], abs=1e-9)


def test_the_arm_moves_as_menageries_does(public_data):
    path = public_data / "arm" / "so_arm100.xml"
    model, simulator = mujoco.MjModel.from_xml_path(str(path)), world("pick_place")
    data, targets = mujoco.MjData(model), [0.5, -1.5, 1.2, 0.5, -1.0, 1.0]
    data.qpos[:6], data.ctrl = simulator.reset(0)[:6], targets
    model.opt.timestep = 0.005
    for _ in range(10):
        mujoco.mj_step(model, data, 20)
        assert simulator.step(targets, 0.1)[:6] == pytest.approx(data.qpos[:6], abs=0.001)


def test_jogging_moves_the_hand_and_stops_at_the_table_and_at_its_reach():
    simulator = world("pick_place")
    start = np.append(joints_for([0.2, 0, 0.06, 0]) + [0, 0, 0, 0.05, 0], OPEN)
    assert simulator.jog(start, [0, 0, 0, 0], False) == pytest.approx(start)
    action = simulator.jog(start, [0.002, -0.003, 0.001, 0.1], True)
    assert hand_of(action) - hand_of(start) == pytest.approx([0.002, -0.003, 0.001, 0.1], abs=2e-4)
    assert action[5] == SHUT
    for step in [[0, 0, -0.004, 0]] * 30 + [[0.004, 0, 0, 0]] * 60:
        action = simulator.jog(action, step, False)
    x, _, z, _ = hand_of(action)
    assert 0.3 < x < 0.33 and z == pytest.approx(0.008, abs=0.001)


@pytest.mark.parametrize("name", TASKS)
def test_any_state_is_drawn_with_no_episode(name):
    simulator = world(name)
    simulator.reset(0)
    before = simulator.world.data.qpos.copy()
    solids = world(name).solids(simulator.state)
    is_drawn = simulator.world.model.geom_group == 0
    real = simulator.world.data.geom_xpos[is_drawn][1:]  # the first is the endless floor
    assert np.allclose([solid.position for solid in solids], real, atol=1e-9)
    simulator.solids(simulator.state + 0.1)
    assert np.array_equal(simulator.world.data.qpos, before)


@pytest.mark.parametrize(
    ("name", "keys", "changes", "message"),
    [
        ("pick_place", {}, {"centre": [0.5, 0]}, "cannot reach all of `area`"),
        ("pick_place", {}, {"width": [0.03, 0.02]}, "narrowest"),
        (
            "pick_place",
            {"goal": {"entity": "cube", "states": [[1, 0, 0]], "tolerance": 1}},
            {},
            "tray",
        ),
        ("pusht", {}, {"kind": "pick_place"}, "6 joints"),
        ("pick_place", {}, {"kind": "peg"}, "pose3"),
    ],
)
def test_a_task_that_does_not_suit_is_refused(name, keys, changes, message):
    with pytest.raises(InputError, match=message):
        world(name, keys, **changes)


def test_without_mujoco_a_task_loads_and_an_episode_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['mujoco'] = None; from phaseformer_core.cli import main"
    command = [sys.executable, "-c", code + "; sys.exit(main())"]
    arguments = ["generate", "pick_place", "-o", str(tmp_path / "demos.npz")]
    done = subprocess.run(command + arguments, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and done.stderr.strip().endswith("pip install mujoco")
    assert len(done.stderr.strip().splitlines()) == 1
