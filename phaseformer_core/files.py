"""Where the package's files are, and how a user's file is replaced."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError

_SHIPPED = {
    "task": ("config/tasks", ".yaml"),
    "recipe": ("config/recipes", ".yaml"),
    "robot": ("config/robots", ".yaml"),
    "study": ("config/studies", ".yaml"),
    "budget": ("config/budgets", ".yaml"),
    "policy": ("resource/policies", ".safetensors"),
}


def share_folder() -> Path:
    """The folder that holds config/ and resource/: the checkout, or the install's share/."""
    parents = Path(__file__).resolve().parents
    folders = [parents[1], *(parent / "share/phaseformer_ros" for parent in parents)]
    return next(folder for folder in folders if (folder / "package.xml").is_file())


def cache_folder() -> Path:
    """Where downloads and compiled kernels are kept. Deleting it loses nothing."""
    for folder in cache_folders():
        if is_writable(folder):
            return folder
    return _usual_cache_folder()


def cache_folders() -> Iterator[Path]:
    """The user's cache folder, then a temporary one for when that is read-only or full."""
    yield _usual_cache_folder()
    with suppress(OSError):
        spare = Path(tempfile.gettempdir(), f"phaseformer-{os.getuid()}")
        spare.mkdir(mode=0o700, exist_ok=True)
        # Code is loaded from it, and anyone could have made a folder of this name.
        status = spare.lstat()
        if status.st_uid == os.getuid() and status.st_mode & 0o077 == 0:
            yield spare


def _usual_cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "phaseformer")


def is_writable(folder: Path) -> bool:
    """Whether files may be added to a folder, which is made if it is missing."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK | os.X_OK)


def shipped(kind: str) -> dict[str, Path]:
    """The package's own files of a kind (task, recipe, policy, ...), by name."""
    folder, suffix = _SHIPPED[kind]
    return {path.stem: path for path in sorted((share_folder() / folder).glob(f"*{suffix}"))}


def locate(kind: str, name: str | Path) -> Path:
    """The shipped file of that name, or else the file at that path."""
    known = shipped(kind)
    path = known.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"{name}: no such {kind} file; give a path or one of {', '.join(known)}")
    return path


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only once it is whole and on disk."""
    path = Path(path).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
