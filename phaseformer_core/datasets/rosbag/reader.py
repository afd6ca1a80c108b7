"""The dataset reader for ROS bags, which finds their files and joins the parts of a split one."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...task import load_task
from ..base import Files, Reader, ReadOptions, Recorded
from ..demonstrations import Demonstrations
from ..parse_errors import first_readable
from .split_files import BAG_FILE, group_parts

EPISODE = re.compile(r"episode-(\d+)")  # the name of a bag in a recording


class BagReader(Reader):
    """Imports the rest of this package on first use, as only bags need rosbags and SciPy."""

    name = "ROS bag"

    def owns(self, path: Path) -> bool:
        return bool(BAG_FILE.fullmatch(path.name)) and path.is_file()

    def recognises(self, file: Path) -> bool:
        """A metadata.yaml stands for the bag files beside it."""
        return file.name == "metadata.yaml" and bool(self._beside(file))

    def group(self, paths: Sequence[Path]) -> list[Files]:
        """The parts of a split bag are one."""
        named = ([path] if self.owns(path) else self._beside(path) for path in paths)
        found = {file.resolve(): file for files in named for file in files}
        # `ros2 bag play` leaves an unpacked copy beside a compressed file.
        return group_parts(
            file
            for file in found.values()
            if not (file.suffix == ".zstd" and file.with_suffix("").resolve() in found)
        )

    def read(self, files: Files, options: ReadOptions) -> Demonstrations | None:
        from .conversion import read_bag

        return read_bag(files, options)

    def named_task(self, files: Files) -> str:
        from .episode_label import read_label

        label = first_readable(read_label, files)
        return label.task if label else ""

    def recorded(self, files: Files) -> Recorded:
        from .episode_label import read_time

        bag, time = files[0].resolve().parent, first_readable(read_time, files)
        name = EPISODE.fullmatch(bag.name)
        return Recorded(time, bag.parent, int(name[1])) if name else Recorded(time)

    def guess_task(self, files: Files) -> str:
        from .conversion import require_topics

        require_topics(files, task := load_task("wheeled"))
        return task.name

    def _beside(self, metadata: Path) -> list[Path]:
        return [file for file in sorted(metadata.parent.glob("[!.]*")) if self.owns(file)]
