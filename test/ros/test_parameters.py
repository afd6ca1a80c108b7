"""A mistake in a node's parameters gets one line and exit status 2."""

import pytest

from phaseformer_core.files import locate


@pytest.mark.parametrize(
    ("executable", "parameters", "expected"),
    [
        ("policy_node", {}, "missing required key `policy`"),
        ("policy_node", {"policy": "nowhere.safetensors"}, "no such policy file"),
        ("policy_node", {"policy": "pusht", "max_sped": 0.1}, "did you mean `max_speed`"),
        ("policy_node", {"policy": "pusht", "max_speed": 0}, "`max_speed`"),
        ("policy_node", {"policy": "pusht", "phase_source": "clock"}, "`phase_source`"),
        ("policy_node", {"policy": "pusht", "estop_topics": ["e stop"]}, "e stop"),
        ("nav_sim_node", {"task": "pusht"}, "no simulator that nav_sim_node can run"),
        ("watchdog_node", {"timeout": -1}, "`timeout`"),
    ],
)
def test_a_bad_parameter(rig, executable, parameters, expected):
    assert_refused(rig.node(executable, **parameters), expected)


def test_a_truncated_policy(rig, tmp_path):
    path = tmp_path / "cut.safetensors"
    path.write_bytes(locate("policy", "pusht").read_bytes()[:-100])
    assert_refused(rig.node("phase_estimator_node", policy=path), "not a whole policy file")


def assert_refused(node, expected):
    assert node.finish() == 2
    # rcl has a warning of its own about ROS_LOCALHOST_ONLY, and a cold start says so.
    (line,) = (line for line in node.lines if "[rcl]" not in line and "compiles" not in line)
    assert expected in line
