"""The 50 tasks of Meta-World, with their scripted experts."""

import warnings
from functools import cached_property, partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, cast

import numpy as np

from ..errors import InputError
from .base import Published
from .gymnasium import Environment, GymnasiumSimulator

if TYPE_CHECKING:
    from gymnasium import Env
    from metaworld.policies.policy import Policy
    from metaworld.sawyer_xyz_env import SawyerXYZEnv
    from mujoco import MjData

STEPS = 500  # within which the benchmark wants a success


class MetaWorldEnvironment(Environment, frozen=True):
    environment: str = "pick-place-v3"


def _import(module: str = "metaworld") -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"cannot import Meta-World ({error}); on Python 3.11 or later, "
            "pip install 'phaseformer_ros[metaworld]'"
        ) from None


def environment_names() -> list[str]:
    """Meta-World's own names, such as `reach-v3`, sorted."""
    return sorted(_import().ALL_V3_ENVIRONMENTS)


def _is_pinched(data: "MjData", geom: int) -> bool:
    """Whether both pads press on a geom: Meta-World's `touching_object`, with no Python loop."""
    touches = (data.contact.geom == geom).any(1)
    pairs, forces = data.contact.geom[touches], data.efc_force[data.contact.efc_address[touches]]
    pads = (data.geom(name).id for name in ("leftpad_geom", "rightpad_geom"))
    return all(forces[(pairs == pad).any(1)].sum() > 0 for pad in pads)


class MetaWorldSimulator(GymnasiumSimulator):
    """Each seed draws a start from the task's whole range, and the goal is observed.

    An episode is step for step that of a new environment that the benchmark has set to that start.
    It may go on past `STEPS`, so that a stop can settle. The reward is not the benchmark's.
    """

    settings_type = MetaWorldEnvironment
    settings: MetaWorldEnvironment
    published = Published(STEPS, ends_on_success=True)
    usual_episodes = 10
    expert_seconds = STEPS / 80
    #: The number of steps after which this episode first reported success, if it has.
    first_success: int | None = None

    @property
    def steps(self) -> int:
        """How many this episode has taken."""
        return self._world.curr_path_length

    def expert(self) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that their commands will be clipped
            return self._script.get_action(self.raw_observation.copy())  # some change it

    @property
    def _world(self) -> "SawyerXYZEnv":
        return cast("SawyerXYZEnv", self.environment)

    @cached_property
    def _script(self) -> "Policy":
        return _import("metaworld.policies").ENV_POLICY_MAP[self.settings.environment]()

    def _make_environment(self) -> "Env":
        if (name := self.settings.environment) not in (names := environment_names()):
            raise self._error(f"has no `{name}`; set `simulator.environment` to {', '.join(names)}")
        world = _import().ALL_V3_ENVIRONMENTS[name]()
        world._set_task_called, world._partially_observable = True, False
        del world.sawyer_observation_space  # cached, and it would clip the goal to zero
        world.seeded_rand_vec, world.max_path_length = True, np.inf
        # These two are half of a step's time in some tasks. No test of success reads the first.
        world._gripper_caging_reward = lambda *_, **__: 0.0
        world.touching_object = partial(_is_pinched, world.data)
        self._as_made = dict(vars(world)), world.model.body_pos.copy(), world.model.site_pos.copy()
        return world

    def _reset_environment(self, seed: int) -> tuple[object, dict[str, object]]:
        """Meta-World's `reset` ignores its seed, and lays the scene out twice with one draw."""
        from gymnasium.envs.mujoco import MujocoEnv
        from mujoco import mj_forward, mj_resetData

        world = self._world
        # A reset moves bodies and sites in the model, and some read where the last one left them.
        attributes, world.model.body_pos[:], world.model.site_pos[:] = self._as_made
        world.__dict__ = attributes.copy()
        mj_resetData(world.model, world.data)
        mj_forward(world.model, world.data)
        world.np_random, world._freeze_rand_vec = np.random.default_rng(seed), False
        # The hand need not settle in the first pass, whose physics the second discards.
        vars(world)["_reset_hand"] = partial(world._reset_hand, steps=0)
        world.reset_model()
        del world._reset_hand
        world._freeze_rand_vec, self.first_success = True, None
        return MujocoEnv.reset(world)

    def _step_environment(self, action: np.ndarray) -> None:
        super()._step_environment(action)
        if self.first_success is None and self.on_goal:
            self.first_success = self.steps
