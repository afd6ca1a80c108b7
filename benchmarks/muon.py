"""The Push-T recipe's training step with our Muon and with torch's, in ms of CPU time.

python benchmarks/muon.py        needs torch 2.9 or later, and a processor with AVX-512 bfloat16
"""

import os
import subprocess
import sys
import time
from unittest.mock import patch

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from phaseformer_core import Controller, Demonstrations
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.learning import optimisers
from phaseformer_core.learning.training import train
from phaseformer_core.recipe import load_recipe
from phaseformer_core.sims.base import make_simulator

STEPS, ROUNDS = 40, 5
LIMITS = "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "ATEN_CPU_CAPABILITY"
AVX2 = dict(zip(LIMITS, ("AVX2", "AVX2", "avx2"), strict=True))


def torch_muon(matrices, settings, dtype):
    rate, decay = settings.learning_rate, settings.weight_decay
    return torch.optim.Muon(matrices, rate, decay, adjust_lr_fn="match_rms_adamw")


def step_times(task, demos, recipe, muon):
    ends = []

    def note(optimiser, *_):
        if not isinstance(optimiser, torch.optim.AdamW):
            ends.append(time.process_time())

    with register_optimizer_step_post_hook(note), patch.object(optimisers, "Muon", muon):
        train(task, demos, recipe)
    return list(np.diff(ends))


def compare(bfloat16):
    """Where a processor has no bfloat16, the trainer works in float32."""
    teacher = Controller.load("pusht")
    task = teacher.task
    episodes = evaluate(teacher, make_simulator(task), range(20))
    demos = Demonstrations.from_episodes([(e.states[:-1], e.actions) for e in episodes], task.rate)
    changes = {"training": {"steps": STEPS, "span": None, "bfloat16": bfloat16}}
    recipe = load_recipe("default", task, changes)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours += step_times(task, demos, recipe, optimisers.Muon)
        theirs += step_times(task, demos, recipe, torch_muon)
    print(f"ours {1000 * np.median(ours):.2f}, torch's {1000 * np.median(theirs):.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(compare(sys.argv[1] == "bfloat16"))
    for name, limits in {"bfloat16": {}, "AVX2": AVX2}.items():
        print(name, end=": ", flush=True)
        subprocess.run([sys.executable, __file__, name], env=os.environ | limits, check=True)
