"""Any Gymnasium environment with continuous actions, as a simulator."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from ..errors import InputError
from ..settings import Settings
from ..task import Task
from .base import Published, Simulator, read_settings

if TYPE_CHECKING:
    from gymnasium import Env

SUCCESS_KEYS = "is_success", "success"  # in `info`, by convention
NUMBERS = int, float, np.number, np.bool_
ADVICE = "install gymnasium and its package, name it `package:Name-v0`, and check its `arguments`"

Indices = tuple[Annotated[int, Meta(ge=0)], ...]


class Environment(Settings, frozen=True):
    """The keys of a task's `simulator` whose `kind` is a Gymnasium id."""

    id: str | None = None  # for a subclass of the adapter, whose `kind` is `module:Class`
    arguments: dict[str, Any] = {}  # of `gymnasium.make`
    observation: dict[str, Indices | str] | None = None  # by entity: flat indices, or a Dict's key
    action: Indices | None = None  # where each value goes in the environment's; the rest are 0
    action_dtype: Literal["float32", "float64"] | None = None  # by default the action space's
    success: str | None = None  # a key of `info`, or `terminated`
    score: str | None = None  # a key of `info`, or `reward`; an episode scores its highest
    runs_on: bool = False  # whether it may be stepped after it has terminated


class GymnasiumSimulator(Simulator):
    """One step of the environment is one period of the task.

    A subclass may add an `expert` or a `scene`, and read `environment`, `raw_observation` and
    `info`. `advice` ends the error for an environment that cannot be made.
    """

    settings_type: ClassVar[type[Environment]] = Environment
    settings: Environment

    def __init__(self, task: Task, advice: str = ADVICE) -> None:
        super().__init__(task)
        self._id, self._advice = self.settings.id or (task.simulator or {})["kind"], advice

    @classmethod
    def check(cls, task: Task) -> None:
        settings = read_settings(task, cls.settings_type)
        sources, places = settings.observation, settings.action
        if sources is not None and set(sources) != set(task.entities):
            raise ValueError(f"`simulator.observation` must list {', '.join(task.entities)}")
        for name, source in (sources or {}).items():
            if not isinstance(source, str) and len(source) != (size := task.entities[name].size):
                raise ValueError(f"`simulator.observation.{name}` needs {size} indices")
        if places is not None and not len(places) == len(set(places)) == task.action_size:
            raise ValueError(f"`simulator.action` needs {task.action_size} different indices")

    @cached_property
    def environment(self) -> "Env":
        """Made on first use."""
        os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # it would print among the results
        environment = self._make_environment()
        import gymnasium

        if not isinstance(space := environment.action_space, gymnasium.spaces.Box):
            raise self._error(f"takes actions in {space}; choose an environment that takes a Box")
        self._space, places = space, self.settings.action
        if max(places) >= space.low.size if places else space.low.size != self.task.action_size:
            raise self._error(
                f"takes {space.low.size} action values, and the task has {self.task.action_size}; "
                "give the index of each in `simulator.action`"
            )
        return environment

    @cached_property
    def published(self) -> Published | None:  # type: ignore[override]
        """Up to the first success, within the number of steps that it is registered with."""
        made = self.environment.spec  # first, since it explains a missing Gymnasium
        import gymnasium

        steps = made and (made.max_episode_steps or gymnasium.spec(made.id).max_episode_steps)
        return Published(steps, ends_on_success=True) if steps else None

    def begin(self, seed: int) -> np.ndarray:
        self.raw_observation, self.info = self._reset_environment(int(seed))
        self.episode_score = 0.0 if self.settings.score else None
        self._succeeded: bool | None = False  # None leaves it to the task's `goal`
        self._owed = 0.0  # periods, short of a whole one
        return self._read_state()

    def advance(self, action: np.ndarray, dt: float) -> np.ndarray:
        self._owed += dt * self.task.rate
        while self._owed > 1 - 1e-6 and not self.finished:
            self._owed -= 1
            self._step_environment(action)
        return self.state

    @property
    def on_goal(self) -> bool:
        return super().on_goal if self._succeeded is None else self._succeeded

    def in_gymnasium(self) -> Simulator:
        return self

    def _make_environment(self) -> "Env":
        """The task's `time_limit` takes the place of the registered one."""
        options = {"max_episode_steps": -1, "disable_env_checker": True} | self.settings.arguments
        try:
            import gymnasium

            environment = gymnasium.make(self._id, **options)  # type: ignore[arg-type]
            environment.reset(seed=0)
        except Exception as error:  # an environment's own set-up may raise anything
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise self._error(f"does not run ({problem}); {self._advice}") from None
        return environment

    def _reset_environment(self, seed: int) -> tuple[Any, dict[str, Any]]:
        return self.environment.reset(seed=seed)

    def _step_environment(self, action: np.ndarray) -> None:
        settings, space = self.settings, self._space
        whole = np.zeros(space.low.size)
        whole[list(settings.action or range(len(whole)))] = action
        whole = whole.reshape(space.shape).clip(space.low, space.high)
        result = self.environment.step(whole.astype(settings.action_dtype or space.dtype))
        self.raw_observation, reward, terminated, truncated, self.info = result
        self.state = self._read_state()
        signals = {**self.info, "reward": reward, "terminated": terminated}
        self._succeeded = self._read_success(signals)
        if settings.score:
            if not 0 <= (score := self._signal(signals, "score", settings.score)) <= 1:
                raise self._error(f"scored {score:g}; `simulator.score` must be from 0 to 1")
            self.episode_score = max(self.episode_score or 0.0, score)
        if truncated or (terminated and not settings.runs_on):
            self.finished = True
            self.failure = "" if self.on_goal else "terminated" if terminated else "timeout"

    def _read_state(self) -> np.ndarray:
        flat, sources = _flatten(self.raw_observation), self.settings.observation
        if sources is None:
            if len(flat) != self.task.state_size:
                raise self._error(
                    f"observes {len(flat)} values, and the task has {self.task.state_size}; "
                    "give each entity's indices in `simulator.observation`"
                )
            return flat
        return np.concatenate([self._read_entity(n, sources[n], flat) for n in self.task.entities])

    def _read_entity(self, name: str, source: Indices | str, flat: np.ndarray) -> np.ndarray:
        key, size = f"`simulator.observation.{name}`", self.task.entities[name].size
        if not isinstance(source, str):
            if max(source) >= len(flat):
                raise self._error(f"observes {len(flat)} values; keep {key} below that")
            return flat[list(source)]
        parts = self.raw_observation if isinstance(self.raw_observation, Mapping) else {}
        if np.size(parts.get(source, ())) != size:
            sizes = ", ".join(f"{part} ({np.size(values)})" for part, values in parts.items())
            raise self._error(
                f"observes no `{source}` of {size} values; "
                f"set {key} to {f'one of {sizes}, or to ' if sizes else ''}indices"
            )
        return _flatten(parts[source])

    def _read_success(self, signals: Mapping[str, Any]) -> bool | None:
        key = self.settings.success or next((k for k in SUCCESS_KEYS if k in signals), None)
        if key is None and not self.task.goal:
            raise self._error("reports no success; set `simulator.success`, or add a `goal`")
        return None if key is None else bool(self._signal(signals, "success", key))

    def _signal(self, signals: Mapping[str, Any], setting: str, key: str) -> float:
        numbers = [name for name, value in signals.items() if isinstance(value, NUMBERS)]
        if key not in numbers:
            choices = ", ".join(numbers)
            raise self._error(f"reports no `{key}`; choose `simulator.{setting}` from {choices}")
        return float(signals[key])

    def _error(self, problem: str) -> InputError:
        return InputError(f"task {self.task.name}: {self._id} {problem}")


def _flatten(observation: object) -> np.ndarray:
    """A Dict is joined in the order of its sorted keys. Gymnasium's `flatten` would round."""
    if isinstance(observation, Mapping):
        observation = tuple(observation[key] for key in sorted(observation))
    if isinstance(observation, tuple):
        return np.concatenate([_flatten(part) for part in observation])
    return np.asarray(observation, float).ravel()
