"""The task that a node is about, which its parameters give by name or through a policy."""

from phaseformer_core.errors import InputError
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.task import Task, load_task


def task_and_policy(node: str, task: str, policy: str) -> tuple[Task, Policy | None]:
    if policy and task:
        raise InputError(f"parameters of {node}: give `task` or `policy`, not both")
    loaded = Policy.load(policy) if policy else None
    return loaded.description.task if loaded else load_task(task or "wheeled"), loaded
