"""Demonstrations, and the formats that they are read from.

A new format is a file with a `Reader`, and an entry in `READERS`.
"""

from .base import Reader
from .csv import CsvReader
from .lerobot import LeRobotReader
from .npz import NpzReader
from .robomimic import RobomimicReader
from .rosbag.reader import BagReader
from .zarr import ZarrReader

READERS: tuple[Reader, ...] = (
    NpzReader(),
    ZarrReader(),
    BagReader(),
    LeRobotReader(),
    RobomimicReader(),
    CsvReader(),
)
