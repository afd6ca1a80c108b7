"""What an install brings with it."""

import runpy
from pathlib import Path

from packaging.requirements import Requirement


def test_an_install_replaces_a_packaging_too_old_for_current_setuptools(monkeypatch):
    given = {}
    monkeypatch.setattr("setuptools.setup", given.update)
    monkeypatch.chdir(Path(__file__).parents[1])
    runpy.run_path("setup.py")
    versions = {need.name: need.specifier for need in map(Requirement, given["install_requires"])}
    assert list(versions["packaging"].filter(["21.3", "24.1", "24.2"])) == ["24.2"]
