"""Whether a robot stands where a route can be started or resumed."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..task import Task

if TYPE_CHECKING:
    from ..runtime.controller import Controller

NOT_FINITE = "the observation holds NaN or infinity; check the sensor or the localisation"


def start_refusal(
    controller: "Controller",
    observation: Sequence[float],
    route: str = "",
    scan: np.ndarray | None = None,
) -> str:
    """Why this is no place to start from, with the remedy; empty if it is one."""
    if not math.isfinite(sum(observation)):
        return NOT_FINITE
    state, task = np.array(observation), controller.task
    distance = controller.start_distance(state, route, scan)
    here = controller.routes_from(state, scan)
    if distance <= controller.start_limit:
        if route or len(here) < 2:
            return ""
        return f"several routes begin here; set `route` to one of {', '.join(here)}"
    start = f"the start of route {route}" if route else "the nearest demonstrated start"
    remedy = "put the robot where the demonstrations began"
    if here:
        remedy = f"drive there, or set `route` to what begins here: {', '.join(here)}"
    elif task.robot_part.entity.space.angles and not controller.needs_scans:
        remedy += "; if it steers by odometry, first call set_origin on its mark"
    if distance == math.inf:
        start = start if route else "a demonstrated start"
        return f"the laser does not show the robot within 0.5 m and 20° of {start}; {remedy}"
    return f"{_too_far(task, distance, start, controller.start_limit)}; {remedy}"


def resume_refusal(
    controller: "Controller", observation: Sequence[float], scan: np.ndarray | None = None
) -> str:
    """Why the controller's route cannot be rejoined from here, with the remedy; empty if it can."""
    if not math.isfinite(sum(observation)):
        return NOT_FINITE
    distance, task = controller.resume_distance(np.array(observation), scan), controller.task
    if distance <= controller.resume_limit:
        return ""
    if distance == math.inf:
        return (
            f"the laser does not show where on route {controller.route} the robot is; drive along "
            "the route to a corner or a door, and resume there"
        )
    seen = _too_far(task, distance, f"route {controller.route}", controller.resume_limit)
    heading = ", facing the way that it was driven" * task.is_wheeled
    return f"{seen}; bring the robot nearer to the route{heading}"


def _too_far(task: Task, distance: float, place: str, limit: float) -> str:
    scale, unit = task.distance_unit
    return f"{distance * scale:.2f}{unit} from {place}, and the limit is {limit * scale:.2f}{unit}"
