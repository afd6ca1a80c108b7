"""Phaseformer without ROS: demonstrations in, a policy that steers in microseconds out.

The names here are the Python API, which docs/api.md describes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .datasets.base import Reader as Reader
    from .datasets.base import ReadOptions as ReadOptions
    from .datasets.demonstrations import Demonstrations as Demonstrations
    from .datasets.demonstrations import EpisodeLabel as EpisodeLabel
    from .datasets.lerobot_export import save_lerobot as save_lerobot
    from .datasets.loading import load_demonstrations as load_demonstrations
    from .datasets.npz import save_npz as save_npz
    from .datasets.scans import Scans as Scans
    from .errors import InputError as InputError
    from .evaluation.episodes import Episode as Episode
    from .evaluation.episodes import evaluate as evaluate
    from .evaluation.metrics import summarise as summarise
    from .learning.training import train as train
    from .localisation.localiser import Localisation as Localisation
    from .localisation.registration import register as register
    from .recipe import Recipe as Recipe
    from .recipe import load_recipe as load_recipe
    from .runtime.controller import Controller as Controller
    from .runtime.controller import Step as Step
    from .runtime.monitors.base import Monitor as Monitor
    from .runtime.policy_file import Policy as Policy
    from .sims.base import Simulator as Simulator
    from .sims.base import make_simulator as make_simulator
    from .task import Task as Task
    from .task import load_task as load_task

_MODULES = {
    "Controller": "runtime.controller",
    "Demonstrations": "datasets.demonstrations",
    "Episode": "evaluation.episodes",
    "EpisodeLabel": "datasets.demonstrations",
    "InputError": "errors",
    "Localisation": "localisation.localiser",
    "Monitor": "runtime.monitors.base",
    "Policy": "runtime.policy_file",
    "ReadOptions": "datasets.base",
    "Reader": "datasets.base",
    "Recipe": "recipe",
    "Scans": "datasets.scans",
    "Simulator": "sims.base",
    "Step": "runtime.controller",
    "Task": "task",
    "evaluate": "evaluation.episodes",
    "load_demonstrations": "datasets.loading",
    "load_recipe": "recipe",
    "load_task": "task",
    "make_simulator": "sims.base",
    "register": "localisation.registration",
    "save_lerobot": "datasets.lerobot_export",
    "save_npz": "datasets.npz",
    "summarise": "evaluation.metrics",
    "train": "learning.training",
}
_NEED_EXTRAS = ("register", "save_lerobot", "train")  # SciPy, pyarrow and torch
__all__ = [name for name in _MODULES if name not in _NEED_EXTRAS]


def __getattr__(name: str) -> object:
    # On demand, so that a robot needs no torch, and the watchdog starts without Numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
