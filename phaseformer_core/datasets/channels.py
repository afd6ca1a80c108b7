"""Names for the columns of states and actions."""

from ..task import Entity, Task


def state_names(task: Task) -> list[str]:
    return [f"{name}.{part}" for name, entity in task.entities.items() for part in _parts(entity)]


def action_names(task: Task) -> list[str]:
    if task.action.kind == "twist":
        return ["v", "ω"]
    return [f"{task.action.kind}.{part}" for part in _parts(task.entities[task.robot])]


def topic_of(task: Task, role: str) -> str:
    """The task's topic for an entity or for "action", or else that name."""
    return task.entities.get(role, task.action).topic or role


def _parts(entity: Entity) -> tuple[str, ...]:
    return entity.joints or ("x", "y", "yaw")[: entity.size]
