"""Whether the parts of a policy fit each other. The kernels check no bounds, so this must.

Each check raises ValueError.
"""

import msgspec
import numpy as np

from .policy_file import COMPILED, Description, Policy, Way
from .state import MAX_PATHS, MAX_STARTS


def check_description(description: Description) -> None:
    task, envelope, targets = description.task, description.envelope, description.targets
    per_action = description.response.gain, envelope.low, envelope.high
    per_target = msgspec.structs.astuple(targets) if targets else ()
    if (
        {len(values) for values in (*per_action, *per_target)} != {task.action_size}
        or len(envelope.units) != len(task.robot_columns)
        or (targets is None) == task.is_target.any()
    ):
        raise ValueError("its response or its limits do not fit its task")
    (least, most), low, high = task.action_limits, np.array(envelope.low), np.array(envelope.high)
    can_stop = task.is_target | ((low <= 0) & (high >= 0))
    if not (can_stop & (least <= low) & (low <= high) & (high <= most)).all():
        raise ValueError("its action limits exceed its task's, or leave no stop")
    if description.actions.achieved and not all(part.action.servo for part in task.parts):
        raise ValueError("it predicts achieved motion, but its task has no servo")
    if description.inputs.track and (task.passive or not all(map(_is_whole, description.ways))):
        raise ValueError("its tracks do not fit its task, or their waits do not fit them")
    for name, symmetry in description.objects.symmetries.items():
        if name not in task.passive or len(symmetry.usual) != task.entities[name].size:
            raise ValueError("a symmetry does not fit its task")
    if (description.engine == COMPILED) == (description.network is None):
        raise ValueError("its network does not fit its engine")


def _is_whole(way: Way) -> bool:
    ends = [first + steps for first, steps in way.waits] + [max(span) for span in way.corrections]
    return way.steps >= 2 and max(ends, default=0) < way.steps


def check_tensors(policy: Policy, features: int) -> None:
    description, task = policy.description, policy.description.task
    robot, actions = len(task.robot_columns), task.action_size
    shapes = {
        "input_mean": [(features, features)],
        "input_gain": [(features, features)],
        "action_mean": [(actions, actions)],
        "action_unit": [(actions, actions)],
        "starts": [(1, MAX_STARTS), (robot, robot)],
    }
    if description.inputs.track:
        steps = sum(way.steps for way in description.ways)
        shapes["track_states"] = [(steps, steps), (robot, robot)]
        shapes["track_actions"] = [(steps, steps), (actions, actions)]
    else:
        shapes["paths"] = [(1, MAX_PATHS), (2, 100_000), (robot, robot)]
    for name, bounds in shapes.items():
        shape = np.shape(policy.tensors.get(name, 0))
        fits = (low <= size <= high for size, (low, high) in zip(shape, bounds, strict=True))
        if len(shape) != len(bounds) or not all(fits):
            raise ValueError(f"`{name}` is missing or has the wrong shape")
    routes = policy.tensors.get("start_routes", np.zeros(0))
    if (
        routes.shape != policy.tensors["starts"].shape[:1]
        or not np.isin(routes, range(len(description.ways))).all()
    ):
        raise ValueError("`start_routes` does not fit `starts`")
    if not all(np.isfinite(values).all() for values in policy.tensors.values()):
        raise ValueError("a weight is not finite")
