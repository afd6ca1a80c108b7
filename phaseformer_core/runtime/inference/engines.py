"""What runs a policy's network, by the name in its file."""

from importlib.metadata import entry_points
from typing import Protocol

import numpy as np

from ...errors import InputError
from ..policy_file import Policy

GROUP = "phaseformer.engines"


class Engine(Protocol):
    """Runs a network that is not compiled into the control step.

    A package offers one as an entry point in `GROUP`: a callable from a `Policy` to an Engine.
    """

    def reset(self, seed: int) -> None:
        """Begin an episode."""

    def __call__(self, features: np.ndarray, phase: float) -> np.ndarray:
        """The flat chunk of actions for scaled features, scaled as in training."""


def load_engine(policy: Policy) -> Engine:
    """The file chooses among installed engines. It cannot name code of its own."""
    name = policy.description.engine
    for entry in entry_points(group=GROUP, name=name):
        try:
            return entry.load()(policy)
        except ModuleNotFoundError as error:
            raise InputError(
                f"{policy.source}: its engine `{name}` needs {error.name}; install .[all] with pip"
            ) from None
    raise InputError(
        f"{policy.source}: no engine `{name[:40]}` is installed; install the package that made it"
    )
