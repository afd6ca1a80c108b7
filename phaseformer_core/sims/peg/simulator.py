"""Put a square peg into a tilted hole, by poses or by velocities of the hand."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from ... import rotations
from ...settings import Settings
from ...task import Task
from ..base import require_layout
from ..mujoco_simulator import FROM_MUJOCO, TO_MUJOCO, MujocoSimulator, build_world
from ..solids import Solid
from ..tracker import tracked
from .expert import insert

if TYPE_CHECKING:
    from ..mujoco_world import World

MODEL = Path(__file__).with_name("peg.xml")
PEG, BLOCK, DEPTH = 0.01, 0.04, 0.035  # m: half of each one's width; the hole's depth
SEATED = 0.005  # m from the bottom
CENTRE, HOME = (0.4, 0.0, 0.04), (0.4, 0.0, 0.17)  # of the hole's area, and of the hand's starts
START_SPREAD = 0.01, 0.05  # m and rad, either way
DOWN = 1.0, 0.0, 0.0, 0.0
LEASH = 0.04, 0.5  # m and rad by which the servo's target may lead: 20 N and 2.5 N m

Length = Annotated[float, Meta(ge=0, le=0.2)]
Angle = Annotated[float, Meta(ge=0, le=1)]


class PegSettings(Settings, frozen=True):
    """The hole's. Lengths are in m, and angles in rad."""

    area: tuple[Length, Length] = (0.1, 0.1)
    tilt: Angle = math.pi / 6
    clearance: Annotated[float, Meta(ge=0.0002, le=0.01)] = 0.0015  # on each side
    noise: Length = 0.0
    angle_noise: Angle = 0.0


class PegSimulator(MujocoSimulator):
    """A state is the pose of the peg's tip, then that of the hole's bottom.

    Each quaternion is reported with a random sign. It is a success when the peg is seated.
    """

    settings_type = PegSettings
    settings: PegSettings
    usual_episodes = 50

    @classmethod
    def check(cls, task: Task) -> None:
        require_layout(task, ["pose3", "pose3"], "position", "velocity")
        if task.columns(task.robot).start or task.unit != 1:
            raise ValueError("this `simulator` needs the `robot` before the hole, in metres")

    def lay_out(self, random: np.random.Generator) -> None:
        # Every direction of the axis within the cone is as likely, so most tilts are large.
        tilt = math.acos(random.uniform(math.cos(self.settings.tilt), 1))
        towards = random.uniform(0, math.tau)
        place = np.append(random.uniform(-0.5, 0.5, 2) * self.settings.area, 0) + CENTRE
        self._hole = _pose(place, tilt * np.array([math.cos(towards), math.sin(towards), 0]))
        offset, turn = (random.uniform(-1, 1, 3) * spread for spread in START_SPREAD)
        self._target = _pose(offset + HOME, turn)
        self.world = self._build()
        self.world.place(self._target[TO_MUJOCO], self._hole[TO_MUJOCO])

    def drive(self, action: np.ndarray, dt: float) -> None:
        target, hand = self._target, self._hand
        if self.task.robot_part.kind.is_target:
            target[:] = *action[:3], *rotations.unit(action[3:] if action[3:].any() else target[3:])
        else:
            self.task.robot_part.kind.move(target, action * dt)
        lead, turn = target[:3] - hand[:3], rotations.turn_between(hand[3:], target[3:])
        target[:3], target[3:] = hand[:3] + _shortened(lead, LEASH[0]), hand[3:]
        rotations.turn(target[3:], _shortened(turn, LEASH[1]))
        self.world.model.qpos_spring = target[TO_MUJOCO]

    def measure(self) -> np.ndarray:
        return np.concatenate([self._hand, self._hole])

    def track(self, state: np.ndarray, random: np.random.Generator) -> np.ndarray:
        hole = tracked(state[7:], self.settings.noise, self.settings.angle_noise, random)
        poses = np.array([state[:7], hole])
        poses[:, 3:] *= np.where(random.random((2, 1)) < 0.5, -1, 1)
        return poses.ravel()

    def script(self, random: np.random.Generator) -> Iterator[np.ndarray]:
        for pose in insert(self._hand, self._hole, DEPTH, self.task.rate, random):
            if self.task.robot_part.kind.is_target:
                yield pose
            else:
                turn = rotations.turn_between(self._target[3:], pose[3:])
                yield np.append(pose[:3] - self._target[:3], turn) * self.task.rate

    @property
    def on_goal(self) -> bool:
        x, y, z = rotations.rotate(rotations.inverse(self._hole[3:]), (self._hand - self._hole)[:3])
        return max(abs(x), abs(y)) < PEG and abs(z) <= SEATED

    def solids(self, state: ArrayLike) -> list[Solid]:
        hand, hole = np.reshape(state, (2, 7))[:, TO_MUJOCO]
        return self._drawing.solids(hand, hole)

    @cached_property
    def _drawing(self) -> "World":
        return self._build()

    @property
    def _hand(self) -> np.ndarray:
        return self.world.data.qpos[FROM_MUJOCO]

    def _build(self) -> "World":
        inside = PEG + self.settings.clearance
        middle, thick = (BLOCK + inside) / 2, (BLOCK - inside) / 2
        walls = [(side, 0.0, thick, BLOCK) for side in (-middle, middle)]
        # Those that collide overlap, and so have no seam. Those that are painted must not.
        geoms = "".join(
            f'<geom class="{kind}" pos="{x} {y} {-DEPTH / 2}" size="{along} {across} {DEPTH / 2}"/>'
            for kind, length in (("hidden", BLOCK), ("drawn", inside))
            for x, y, along, across in walls + [(0.0, s, length, thick) for s in (-middle, middle)]
        )
        return build_world(MODEL, {"half_width": PEG, "walls": geoms})


def _pose(place: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Pointing down, but for that turn."""
    return np.append(place, rotations.multiply(rotations.exp(turn), DOWN))


def _shortened(vector: ArrayLike, most: float) -> np.ndarray:
    vector = np.asarray(vector)
    return vector * (most / max(math.hypot(*vector), most))
