"""The model for each `method` that a recipe may name."""

from typing import Any

from .baselines.act import Act
from .baselines.diffusion import Diffusion
from .baselines.mip import Mip
from .baselines.streaming_flow import StreamingFlow
from .regression import Regression

#: Each is built from (recipe, features of each entity, all features, action size).
METHODS: dict[str, Any] = {
    "regression": Regression,
    "diffusion": Diffusion,
    "act": Act,
    "mip": Mip,
    "streaming_flow": StreamingFlow,
}
