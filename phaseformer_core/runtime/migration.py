"""Descriptions in older policy files, brought to the present format."""

from typing import Annotated, Any

import msgspec

from ..response.model import Response
from ..settings import Fraction, NonNegative, convert
from ..task import Task

UNKNOWN = 1e9


class _Envelope(msgspec.Struct):
    speed: NonNegative


class _Format1(msgspec.Struct):
    task: Task
    envelope: _Envelope


class _Timing(msgspec.Struct):
    goal_from: Fraction


class _Format2(msgspec.Struct):
    routes: Annotated[int, msgspec.Meta(ge=1, le=16)]
    timing: _Timing


def migrated(content: dict[str, Any], version: int, source: object) -> dict[str, Any]:
    """Format 4 only adds keys, whose defaults are what format 3 meant."""
    for upgrade in (_from_format_1, _from_format_2)[version - 1 :]:
        content = upgrade(content, source)
    return content


def _from_format_2(content: dict[str, Any], source: object) -> dict[str, Any]:
    """Format 2 only counts its routes, so they are numbered."""
    old = convert(content, _Format2, source)
    ways = [{"route": str(n + 1), "goal_from": old.timing.goal_from} for n in range(old.routes)]
    del content["routes"], content["timing"]["goal_from"]
    return content | {"ways": ways}


def _from_format_1(content: dict[str, Any], source: object) -> dict[str, Any]:
    """Format 1 has no response, so the robot is taken to be ideal.

    How hard a joint was shown to grip or sag is unknown too, so no steady error of one is a stall.
    """
    old = convert(content, _Format1, source)
    robot, size, targets = old.task.robot_part.entity, old.task.action_size, None
    if old.task.is_target.any():
        held, rate = (0.0, UNKNOWN) if robot.space.is_spatial else (UNKNOWN, old.envelope.speed)
        values = {"rate": rate or UNKNOWN, "least_held": -held, "most_held": held, "first": 0.0}
        targets = {name: [value] * size for name, value in values.items()}
    return content | {
        "envelope": content["envelope"] | {"units": [1.0] * robot.size},
        "response": msgspec.to_builtins(Response.ideal(size)),
        "targets": targets,
        "engine": "compiled" if content.get("network") else "torch",
    }
