"""The viewer's window: a picture of the world, and a panel of text below it."""

import os
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pygame
from pygame._sdl2 import controller  # the only part of pygame that names a gamepad's buttons

from phaseformer_core.errors import InputError
from phaseformer_core.task import Task

from .panel import Panel

TITLE = "phaseformer"
WIDTH, WORLD, PANEL, MARGIN = 840, 600, 200, 14  # pixels
PATH, TRAIL, CORRECTION = "#b3a8d1", "#1c5fc4", "#e8731a"
DARK, TEXT, FAINT, RED, AMBER = "#22262d", "#f0f0f0", "#a3aab5", "#e5484d", "#ffc14d"
LONGEST_TRAIL = 5000


class WorldView(Protocol):
    """Draws the top `WIDTH` by `WORLD` pixels."""

    def show_state(self, state: np.ndarray) -> None: ...

    def show_paths(self, paths: Sequence[np.ndarray], corrections: Sequence[np.ndarray]) -> None:
        """What has been recorded, each (points, 3) m."""

    def clear_trail(self) -> None: ...

    def draw(self, screen: pygame.Surface) -> None: ...


class Window:
    """Open it before making a `WorldView`."""

    def __init__(self, task: Task) -> None:
        self._screen = _open(f"{TITLE}: {task.name}")
        self._font, self._large = pygame.font.Font(None, 22), pygame.font.Font(None, 30)
        self._gamepads: dict[int, controller.Controller] = {}

    def events(self) -> Iterator[pygame.event.Event]:
        for event in pygame.event.get():
            if event.type == pygame.CONTROLLERDEVICEADDED:  # it is silent until it is opened
                self._gamepads[event.device_index] = controller.Controller(event.device_index)
            yield event

    def draw(self, view: WorldView, panel: Panel) -> None:
        view.draw(self._screen)
        for index, (joint, value) in enumerate(panel.joints):
            column, row = divmod(index, 22)
            self._write(f"{joint}  {value:+.3f}", (MARGIN + 270 * column, 40 + 24 * row), DARK)
        self._write(panel.score, (MARGIN, MARGIN), DARK)
        self._draw_legend(panel.legend)
        if any(recording for _, recording in panel.headlines):
            pygame.draw.rect(self._screen, RED, (0, 0, WIDTH, WORLD), 4)
        self._draw_panel(panel)
        pygame.display.flip()

    def _draw_legend(self, legend: Sequence[tuple[str, str]]) -> None:
        top = WORLD - 20 * len(legend) - 6
        if legend:
            self._screen.fill(DARK, (0, top - 8, 290, WORLD))
        for row, (keys, effect) in enumerate(legend):
            self._write(keys, (MARGIN, top + 20 * row), TEXT)
            self._write(effect, (MARGIN + 70, top + 20 * row), FAINT)

    def _draw_panel(self, panel: Panel) -> None:
        screen, top = self._screen, WORLD + 12
        screen.fill(DARK, (0, WORLD, WIDTH, PANEL))
        for row, (text, recording) in enumerate(panel.headlines):
            headline = self._large.render(text, True, RED if recording else TEXT)
            screen.blit(headline, (MARGIN, top + 28 * row))
        below = top + 2 + 28 * len(panel.headlines)
        if panel.phase is not None:
            screen.fill(DARK, (WIDTH - 300, WORLD - 30, 300, 30))
            self._write(f"ρ {panel.phase:.2f}", (WIDTH - 290, WORLD - 21), TEXT)
            pygame.draw.rect(screen, TEXT, (WIDTH - 224, WORLD - 21, 210, 14), 1)
            screen.fill(TEXT, (WIDTH - 224, WORLD - 21, round(210 * panel.phase), 14))
        for row, line in enumerate(self._wrapped(panel.message)[:3]):
            self._write(line, (MARGIN, below + 18 * row), AMBER if panel.is_problem else TEXT)
        for row, line in enumerate(reversed(panel.keys), 1):
            self._write(line, (MARGIN, WORLD + PANEL - 6 - 20 * row), FAINT)

    def _wrapped(self, text: str) -> list[str]:
        lines = [""]
        for word in text[:600].split():
            if self._font.size(lines[-1] + word)[0] > WIDTH - 2 * MARGIN:
                lines.append("")
            lines[-1] += f"{word} "
        return lines

    def _write(self, text: str, place: tuple[float, float], colour: str) -> None:
        self._screen.blit(self._font.render(text, True, colour), place)


def _open(title: str) -> pygame.Surface:
    refusal = InputError("the viewer finds no display; set DISPLAY, or run without the viewer")
    try:
        pygame.display.init()
    except pygame.error:
        raise refusal from None
    # With no display SDL draws off screen, and nobody would know.
    if pygame.display.get_driver() in {"offscreen", "dummy"} - {os.environ.get("SDL_VIDEODRIVER")}:
        raise refusal
    pygame.font.init()
    controller.init()
    pygame.display.set_caption(title)
    return pygame.display.set_mode((WIDTH, WORLD + PANEL))
