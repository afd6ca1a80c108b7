"""Trajectories and arrays as commands for joints."""

import numpy as np
import pytest

from phaseformer_core import InputError
from phaseformer_core.datasets.rosbag.serialisation import typestore
from phaseformer_core.messages import MESSAGE_TYPES, Waypoint, command_type
from phaseformer_core.task import Action, Entity, Task

TRAJECTORY, ARRAY = "trajectory_msgs/msg/JointTrajectory", "std_msgs/msg/Float64MultiArray"
TASK = Task(
    "arm",
    20,
    {"arm": Entity("vector", joints=("a", "b")), "jaw": Entity("vector", joints=("c",))},
    "arm",
    actions={"arm": Action("position", (-1, -1), (1, 1)), "jaw": Action("position", (0,), (1,))},
)
ARM, JAW = TASK.parts


def new(name, *fields):
    return typestore().types[name](*fields)


def trajectory(names, *points):
    """Each point is (seconds, nanoseconds, positions, velocities)."""
    header = new("std_msgs/msg/Header", new("builtin_interfaces/msg/Time", 0, 0), "")
    points = [
        new(f"{TRAJECTORY}Point", q, v, [], [], new("builtin_interfaces/msg/Duration", *due))
        for *due, q, v in points
    ]
    return new(TRAJECTORY, header, names, points)


def array(*values):
    return new(ARRAY, new("std_msgs/msg/MultiArrayLayout", [], 0), np.array(values))


def test_a_plan_gives_every_point_in_the_tasks_order():
    plan = trajectory(list("cba"), (0, 500_000_000, [3, 2, 1], [6, 5, 4]), (2, 0, [9, 8, 7], []))
    known = MESSAGE_TYPES[TRAJECTORY]
    assert known.read_plan(plan, ARM, 1) == [Waypoint(0.5, (1, 2), (4, 5)), Waypoint(2, (7, 8))]
    assert known.read_action(plan, JAW, 1).values == (9,)
    assert known.unused_fields(plan, [ARM]) == {"c": 9}


@pytest.mark.parametrize("points", [(), ((0, 0, [1], []),), ((0, 0, [], [1, 2]),)])
def test_a_trajectory_that_lacks_a_target_is_unreadable(points):
    for read in MESSAGE_TYPES[TRAJECTORY].read_plan, MESSAGE_TYPES[TRAJECTORY].read_action:
        with pytest.raises(InputError):
            read(trajectory(["a", "b"], *points), ARM, 1)


def test_an_array_has_the_joints_of_the_parts_that_share_it():
    known = command_type(ARRAY, TASK.parts)
    assert [values for _, values in known.read_parts(array(1, 2, 3), TASK.parts, 1)] == [
        (1, 2),
        (3,),
    ]
    assert MESSAGE_TYPES[ARRAY].read_plan(array(1, 2), ARM, 1) == [Waypoint(0, (1, 2))]
    with pytest.raises(InputError, match="3 values, for the 2 joints a, b"):
        MESSAGE_TYPES[ARRAY].read_action(array(1, 2, 3), ARM, 1)


def test_an_array_is_written_in_the_controllers_order():
    known, message = MESSAGE_TYPES[ARRAY].with_joints(list("bca")), array()
    known.write_action(message, (1, 2), ARM, 1)
    known.write_action(message, (3,), JAW, 1)
    assert message.data == [2, 3, 1]
