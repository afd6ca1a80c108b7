"""The one training loop. Of a model it knows only `loss(batch)`."""

import copy
import io
import math
import os
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from tqdm import trange

from ..errors import InputError
from ..files import replacing
from ..recipe import Training
from .methods import Model
from .optimisers import make_optimisers
from .sampling import Batch

Draw = Callable[[int, np.random.Generator], Batch]
CHECKPOINT_SECONDS = 15.0
VALIDATIONS = 50
SMALL = 150_000  # parameters


class Trainer:
    """Step k's batch depends on the seed and k alone, so a resumed run ends with the same bits."""

    def __init__(self, model: Model, settings: Training, seed: int, device: torch.device) -> None:
        self._model, self._settings, self._seed = model.to(device), settings, seed
        self._device, self._narrow = device, settings.bfloat16 and _has_bfloat16(device)
        dtype = torch.bfloat16 if self._narrow else torch.float32
        self._optimisers = make_optimisers(model, settings, dtype)
        self._average = copy.deepcopy(model) if settings.average else model
        self._parts: list[Model | torch.optim.Optimizer] = [
            self._model,
            self._average,
            *self._optimisers,
        ]
        self._step, self._best_loss = 0, math.inf
        self._best: dict[str, torch.Tensor] | None = None

    def fit(self, draw: Draw, held_out: Draw | None = None, checkpoint: Path | None = None) -> None:
        """Leave the trained weights in the model. Resume from `checkpoint` if it is there."""
        steps, saved = self._settings.steps, time.monotonic()
        if checkpoint and os.path.exists(checkpoint):
            self._resume(checkpoint)
        progress = trange(self._step, steps, initial=self._step, total=steps, disable=None)
        for _ in _on_few_threads(self._model, progress):
            loss = self._learn(draw)
            if not math.isfinite(loss):
                raise InputError("training diverged; lower the recipe's `training.learning_rate`")
            if self._step % 100 == 0:
                progress.set_description(f"training, loss {loss:.4f}", refresh=False)
            if held_out and (steps - self._step) % math.ceil(steps / VALIDATIONS) == 0:
                self._validate(held_out)
            if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save(checkpoint)
                saved = time.monotonic()
        self._model.load_state_dict(self._best or self._average.state_dict())
        self._model.cpu().eval()

    def _loss(self, model: Model, batch: Batch) -> torch.Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, self._narrow):
            return model.loss(Batch(*(part.to(self._device) for part in batch)))

    def _learn(self, draw: Draw) -> float:
        settings = self._settings
        batch = draw(settings.batch, np.random.default_rng([self._seed, self._step]))
        loss = self._loss(self._model, batch)
        loss.backward()
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self._learning_rate()
            optimiser.step()
            optimiser.zero_grad()
        self._step += 1
        if settings.average:
            # Early weights would otherwise linger in a short run.
            share = 1 - min(settings.average, self._step / (self._step + 10))
            with torch.no_grad():
                pairs = zip(self._average.parameters(), self._model.parameters(), strict=True)
                for average, weights in pairs:
                    average.lerp_(weights, share)
        return loss.item()

    def _learning_rate(self) -> float:
        steps, warmup = self._settings.steps, int(self._settings.warmup * self._settings.steps)
        if self._step < warmup:
            return self._settings.learning_rate * (self._step + 1) / warmup
        angle = math.pi * (self._step - warmup) / (steps - warmup)
        return self._settings.learning_rate * (1 + math.cos(angle)) / 2

    @torch.no_grad()
    def _validate(self, draw: Draw) -> None:
        loss = self._loss(self._average.eval(), draw(2048, np.random.default_rng(0))).item()
        self._model.train()
        if loss < self._best_loss:
            self._best_loss, self._best = loss, copy.deepcopy(self._average.state_dict())

    def _generator(self) -> ModuleType:
        return torch.cuda if self._device.type == "cuda" else torch

    def _save(self, path: Path) -> None:
        """A full disk costs only the means to resume."""
        with suppress(OSError), replacing(path) as partial:
            partial.write_bytes(self._snapshot())

    def _resume(self, path: Path) -> None:
        """A checkpoint that is damaged or another version's leaves the run at its start."""
        start = self._snapshot()
        try:
            saved = path.read_bytes()
            # torch does not compare the checksums that it writes.
            if zipfile.ZipFile(io.BytesIO(saved)).testzip() is None:
                self._restore(saved)
        except Exception:  # zipfile, pickle and torch each have many kinds for a bad file
            self._restore(start)

    def _snapshot(self) -> bytes:
        parts = [part.state_dict() for part in self._parts]
        state = parts, self._generator().get_rng_state(), self._step, self._best_loss, self._best
        torch.save(state, buffer := io.BytesIO())
        return buffer.getvalue()

    def _restore(self, snapshot: bytes) -> None:
        state = torch.load(io.BytesIO(snapshot), "cpu", weights_only=True)
        parts, generator, self._step, self._best_loss, self._best = state
        for part, saved in zip(self._parts, parts, strict=True):
            part.load_state_dict(saved)
        self._generator().set_rng_state(generator)


def _on_few_threads(model: Model, steps: Iterable[int]) -> Iterator[int]:
    """A small model gains nothing from more threads, and on a busy computer they hold it up."""
    usual = torch.get_num_threads()
    if sum(weights.numel() for weights in model.parameters()) < SMALL:
        torch.set_num_threads(1)
    try:
        yield from steps
    finally:
        torch.set_num_threads(usual)


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    cpuinfo = Path("/proc/cpuinfo")  # older versions of torch have no public way to ask
    return cpuinfo.exists() and "avx512_bf16" in cpuinfo.read_text()
