"""The message that opens each recorded episode, and says its task, origin and route."""

import math
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec

from ...errors import InputError
from ...messages import MESSAGE_TYPES
from ...settings import convert
from ...task import Pose
from ..notes import Notes
from ..parse_errors import parsing
from .serialisation import deserialise, typestore
from .storage import is_ros1, read_messages

FORMAT = 2  # the newest that is read
LABEL_TOPIC, LABEL_TYPE = "/phaseformer/episode", "std_msgs/msg/String"
OPENING = 100  # messages among which the label is sought; converting a bag may reorder the first


class Label(msgspec.Struct, frozen=True):
    """Stored as JSON in a string message.

    Only a correction is format 2, since a reader of format 1 would take it for a whole route.
    """

    format: Annotated[int, msgspec.Meta(ge=1)]
    task: str
    origin: Pose | None = None  # a pose in the task is this composed with the pose on the topic
    route: str = ""
    correction: bool = False  # driven by a person between a takeover and `resume`
    time: float | None = None  # Unix seconds at its start; arrivals may be in simulated time
    has_scans: bool = False


def encode_label(label: Label) -> bytes:
    message = typestore().types[LABEL_TYPE](msgspec.json.encode(label).decode())
    return bytes(typestore().serialize_cdr(message, LABEL_TYPE))


def decode_label(content: bytes, source: object, ros1: bool = False) -> Label:
    fields = msgspec.json.decode(deserialise(content, LABEL_TYPE, ros1).data)
    if fields["format"] > FORMAT:
        raise InputError(f"{source}: recorded by a newer version; upgrade phaseformer_ros")
    return convert(fields, Label, source)


def read_label(file: Path) -> Label | None:
    """The label of a recorded episode, or None for any other bag."""
    with parsing(file, "bag"), closing(read_messages(file, _is_known, Notes())) as messages:
        for topic, type_name, _, content in islice(messages, OPENING):
            if (topic, type_name) == (LABEL_TOPIC, LABEL_TYPE):
                return decode_label(content, file, ros1=is_ros1(file))
    return None


def read_time(file: Path) -> float:
    """When a bag was recorded, in Unix seconds: by its label, or else by its first message."""
    if (label := read_label(file)) and label.time is not None:
        return label.time
    with parsing(file, "bag"), closing(read_messages(file, _is_known, Notes())) as messages:
        return next((arrival / 1e9 for _, _, arrival, _ in messages), -math.inf)


def _is_known(_: str, type_name: str) -> bool:
    return type_name == LABEL_TYPE or type_name in MESSAGE_TYPES
