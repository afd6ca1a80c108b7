"""Fits a recipe's sizes to the demonstrations at hand."""

import msgspec
import numpy as np
from msgspec.structs import replace

from ..datasets.demonstrations import Demonstrations
from ..recipe import Recipe, merge
from ..settings import convert
from ..task import Task

MOST_SPANS = 12
FEWEST_STEPS = 0.3  # of a recipe's, however little data there is
LITTLE = 3000  # steps of demonstration
#: In s: the most noise in ρ under the filter, so that one pass is told from the next. Episodes that
#: could not be aligned agree less on what happens when.
DOUBT_IF_ALIGNED, DOUBT = 0.5, 1.5


def sized_for(recipe: Recipe, task: Task, demos: Demonstrations, is_aligned: bool) -> Recipe:
    """A longer route has more turns to learn, and a few short demonstrations have less."""
    if recipe.little_data and len(demos.states) < LITTLE:
        content = merge(msgspec.to_builtins(recipe), recipe.little_data)
        recipe = convert(content, Recipe, f"recipe {recipe.name}, `little_data`")
    training, phase, duration = recipe.training, recipe.phase, demos.lengths.mean() / demos.rate
    steps, batch = float(training.steps), training.batch
    if training.span:
        steps *= np.clip(duration / training.span, 1, MOST_SPANS)
    if training.enough:
        share = np.clip(np.sqrt(len(demos.states) / training.enough), FEWEST_STEPS, 1)
        steps, batch = steps * share, max(int(batch * max(share, 0.5)), 1)
    training = replace(training, steps=max(int(steps), 1), batch=batch, span=None, enough=None)
    if phase.clock == "filter" and task.frame and not is_aligned:
        # Pushes that each go their own way have no pass to tell apart, and no step to do again.
        phase = replace(phase, clock="estimator", leeway=0.0)
    if phase.clock == "filter":
        noise = min(phase.noise, float((DOUBT_IF_ALIGNED if is_aligned else DOUBT) / duration))
        phase = replace(phase, noise=noise, leeway=min(phase.leeway, 1.5 * noise) * is_aligned)
    return replace(recipe, training=training, phase=phase, little_data={})
