"""Bags that lost their end, and folders with a file that cannot be read."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scripted import LAP_STEPS, WHEELED, drive, noted, write_bag

from phaseformer_core import InputError, load_demonstrations
from phaseformer_core.datasets.notes import Notes
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.datasets.rosbag.split_files import group_parts
from phaseformer_core.datasets.rosbag.storage import read_messages


def messages_of(file):
    return list(read_messages(file, lambda *_: True, Notes()))


@pytest.mark.parametrize("lost, tail", [(4096, 0), (100, 0), (40_000, 0), (40_960, 40_960)])
def test_a_sqlite_bag_that_lost_its_end_is_read_untouched(tmp_path, lost, tail):
    file = write_bag(tmp_path / "bag", drive() + drive([(4, 0, 0)], (9, 9, 0), 10), "SQLITE3")
    file /= "bag.db3"
    file.write_bytes(cut := file.read_bytes()[:-lost] + bytes(tail))
    demos = load_demonstrations(tmp_path)
    assert np.array_equal(
        demos.states, load_demonstrations(write_bag(tmp_path / "a", drive())).states
    )
    assert noted(demos, "bag.db3 is cut short") and file.read_bytes() == cut
    assert sorted(path.name for path in file.parent.iterdir()) == ["bag.db3", "metadata.yaml"]


def test_every_whole_message_is_found_even_if_the_tree_above_it_is_lost(tmp_path):
    file = write_bag(tmp_path / "bag", drive()[:2], "SQLITE3") / "bag.db3"
    random = np.random.default_rng(0)
    sizes = random.choice([50, 700, 4050, 4070, 9000], 1200)
    with closing(sqlite3.connect(file)) as database, database:
        rows = [(1 + i % 2, 2**60 + i, random.bytes(size)) for i, size in enumerate(sizes)]
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    content, whole = file.read_bytes(), messages_of(file)
    for share in 0.1, 0.3, 0.6, 0.999:
        file.write_bytes(content[: int(share * len(content))])
        found = messages_of(file)
        assert len(found) == pytest.approx(share * len(whole), abs=25)
        assert found[:-2] == whole[: len(found) - 2] and set(found) <= set(whole)
    file.write_bytes(content[: 4096 * 300] + bytes(4096) + content[4096 * 301 :])
    assert len(whole) - 9 < len(messages_of(file)) <= len(whole)


@pytest.mark.parametrize("task", [None, "wheeled"])
@pytest.mark.parametrize("name", ["a.db3", "a.mcap", "a.bag", "a.npz", "z.mcap.zstd"])
def test_an_unreadable_file_is_named_and_does_not_block_its_folder(tmp_path, name, task):
    (bad := tmp_path / name).write_bytes(b"nonsense" * 99)
    with pytest.raises(InputError, match=f"{name}: "):
        load_demonstrations(tmp_path, task)
    save_npz(load_demonstrations(write_bag(tmp_path / "m", drive())), tmp_path / "n.npz", WHEELED)
    demos = load_demonstrations(tmp_path, task)
    assert demos.lengths.tolist() == [LAP_STEPS] and noted(demos, f"left out {bad}: ")


@pytest.mark.parametrize("broken", [None, 0, 11])
@pytest.mark.parametrize("name", ["{0}_run_2026_05_30-10_{0:02}_00.mcap", "run_{0}.mcap"])
def test_split_files_are_one_drive_even_with_one_unreadable(tmp_path, name, broken):
    (folder := tmp_path / "run").mkdir()
    for part, events in enumerate(np.array_split(np.array(drive(), object), 12)):
        shutil.move(
            write_bag(tmp_path / f"p{part}", events) / f"p{part}.mcap", folder / name.format(part)
        )
    if broken is not None:
        (folder / name.format(broken)).write_bytes(b"nonsense" * 99)
    demos = load_demonstrations(folder)
    assert demos.lengths.tolist() == [LAP_STEPS]
    assert noted(demos, "left out") == (broken is not None)


@pytest.mark.parametrize(
    "bags",
    [
        [["0_a_2026_10_25-02_59_00.mcap", "1_a_2026_10_25-02_00_00.mcap"]],  # summer time ended
        [
            ["0_a_2026_01_01-09_00_00.mcap", "1_a_2026_01_01-09_01_00.mcap"],
            ["0_a_2026_01_01-10_00_00.mcap", "1_a_2026_01_01-10_01_00.mcap"],
            ["0_b_2026_01_01-09_00_00.mcap"],
        ],
        [["a_2019-01-01-09-00-00_0.bag", "a_2019-01-01-09-01-00_1.bag"], ["a.bag"]],
        [["1_a_2026_01_01-09_00_00_0.db3", "1_a_2026_01_01-09_00_00_1.db3.zstd"]],
    ],
)
def test_the_names_of_split_files(tmp_path, bags):
    found = group_parts(tmp_path / name for bag in bags for name in bag[::-1])
    assert [[file.name for file in bag] for bag in found] == bags
