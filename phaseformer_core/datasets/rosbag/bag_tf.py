"""A bag's `/tf` and `/tf_static`, kept packed, and played back only if something needs them."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from rosbags.serde import SerdeError

from ...errors import InputError
from ...localisation.transforms import TransformTree, state_of
from ...messages import Message
from ...messages.tf import STATIC_TOPIC, TF_TOPIC, TF_TYPE, Transform, read_transforms
from ...task import Entity
from ..size_limits import MAX_EPISODE_BYTES
from .message_buffer import MessageBuffer
from .serialisation import deserialise, typestore
from .tables import Place, stamp_seconds

STALE = 5.0  # s after which a link that has not advanced places nothing; simulators may be slow
DEEPEST = 100  # links above a frame; more are a loop
OPENING = 2000  # messages of /tf in which a mounting that is not static is sought


def decode_transforms(content: bytes, ros1: bool = False) -> list[Transform]:
    """Those of a TFMessage, or none if it is damaged."""
    with suppress(SerdeError, ValueError):
        return read_transforms(deserialise(content, TF_TYPE, ros1))
    return []


def encode_transform(transform: Transform) -> bytes:
    """A TFMessage with no stamp."""
    types, (parent, child, pose, _) = typestore().types, transform

    def make(name: str, *fields: Message) -> Message:
        return types[name.replace("/", "/msg/")](*fields)

    header = make("std_msgs/Header", make("builtin_interfaces/Time", 0, 0), parent)
    parts = make("geometry_msgs/Vector3", *pose[:3]), make("geometry_msgs/Quaternion", *pose[3:])
    link = make(
        "geometry_msgs/TransformStamped", header, child, make("geometry_msgs/Transform", *parts)
    )
    return bytes(typestore().serialize_cdr(make("tf2_msgs/TFMessage", [link]), TF_TYPE))


def namespace_of(topic: str) -> str | None:
    """That of an absolute TF topic, ending in a slash, or None for any other topic."""
    namespace, _, name = topic.rpartition("/")
    return f"{namespace}/" if name in (TF_TOPIC, STATIC_TOPIC) else None


class BagTf:
    """The transforms of one namespace."""

    def __init__(self, source: object = "") -> None:
        self._source, self._ros1 = source, False
        self._static: dict[str, Transform] = {}  # which hold for the whole bag
        self._moving, self._places = MessageBuffer(), array("d")

    def add(self, topic: str, place: Place, content: bytes, ros1: bool) -> None:
        self._ros1 = ros1
        if topic.endswith(STATIC_TOPIC):
            self._static |= {each.child: each for each in decode_transforms(content, ros1)}
        elif self._moving.size < MAX_EPISODE_BYTES:
            self._moving.append(("", "", 0, bytes(content)))
            self._places.extend(place)

    def mounting(self, sensor: str, base: str) -> np.ndarray | None:
        """As `TransformTree.mounting`."""
        if (matrix := (tree := self._static_tree()).mounting(sensor, base)) is not None:
            return matrix
        for place, transforms in islice(self._messages(), OPENING):
            tree.add(transforms, place.arrival)
        return tree.mounting(sensor, base)

    def find(self, names: Sequence[str], is_base: bool, is_alone: bool) -> tuple[str, str] | None:
        """The moving frame that has one of `names`, with any prefix, and the frame to see it from.

        A base is seen from its odometry's frame, and anything else from the root. What `is_alone`
        in its task may have any name, if nothing else moves.
        """
        moving = {each.child: each.parent for _, sent in self._whole() for each in sent}
        parents = {child: each.parent for child, each in self._static.items()} | moving
        named = ([f for f in parents if f.rpartition("/")[2] == name] for name in names)
        frames = next(filter(None, named), list(moving) * is_alone)
        if len(frames) != 1:
            return None
        chain = list(frames)
        while chain[-1] in parents and len(chain) < DEEPEST:
            chain.append(parents[chain[-1]])
        if not (links := [frame for frame in chain if frame in moving]):
            return None
        return chain[0], moving[links[0]] if is_base else chain[-1]

    def poses(
        self, frame: str, seen_from: str, entity: Entity, unit: float
    ) -> Iterator[tuple[float, ...]]:
        """(count, arrival, stamp, *state) of each reading of an entity's frame."""
        tree = self._static_tree()
        for place, transforms in self._whole():
            tree.add(transforms, place.arrival)
            newest = tree.gives_pose(transforms, frame, seen_from)
            if newest and (matrix := _fresh(tree, frame, seen_from, place)) is not None:
                yield *place, stamp_seconds(newest.stamp), *state_of(matrix, entity, unit)

    def matrices(
        self, places: np.ndarray, frames: list[str], seen_from: str
    ) -> Iterator[np.ndarray | None]:
        """The (4, 4) pose of each frame at its one of the rising (n, 2) `places`, if known."""
        tree, messages = self._static_tree(), self._whole()
        coming = next(messages, None)
        for place, frame in zip(map(Place._make, places.tolist()), frames, strict=True):
            while coming and coming[0].number < place.number:
                tree.add(coming[1], coming[0].arrival)
                coming = next(messages, None)
            yield _fresh(tree, frame, seen_from, place)

    def _static_tree(self) -> TransformTree:
        (tree := TransformTree()).add(self._static.values(), 0, is_static=True)
        return tree

    def _whole(self) -> Iterator[tuple[Place, list[Transform]]]:
        if self._moving.size >= MAX_EPISODE_BYTES:
            raise InputError(
                f"{self._source}: /tf is past the limit of {MAX_EPISODE_BYTES:,} bytes, "
                "compressed; cut the bag into several"
            )
        return self._messages()

    def _messages(self) -> Iterator[tuple[Place, list[Transform]]]:
        for index, (*_, content) in enumerate(self._moving):
            place = Place(*self._places[2 * index : 2 * index + 2])
            yield place, decode_transforms(content, self._ros1)


def _fresh(tree: TransformTree, frame: str, seen_from: str, place: Place) -> np.ndarray | None:
    is_fresh = tree.age(frame, seen_from, place.arrival) <= STALE
    return tree.lookup(frame, seen_from) if is_fresh else None
