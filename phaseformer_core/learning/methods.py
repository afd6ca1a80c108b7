"""The model for each `method` that a recipe may name."""

from typing import Any

from ..experiments.baselines.act import Act
from ..experiments.baselines.diffusion import Diffusion
from ..experiments.baselines.mip import Mip
from ..experiments.baselines.streaming_flow import StreamingFlow
from .regression import Regression

#: Each is built from (recipe, features of each entity, all features, action size).
METHODS: dict[str, Any] = {
    "regression": Regression,
    "diffusion": Diffusion,
    "act": Act,
    "mip": Mip,
    "streaming_flow": StreamingFlow,
}
