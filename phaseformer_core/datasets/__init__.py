"""Demonstrations, and the formats that they are read from.

A new format is a file with a `Reader`, and an entry in `READERS`.
"""

from .base import Reader
from .npz import NpzReader
from .rosbag.reader import BagReader
from .zarr import ZarrReader

READERS: tuple[Reader, ...] = (NpzReader(), ZarrReader(), BagReader())
