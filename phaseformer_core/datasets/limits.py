"""How much data is read, and what a damaged file turns into."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError

MAX_VALUES = 50_000_000  # numbers in one array, or in the episodes read from all files together
MAX_CHUNKS = 100_000  # of one zarr array
MAX_FILES = 200_000  # in a folder that is searched
MAX_MESSAGES = 10_000_000  # poses, joint states and commands in one bag
MAX_BLOCK_BYTES = 256 * 2**20  # of a message or an MCAP chunk, unpacked
MAX_UNPACKED_BYTES = 64 * 2**30  # of a bag that was compressed as a whole
MAX_RATIO = 1000  # of such a bag's size unpacked to its size packed, past the first block
MAX_EPISODE_BYTES = 512 * 2**20  # of messages in an episode that is being recorded


def check_size(source: object, count: float, limit: int, what: str) -> None:
    """Refuse a size that a file declares, before anything of that size is allocated."""
    if not count <= limit:
        raise InputError(
            f"{source}: {count:,.0f} {what} is past the limit of {limit:,}; use less data, "
            "or copy the file again if it is damaged"
        )


@contextmanager
def reading(source: object, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into one line.

    zipfile, NumPy, the codecs, SQLite and rosbags each have errors of their own, and share no base.
    """
    try:
        yield
    except (InputError, ModuleNotFoundError, PermissionError):
        raise
    except Exception as error:
        problem = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{source}: not a readable {kind} ({problem}); copy or make it again"
        ) from error
