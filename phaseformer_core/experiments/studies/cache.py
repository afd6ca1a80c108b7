"""Finished trainings and evaluations on disk. The .json is written last, and marks the rest."""

import json
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from safetensors import SafetensorError, safe_open

from ...evaluation.episodes import Episode
from ...files import replacing
from ...runtime.policy_file import Policy
from .train_and_evaluate import Measurements

_ARRAYS = "states", "actions", "phases"


@dataclass(frozen=True)
class Cache:
    folder: Path

    def measurements(self, key: str) -> Measurements | None:
        """None for work that is missing or has a file cut short, so that it is done again."""
        episodes, policy = self.folder / f"{key}.npz", self.policy_path(key)
        try:
            if episodes.exists():
                ZipFile(episodes).close()
            if policy.exists():
                safe_open(policy, "numpy")
            return json.loads((self.folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError, BadZipFile, SafetensorError):
            return None

    def policy_path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def checkpoints(self, key: str) -> Path:
        return self.folder / "checkpoints" / key

    def episodes(self, key: str) -> list[Episode]:
        with np.load(self.folder / f"{key}.npz") as file:
            arrays = (np.split(file[name], file[f"{name}_ends"][:-1]) for name in _ARRAYS)
            parts = zip(json.loads(str(file["rest"])), *arrays, strict=True)
            return [Episode(seed, *own, *rest) for (seed, *rest), *own in parts]

    def save_training(self, key: str, policy: Policy, measured: Measurements) -> None:
        policy.save(self.policy_path(key))
        self._finish(key, measured)

    def save_run(self, key: str, measured: Measurements, episodes: list[Episode]) -> None:
        if episodes:
            rest = [(e.seed, e.outcome, e.reason, e.driven, e.episode_score) for e in episodes]
            arrays: dict = {"rest": json.dumps(rest)}
            for name in _ARRAYS:
                parts = [getattr(episode, name) for episode in episodes]
                arrays[name] = np.concatenate(parts)
                arrays[f"{name}_ends"] = np.cumsum([len(part) for part in parts])
            with replacing(self.folder / f"{key}.npz") as partial:
                np.savez(partial, **arrays)
        self._finish(key, measured)

    def _finish(self, key: str, measured: Measurements) -> None:
        with replacing(self.folder / f"{key}.json") as partial:
            partial.write_text(json.dumps(measured))
