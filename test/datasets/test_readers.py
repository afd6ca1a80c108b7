"""Which reader gets a path, and readers from outside the package."""

import json
import shutil

import numpy as np
import pytest
from scripted import WHEELED, drive, write_bag

from phaseformer_core import Demonstrations, InputError, Reader, load_demonstrations
from phaseformer_core.cli import main
from phaseformer_core.datasets.npz import save_npz

ROWS = np.random.default_rng(0).normal(size=(20, 5))


class TextReader(Reader):
    name = "text"

    def owns(self, path):
        return path.suffix == ".txt"

    def read(self, files, options):
        episode = np.hsplit(np.loadtxt(files[0]), [options.task.state_size])
        return Demonstrations.from_episodes([episode], options.task.rate, ["read as text"])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Declares an entry point, as pip would."""

    def declare(target):
        (info := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[phaseformer.readers]\ntext = {target}\n")
        monkeypatch.syspath_prepend(info.parent)

    return declare


def test_formats_are_joined_in_the_order_found(tmp_path):
    write_bag(tmp_path / "a", drive(), "ROS1")
    np.savetxt(tmp_path / "b.txt", ROWS)
    save_npz(Demonstrations(ROWS[:9, :3], ROWS[:9, 3:], np.array([9]), 10), tmp_path / "c.npz")
    np.savetxt(tmp_path / "d.txt", ROWS[:7])
    bag = write_bag(tmp_path / ".hidden/e", drive([(1, 0.4, 0)]))
    demos = load_demonstrations([tmp_path, bag / "metadata.yaml"], WHEELED, readers=[TextReader()])
    assert demos.lengths.tolist() == [61, 20, 9, 7, 10]
    assert "read as text" in demos.notes


def test_what_a_reader_gives_is_checked(tmp_path):
    np.savetxt(path := tmp_path / "a.txt", ROWS[:, :4])
    with pytest.raises(InputError, match=r"a.txt: `actions` has shape \(20, 1\)"):
        load_demonstrations(path, WHEELED, readers=[TextReader()])
    with pytest.raises(InputError, match="a.txt: does not say its task"):
        load_demonstrations(path, readers=[TextReader()])


def test_the_command_line_uses_an_installed_reader(tmp_path, install, capsys):
    np.savetxt(path := tmp_path / "a.txt", ROWS)
    words = ["inspect", str(path), "--task", "wheeled", "-o", str(tmp_path / "a.png"), "--json"]
    assert main(words) == 2
    assert (
        "a.txt: unknown format; give npz, zarr, ROS bag, LeRobot, robomimic or CSV data"
        in capsys.readouterr().err
    )
    install(f"{__name__}:TextReader")
    assert main(words) == 0
    assert json.loads(capsys.readouterr().out)["steps"] == 20


@pytest.mark.parametrize("target", ["no_such_module:Reader", "builtins:dict"])
def test_a_broken_installed_reader_is_named(tmp_path, install, target):
    install(target)
    with pytest.raises(InputError, match=f"`text` .{target}. does not load"):
        load_demonstrations(tmp_path, WHEELED)


def test_a_zip_of_something_else_is_an_unknown_format(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="a.zip: unknown format"):
        load_demonstrations(shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.csv"))
