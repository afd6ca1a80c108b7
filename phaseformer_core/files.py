"""Where the package's files are, and how a user's file is replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "phaseformer"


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
