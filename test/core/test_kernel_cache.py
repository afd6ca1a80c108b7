"""Cached kernels are never stale, and no state of the cache keeps a program from running."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import phaseformer_core
from phaseformer_core.files import cache_folder, cache_folders

MODULES = {
    "constants": "GAIN = 2",
    "derived": "from .constants import GAIN\nDOUBLE = 2 * GAIN",
    "arguments": "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')",
    "example": "from .compiling import kernel\nfrom . import derived\n"
    "@kernel\ndef scale(pair):\n    return derived.DOUBLE * pair.a",
}
PROGRAM = """
from phaseformer_core.arguments import Pair
from phaseformer_core.example import scale
print(scale(Pair(1, 10)), "cached" if scale.stats.cache_hits else "compiled")
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with one more kernel."""
    copy = shutil.copytree(Path(phaseformer_core.__file__).parent, tmp_path / "phaseformer_core")
    for name, source in MODULES.items():
        (copy / f"{name}.py").write_text(source)
    (copy / "__init__.py").write_text("")
    (tmp_path / "tmp").mkdir()
    return copy


def run(package, first=""):
    folder = package.parent
    places = {"XDG_CACHE_HOME": str(folder / "cache"), "TMPDIR": str(folder / "tmp")}
    words = [sys.executable, "-B", "-c", first + PROGRAM]
    done = subprocess.run(
        words, cwd=folder, env=os.environ | places, capture_output=True, text=True, check=False
    )
    assert not done.stderr
    return done.stdout.strip()


def test_only_an_edit_to_what_is_compiled_in_recompiles(package):
    assert run(package) == "4 compiled"
    (package / "cli/__init__.py").write_text("EDITED = True")
    assert run(package) == "4 cached"
    (package / "constants.py").write_text("GAIN = 3")
    assert run(package) == "6 compiled"
    (package / "arguments.py").write_text(MODULES["arguments"].replace("a b", "b a"))
    assert run(package) == "60 compiled"


def test_a_damaged_file_is_replaced(package):
    run(package)
    for damage in lambda data: data[: len(data) // 2], lambda data: data.replace(b"ELF", b"\0\0\0"):
        for path in filter(Path.is_file, (package.parent / "cache").rglob("*")):
            path.write_bytes(damage(path.read_bytes()))
        assert run(package) == "4 compiled"
    assert run(package) == "4 cached"


def test_a_full_disk(package):
    assert run(package, FULL_DISK) == "4 compiled"


def test_kernels_are_cached_though_the_cache_folder_cannot_be_written(package):
    for blocked in package.parent / "cache", package / "__pycache__":
        shutil.rmtree(blocked, ignore_errors=True)
        blocked.touch()  # a file in the way stops root too, which permissions do not
    assert [run(package), run(package)] == ["4 compiled", "4 cached"]


def test_the_spare_folder_is_used_only_while_it_is_private(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home/.cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    spare = cache_folder()
    assert spare.parent == tmp_path and spare.is_dir()
    spare.chmod(0o777)
    assert spare not in cache_folders()
