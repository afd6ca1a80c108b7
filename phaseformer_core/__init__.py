"""Phaseformer without ROS: demonstrations in, a policy that steers in microseconds out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .datasets.base import Reader, ReadOptions
    from .datasets.demonstrations import Demonstrations
    from .datasets.loading import load_demonstrations
    from .errors import InputError
    from .runtime.controller import Controller, Step

__all__ = [
    "Controller",
    "Demonstrations",
    "InputError",
    "ReadOptions",
    "Reader",
    "Step",
    "load_demonstrations",
]

_MODULES = {
    "Controller": "runtime.controller",
    "Demonstrations": "datasets.demonstrations",
    "InputError": "errors",
    "ReadOptions": "datasets.base",
    "Reader": "datasets.base",
    "Step": "runtime.controller",
    "load_demonstrations": "datasets.loading",
}


def __getattr__(name: str) -> Any:
    # On demand, so that the command line and the watchdog start without Numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
