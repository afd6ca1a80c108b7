"""The dataset reader for ROS bags, which finds their files and joins the parts of a split one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...task import load_task
from ..base import Files, Reader, ReadOptions, Recorded
from ..demonstrations import Demonstrations

EPISODE = re.compile(r"episode-(\d+)")  # the name of a bag in a recording
_BAG = re.compile(r"(.*?)(?:_(\d{1,9}))?\.(db3|mcap|bag)(?:\.zstd)?", re.S)


class BagReader(Reader):
    """Imports the rest of this package on first use, as only bags need rosbags and SciPy."""

    name = "ROS bag"

    def owns(self, path: Path) -> bool:
        return bool(_BAG.fullmatch(path.name)) and path.is_file()

    def recognises(self, file: Path) -> bool:
        """A metadata.yaml stands for the bag files beside it."""
        return file.name == "metadata.yaml" and bool(self._beside(file))

    def group(self, paths: Sequence[Path]) -> list[Files]:
        """NAME_0, NAME_1, ... in one folder are one bag."""
        named = ([path] if self.owns(path) else self._beside(path) for path in paths)
        found = {file.resolve(): file for files in named for file in files}
        bags: dict[object, list[tuple[int, Path]]] = defaultdict(list)
        for file in found.values():
            # `ros2 bag play` leaves an unpacked copy beside a compressed file.
            is_copy = file.suffix == ".zstd" and file.with_suffix("").resolve() in found
            if not is_copy and (parts := _BAG.fullmatch(file.name)):
                bag = (file.parent, parts[1], parts[3]) if parts[2] else file
                bags[bag].append((int(parts[2] or 0), file))
        return [tuple(file for _, file in sorted(files)) for files in bags.values()]

    def read(self, files: Files, options: ReadOptions) -> Demonstrations | None:
        from .conversion import read_bag

        return read_bag(files, options)

    def named_task(self, files: Files) -> str:
        from .episode_label import read_label

        label = read_label(files[0])
        return label.task if label else ""

    def recorded(self, files: Files) -> Recorded:
        from .episode_label import read_time

        bag, time = files[0].resolve().parent, read_time(files[0])
        name = EPISODE.fullmatch(bag.name)
        return Recorded(time, bag.parent, int(name[1])) if name else Recorded(time)

    def guess_task(self, files: Files) -> str:
        from .conversion import require_topics

        require_topics(files, task := load_task("wheeled"))
        return task.name

    def _beside(self, metadata: Path) -> list[Path]:
        return [file for file in sorted(metadata.parent.glob("[!.]*")) if self.owns(file)]
