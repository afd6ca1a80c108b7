"""The coordinate frames of a bag's topics. An empty frame name agrees with any other."""

from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from ...localisation.poses import rotations
from ...task import Pose
from .topics import Stream


def most_used_frame(frames: np.ndarray) -> tuple[int, np.ndarray]:
    """The commonest of a topic's frame numbers, and a mask of the messages in another frame.

    Number 0 is the empty name, and is returned only if no message names a frame.
    """
    most = int(np.bincount(frames[frames > 0], minlength=1).argmax())
    return most, (frames > 0) & (frames != most)


def common_frame(frames: Mapping[str, str], source: object) -> str:
    """The one frame that all entities are in, given the frame of each. Refuses two."""
    named = {name: frame for name, frame in frames.items() if frame}
    if len(set(named.values())) > 1:
        each = ", ".join(f"{name} in `{frame}`" for name, frame in named.items())
        raise InputError(
            f"{source}: the entities are in different frames ({each}); "
            "record /tf and /tf_static too, or topics that are all in one"
        )
    return next(iter(named.values()), "")


def to_task_frame(values: np.ndarray, stream: Stream, origin: Pose) -> np.ndarray:
    """origin · values, for (messages, size) states or commands. A velocity is only rotated."""
    if stream.part and stream.part.kind.in_body_frame:
        return values
    if stream.part and not stream.part.kind.is_target:
        origin = 0.0, 0.0, origin[2]
        if stream.entity.space.is_3d:
            return (values.reshape(-1, 3) @ rotations(origin[2]).T).reshape(values.shape)
    return np.column_stack(stream.entity.space.transform(origin, values.T))
