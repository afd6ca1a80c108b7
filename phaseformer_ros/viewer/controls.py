"""Keyboard, gamepad and mouse: from pygame's events to requests, and to what is being held."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import pygame

from phaseformer_core.messages import Values
from phaseformer_core.task import Part, Task

#: (right, up) on the screen.
DIRECTIONS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (0, 1)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (0, -1)),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), (-1, 0)),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), (1, 0)),
}
#: To the right: a base that can moves sideways, and a hand turns.
STRAFES = {pygame.K_q: -1, pygame.K_e: 1}
#: Each requests a service, or what the viewer node itself decides or does.
KEYS = {
    pygame.K_SPACE: "recorder/start",
    pygame.K_RETURN: "recorder/save",
    pygame.K_KP_ENTER: "recorder/save",
    pygame.K_BACKSPACE: "recorder/discard",
    pygame.K_DELETE: "recorder/delete_last",
    pygame.K_o: "set_origin",
    pygame.K_n: "name_route",
    pygame.K_TAB: "next_route",
    pygame.K_p: "policy/pause",
    pygame.K_ESCAPE: "quit",
}
BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: "recorder/start",
    pygame.CONTROLLER_BUTTON_X: "recorder/save",
    pygame.CONTROLLER_BUTTON_B: "recorder/discard",
    pygame.CONTROLLER_BUTTON_Y: "policy/pause",
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "next_route",
}
#: These set the robot off, so a slip of one finger must not: they need Shift, or ENABLE, held.
SHIFTED_KEYS = {pygame.K_g: "policy/start", pygame.K_r: "policy/resume"}
ENABLED_BUTTONS = {
    pygame.CONTROLLER_BUTTON_START: "policy/start",
    pygame.CONTROLLER_BUTTON_BACK: "policy/resume",
}
#: The sign that makes each positive to the right, upwards, or when it is pressed.
AXES = {
    pygame.CONTROLLER_AXIS_LEFTX: 1,
    pygame.CONTROLLER_AXIS_LEFTY: -1,
    pygame.CONTROLLER_AXIS_RIGHTX: 1,
    pygame.CONTROLLER_AXIS_RIGHTY: -1,
    pygame.CONTROLLER_AXIS_TRIGGERRIGHT: 1,
}
#: A stick that rests off centre must not move a robot, so it counts only while this is held.
ENABLE = pygame.CONTROLLER_BUTTON_LEFTSHOULDER
DEAD_ZONE = 0.15
GEARS = 5

Pixel = tuple[float, float]


#: What to send now: parts of the action, each with its values.
Commands = list[tuple[Part, np.ndarray]]


class Controls(ABC):
    """Drives `parts` of the action by what is held. `max_speed` is in m/s, in the top gear."""

    parts: Sequence[Part]
    #: Whether it may drive only this package's simulator.
    needs_simulator = False
    #: Whether it must `hear` what others command.
    listens = False

    def __init__(self, task: Task, max_speed: float, max_turn_rate: float) -> None:
        self._task, self._part, self.parts = task, task.robot_part, [task.robot_part]
        self._top = max_speed / task.unit, max_turn_rate
        self.gear = 3
        self._focused = True
        self._stick = dict.fromkeys(AXES, 0.0)
        self.release()

    @abstractmethod
    def commands(self, observation: np.ndarray | None, dt: float) -> Commands:
        """Those of the next `dt` seconds. `observation` is None if no fresh one is known."""

    @property
    @abstractmethod
    def keys(self) -> str:
        """How to drive, for the user."""

    @property
    def legend(self) -> Sequence[tuple[str, str]]:
        """Where `keys` cannot say it all: more of them, each with what it does."""
        return ()

    def hear(self, part: Part, values: Values) -> None:  # noqa: B027
        """Somebody else has commanded this."""

    def restart(self, action: Values) -> None:  # noqa: B027
        """A simulator has begun an episode, in which it holds this action."""

    @property
    def speed(self) -> float:
        """In the task's units."""
        return self._top[0] * self.gear / GEARS

    @property
    def turn_rate(self) -> float:
        return self._top[1] * self.gear / GEARS

    def release(self) -> None:
        """Forget all that is held. Only a new press drives again."""
        self._keys: set[int] = set()
        self._buttons: set[int] = set()
        self._cursor: Pixel | None = None

    def handle(self, event: pygame.event.Event) -> str:
        """Take in an event. Returns what it requests, if anything; that also stops the robot."""
        kind, request = event.type, "quit" if event.type == pygame.QUIT else ""
        if kind in (pygame.WINDOWFOCUSGAINED, pygame.WINDOWFOCUSLOST):
            self._focused = kind == pygame.WINDOWFOCUSGAINED
        elif kind == pygame.KEYDOWN:
            is_shifted = self._focused and getattr(event, "mod", 0) & pygame.KMOD_SHIFT
            request = (KEYS | SHIFTED_KEYS if is_shifted else KEYS).get(event.key, "")
            self._keys.add(event.key)
            if 0 <= event.key - pygame.K_1 < GEARS:
                self.gear = event.key - pygame.K_1 + 1
        elif kind == pygame.KEYUP:
            self._keys.discard(event.key)
        elif kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            if event.button == pygame.BUTTON_LEFT:
                self._cursor = event.pos if kind == pygame.MOUSEBUTTONDOWN else None
        elif kind == pygame.MOUSEMOTION:
            self._cursor = self._cursor and event.pos
        else:
            request = request or self._handle_gamepad(event)
        if request or not self._focused:
            self.release()
        return request

    def _handle_gamepad(self, event: pygame.event.Event) -> str:
        if event.type == pygame.CONTROLLERAXISMOTION and event.axis in self._stick:
            tilt = max(abs(event.value) / 32767 - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
            self._stick[event.axis] = np.copysign(tilt, event.value) * AXES[event.axis]
        elif event.type == pygame.CONTROLLERDEVICEREMOVED:
            self._stick, self._buttons = dict.fromkeys(self._stick, 0.0), set()
        elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
            pressed = event.type == pygame.CONTROLLERBUTTONDOWN and self._focused
            (self._buttons.add if pressed else self._buttons.discard)(event.button)
            buttons = BUTTONS | ENABLED_BUTTONS if ENABLE in self._buttons else BUTTONS
            return buttons.get(event.button, "") if pressed else ""
        return ""

    def _held(self, keys: Mapping[int, int], axis: int | None = None) -> float:
        """From −1 to 1: the sum of the `keys` that are down, and of the gamepad's `axis`."""
        tilt = self._stick[axis] if axis is not None and ENABLE in self._buttons else 0.0
        return min(max(tilt + sum(keys.get(key, 0) for key in self._keys), -1.0), 1.0)

    def _direction(self) -> np.ndarray:
        """(right, up, sideways to the right), each from −1 to 1."""
        right, up = ({key: way[axis] for key, way in DIRECTIONS.items()} for axis in (0, 1))
        return np.array(list(map(self._held, (right, up, STRAFES), AXES)))
