"""Demonstrations and results in the study's folder, each written whole as soon as it is known."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...datasets.demonstrations import Demonstrations
from ...datasets.loading import load_demonstrations
from ...datasets.npz import save_npz
from ...files import replacing
from ...recipe import Recipe
from .jobs import Method, Result, Trial, task_of


@dataclass(frozen=True)
class Saved:
    folder: Path

    def demonstrations(self, trial: Trial, make: Callable[[], Demonstrations]) -> Demonstrations:
        path, task = self._path(trial, "demonstrations", ".npz"), task_of(trial.environment)
        if not path.exists():
            save_npz(make(), path, task)
        return load_demonstrations([path], task)

    def result(self, method: Method, trial: Trial) -> Result | None:
        """None if it is missing, damaged, or has too few runs."""
        try:
            found = msgspec.json.decode(self._result_path(method, trial).read_bytes(), type=Result)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        runs = found.runs[: trial.runs]
        return Result(runs, found.training_seconds) if len(runs) == trial.runs else None

    def save(self, method: Method, trial: Trial, result: Result) -> None:
        with replacing(self._result_path(method, trial)) as partial:
            partial.write_bytes(msgspec.json.encode(result))

    def forget(self, method: Method, trial: Trial) -> None:
        self._result_path(method, trial).unlink(missing_ok=True)

    def _result_path(self, method: Method, trial: Trial) -> Path:
        digest = f"-{_digest(method.recipe)}" if method.recipe else ""
        return self._path(trial, method.name + digest, ".json")

    def _path(self, trial: Trial, group: str, suffix: str) -> Path:
        return self.folder / trial.layouts / group / f"{trial.environment}-{trial.seed}{suffix}"


def _digest(recipe: Recipe) -> str:
    """Of what the recipe sets, so that a new setting which it does not use keeps its results."""
    settings = _differences(msgspec.to_builtins(recipe), msgspec.to_builtins(Recipe("")))
    return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:8]


def _differences(settings: Mapping[str, object], usual: Mapping[str, object]) -> dict[str, object]:
    changed = {key: (new, usual.get(key)) for key, new in settings.items() if new != usual.get(key)}
    return {
        key: _differences(new, old) if isinstance(new, dict) and isinstance(old, dict) else new
        for key, (new, old) in changed.items()
    }
