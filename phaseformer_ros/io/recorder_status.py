"""What the recorder tells the viewer."""

from typing import Literal

import msgspec

State = Literal["idle", "starting", "recording", "correcting", "unsaved"]


class Status(msgspec.Struct, frozen=True):
    """JSON on `recorder/state`."""

    state: State
    episodes: int  # that are saved, corrections included
    answer: str  # to the latest request
    refused: bool  # whether that was a refusal
    problem: str  # what stands in the way now
    route: str = ""  # the name that demonstrations get
    routes: tuple[str, ...] = ()  # the names of the newest episodes
