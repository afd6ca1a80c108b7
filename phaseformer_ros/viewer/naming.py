"""Typing a route's name, and stepping through the known ones."""

from collections.abc import Sequence

import pygame

from phaseformer_core.datasets.demonstrations import MAX_NAME


class NameEntry:
    """While `text` is not None, every key press belongs here."""

    def __init__(self) -> None:
        self.text: str | None = None

    def press(self, key: int, character: str) -> str | None:
        """Returns the name once it has been entered. Esc abandons it."""
        text = self.text or ""
        if key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            self.text = None
            return text.strip()
        if key == pygame.K_ESCAPE:
            self.text = None
        elif key == pygame.K_BACKSPACE:
            self.text = text[:-1]
        elif character.isprintable():
            self.text = (text + character)[:MAX_NAME]
        return None


def next_route(routes: Sequence[str], route: str) -> str:
    """The one after `route`. No name comes before the first and after the last."""
    choices = ["", *routes, ""]
    return choices[choices.index(route) + 1] if route in choices else choices[1]
