"""Diffusion Policy (Chi et al. 2023)."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from .base import Baseline
from .unet import UNet

LEVELS = 100


class Diffusion(Baseline):
    """A U-Net undoes aₖ = √ᾱₖ a + √(1 - ᾱₖ) ε. A chunk is drawn by denoising pure noise."""

    def build(self) -> None:
        network, blocks = self.recipe.network, self.recipe.method.blocks
        self.unet = UNet(self.shape[1], self.inputs, network.width, network.depth, blocks)

    @cached_property
    def scheduler(self) -> Any:
        from diffusers import DDIMScheduler, DDPMScheduler

        method = self.recipe.method
        scheduler: Any = {"ddpm": DDPMScheduler, "ddim": DDIMScheduler}[method.sampler](
            LEVELS,
            beta_schedule="squaredcos_cap_v2",
            prediction_type="epsilon" if method.predicts == "noise" else "sample",
            clip_sample=True,
            # The default spacing, with few passes, would take pure noise for a half-clean chunk.
            timestep_spacing="trailing",
        )
        scheduler.set_timesteps(method.passes)
        return scheduler

    def objective(self, seen: Tensor, actions: Tensor) -> Tensor:
        noise = torch.randn_like(actions)
        levels = torch.randint(LEVELS, actions.shape[:1], device=actions.device)
        predicted = self.unet(self.scheduler.add_noise(actions, noise, levels), levels, seen)
        wanted = noise if self.recipe.method.predicts == "noise" else actions
        return self.mean_error(predicted, wanted)

    def predict(self, seen: Tensor, generator: torch.Generator) -> Tensor:
        chunk = torch.randn(len(seen), *self.shape, generator=generator).to(seen.device)
        for level in self.scheduler.timesteps:
            predicted = self.unet(chunk, seen.new_full(seen.shape[:1], int(level)), seen)
            chunk = self.scheduler.step(predicted, level, chunk, generator=generator).prev_sample
        return chunk
