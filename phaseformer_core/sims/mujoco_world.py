"""A MuJoCo model and its state. This is the only module that imports MuJoCo."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from .solids import Solid

BOX, CAPSULE = int(mujoco.mjtGeom.mjGEOM_BOX), int(mujoco.mjtGeom.mjGEOM_CAPSULE)
DRAWN = 0  # the group of geoms that pictures show


class World:
    """Built from an MJCF file, in which each `{name}` stands for those of `numbers`."""

    def __init__(self, path: Path, numbers: Mapping[str, ArrayLike]) -> None:
        text = {name: " ".join(map(str, np.ravel(value))) for name, value in numbers.items()}
        self.model = mujoco.MjModel.from_xml_string(path.read_text().format(**text))
        self.data = mujoco.MjData(self.model)
        self._tick = self.model.opt.timestep
        self._owed = 0.0  # s, short of a whole tick

    @cached_property
    def _drawn(self) -> mujoco.MjData:
        return mujoco.MjData(self.model)

    def place(self, positions: ArrayLike, mocap: np.ndarray | None = None) -> None:
        """Set MuJoCo's `qpos`. `mocap` is x, y, z, qw, qx, qy, qz of a body with no joint."""
        _put(self.data, positions, mocap)
        mujoco.mj_forward(self.model, self.data)

    def run(self, seconds: float) -> None:
        self._owed += seconds
        if ticks := int(self._owed / self._tick + 1e-6):
            self._owed -= ticks * self._tick
            mujoco.mj_step(self.model, self.data, ticks)

    def touching(self, body: str) -> set[str]:
        """The names of the bodies in contact with this one. All that is fixed is `world`."""
        own, pairs = self.model.body(body).id, self.model.geom_bodyid[self.data.contact.geom]
        others = set(pairs[(pairs == own).any(axis=1)].flat) - {own}
        return {self.model.body(other).name for other in others}

    def solids(self, positions: ArrayLike, mocap: np.ndarray | None = None) -> list[Solid]:
        """The shapes as they would be after `place`. The world itself stays as it is."""
        model, data = self.model, self._drawn
        _put(data, positions, mocap)
        mujoco.mj_kinematics(model, data)
        drawn = np.isin(model.geom_type, (BOX, CAPSULE)) & (model.geom_group == DRAWN)
        return [
            Solid(
                "box" if model.geom_type[geom] == BOX else "capsule",
                model.geom_size[geom].copy(),
                data.geom_xpos[geom].copy(),
                data.geom_xmat[geom].reshape(3, 3).copy(),
                model.geom_rgba[geom].astype(float),
                bool(model.geom_bodyid[geom]),
            )
            for geom in np.flatnonzero(drawn)
        ]


def _put(data: mujoco.MjData, positions: ArrayLike, mocap: np.ndarray | None) -> None:
    data.qpos = positions
    if mocap is not None:
        data.mocap_pos, data.mocap_quat = mocap[:3], mocap[3:]
