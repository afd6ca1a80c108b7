"""The most data that is read, so that a damaged file cannot exhaust memory or disk."""

from ..errors import InputError

MAX_VALUES = 50_000_000  # numbers in one array, or in the episodes read from all files together
MAX_SCAN_VALUES = 500_000_000  # coordinates of laser returns, in all files together
MAX_BAG_RETURNS = 25_000_000  # laser returns kept of one topic of a bag; more are thinned
MAX_LABELS = 1_000_000  # route names in an npz file
MAX_CHUNKS = 100_000  # of one zarr array
MAX_COLUMNS = 4096  # of a table
MAX_COLUMN_NAME = 256  # characters that are read of it
MAX_ARRAY_WIDTH = 512  # a wider vector is a scan or an embedding, and is passed over
MAX_EPISODES = 100_000  # of a table
MAX_CSV_BYTES = 256 * 2**20
MAX_METADATA_BYTES = 16 * 2**20  # of a JSON file that describes a data set
MAX_FILES = 200_000  # in a folder that is searched
MAX_MESSAGES = 10_000_000  # poses, joint states and commands in one bag
MAX_BLOCK_BYTES = 256 * 2**20  # of a message or an MCAP chunk, unpacked
MAX_UNPACKED_BYTES = 64 * 2**30  # of a bag that was compressed as a whole
MAX_RATIO = 1000  # of such a bag's size unpacked to its size packed, past the first block
MAX_EPISODE_BYTES = 2**30  # of compressed messages in an episode that is being recorded


def check_size(source: object, count: float, limit: int, what: str) -> None:
    """Refuse a size that a file declares, before anything of that size is allocated."""
    if not count <= limit:
        raise InputError(
            f"{source}: {count:,.0f} {what} is past the limit of {limit:,}; use less data, "
            "or copy the file again if it is damaged"
        )
