"""A CSV file as people save it reads the same as a clean one, or the message names the cause."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tabular import circle, csv_text, write_csv

from phaseformer_core import InputError, load_demonstrations, save_npz
from phaseformer_core.datasets import csv_cells

COLUMNS = circle(np.arange(30) / 10)
STATES = np.column_stack([COLUMNS[axis] for axis in ("x", "y", "yaw")])
CLEAN = csv_text(COLUMNS | {"route": ["Küche – Süd"] * 30})
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)


def load(tmp_path, content, name="a.csv", **options):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_demonstrations(path, "wheeled", **options)


def is_clean(demos):
    return (
        demos.episode_ends.tolist() == [30]
        and np.allclose(demos.states, STATES, atol=1e-6)
        and np.allclose(demos.actions, [0.5, 0.8])
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]),
    st.sampled_from(["", "sep=D\n", "# robot 7, gain 1.5\n\n", "Log of MondayDD\nrateD10\n"]),
    st.sampled_from(["", "D", "DD"]),
    st.sampled_from(["", "\n\n", "DDDDDD\n", "# end\n", "Exported by Anna\n", "\0\0\0"]),
    st.booleans(),
)
def test_spreadsheets(tmp_path_factory, encoding, newline, marks, above, right, below, is_quoted):
    delimiter, decimal = marks
    cell = '"{}"' if is_quoted or marks == ",," else "{}"
    rows = [
        delimiter.join(cell.format(c.replace(".", decimal)) for c in line.split(","))
        for line in CLEAN.splitlines()
    ]
    above, right, below = (text.replace("D", delimiter) for text in (above, right, below))
    text = above + "".join(f"{row}{right}\n" for row in rows) + below
    demos = load(tmp_path_factory.mktemp("csv"), text.replace("\n", newline).encode(encoding))
    assert is_clean(demos) and demos.labels[0].route == "Küche – Süd"


@pytest.mark.parametrize(
    "text",
    [
        "# " + CLEAN,
        csv_text(COLUMNS).replace(",w", ",ωz"),
        "%time,field.x,field.y,field.theta,cmd_vel.linear.x,cmd_vel.angular.z,route\n" + BODY,
        "# " + csv_text(COLUMNS).replace(",", "  "),
        "Time [s],Base X (m),Base Y (m),Heading,Speed,Yaw Rate,Route\n" + BODY,
        HEADER + "s,m,m,rad,m/s,rad/s,\n" + BODY,
        HEADER + "".join(ROWS[:9]) + "# battery low, 11.2, 3\n" + HEADER + "".join(ROWS[9:]),
        HEADER + "".join(ROWS[::-1]),
        HEADER + "".join(ROWS[:4] + [ROWS[5], ROWS[4], ROWS[6]] + ROWS[6:]),
        CLEAN + "3.0,0.5",
        CLEAN.replace("-0", "\N{MINUS SIGN}0"),
    ],
)
def test_loggers(tmp_path, text):
    assert is_clean(load(tmp_path, text))


@pytest.mark.parametrize(
    "clock",
    [
        lambda k: {"time": 1.7e9 + k / 10},
        lambda k: {"timestamp": [str(1_700_000_000 * 10**9 + i * 10**8) for i in k]},
        lambda k: {"t": 100.0 * k},
        lambda k: {"time_us": 1e5 * k},
        lambda k: {"time": [f"{45_000.4 + i / 864_000:.12f}" for i in k]},
        lambda k: {"stamp.sec": 1.0 * (k // 10), "stamp.nanosec": 1e8 * (k % 10)},
        lambda k: {"time": [f"01/02/2024 11:59:{50 + i / 10} PM" for i in k]},
        lambda k: {"time": [f"23:59:59.{i}" if i < 10 else f"00:00:0{i / 10 - 1:.1f}" for i in k]},
        lambda k: {"time": [f"2024-03-04T10:00:{i / 10:06.3f}+01:00" for i in k]},
        lambda k: {"step": 1.0 * k},
    ],
)
def test_clocks(tmp_path, clock):
    columns = clock(np.arange(30)) | {k: v for k, v in COLUMNS.items() if k != "t"}
    assert is_clean(load(tmp_path, csv_text(columns)))


def test_thousands_are_told_from_decimals(tmp_path):
    text = "t;x (mm);y (mm);yaw;v;w\n0;1.200,5;1.200;0;0,5;0\n0,1;1.250,5;1.201;0;0,5;0\n"
    assert np.allclose(load(tmp_path, text).states, [[1.2005, 1.2, 0], [1.2505, 1.201, 0]])
    with pytest.raises(InputError, match="line 2, column `x`: '1.200' could be a fraction or thou"):
        load(tmp_path, "t (ms);x;y;yaw\n0;1.200;1;0\n100;1.250;1;0\n")


@pytest.mark.parametrize(
    "content, cause",
    [
        (CLEAN.replace(ROWS[3].split(",")[1], "#DIV/0!"), "line 5, column `x`: '#DIV/0!' is not a"),
        (CLEAN.replace(".", ","), "no row of column names"),
        (HEADER + ROWS[0] + BODY.replace(".", ","), "line 3: has 13 cells under 7 names.*semicol"),
        (BODY, "no row of column names"),
        (HEADER, "no rows of numbers"),
        (bytes(range(256)), "is not text"),
        (re.sub(r"(?m)^\d\.\d+", "1.7E+18", CLEAN), "`t` never advances"),
        (re.sub(r"(?m)^\d\.\d+", "04.03.2024 10:00", CLEAN), "has no seconds"),
        (csv_text(COLUMNS | {"t": np.arange(30.0)}), r"unit of `t`.*--unit time=s\|ms"),
        ("czas" + CLEAN[1:], "`czas` rises like one.*--topic time=COLUMN"),
        (CLEAN.replace("Küche", "küche", 1), "line 2: no other row has the route"),
        (CLEAN.replace("yaw", "foo"), r"no columns for `base` \(x, y, yaw\).*It has x, y, foo"),
        (csv_text(COLUMNS | {"X": COLUMNS["y"]}), "x, X mean the same"),
        (CLEAN.replace(",w,", ",w (rpm),"), "unknown unit"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, content)


def test_a_time_column_can_be_named_and_a_text_file_is_recognised(tmp_path):
    text = ("czas" + CLEAN[1:]).replace(",", "\t").encode("utf-16")
    assert is_clean(load(tmp_path, text, "a.txt", topics={"time": "Czas"}))


def test_episodes_by_column_by_file_and_by_the_clock(tmp_path):
    drives = [circle(np.arange(steps) / 10, start) for steps, start in ((20, 0), (30, 1), (25, 2))]
    joined = {key: np.concatenate([drive[key] for drive in drives]) for key in COLUMNS}
    names = np.repeat(["b", "a", "10"], [20, 30, 25]).tolist()
    for number, drive in enumerate(drives):
        write_csv(tmp_path / f"files/run{number}.csv", drive)
    write_csv(tmp_path / "column.csv", joined | {"t": np.arange(75) / 10, "Episode": names})
    write_csv(tmp_path / "reset.csv", joined)
    write_csv(
        tmp_path / "gap.csv", joined | {"t": joined["t"] + np.repeat([0, 9, 19], [20, 30, 25])}
    )
    for name in "files", "column.csv", "reset.csv", "gap.csv":
        demos = load_demonstrations(tmp_path / name)
        assert demos.lengths.tolist() == [20, 30, 25]
        assert np.allclose(demos.states[:, 0], joined["x"])


def test_a_csv_beside_other_data_is_read_only_if_named(tmp_path):
    save_npz(load(tmp_path, CLEAN), tmp_path / "b.npz")
    write_csv(tmp_path / "a.csv", circle(np.arange(20) / 10))
    demos = load_demonstrations(tmp_path, "wheeled")
    assert is_clean(demos) and "passed over" in demos.notes[0] and "a.csv" in demos.notes[0]
    assert len(load_demonstrations([tmp_path, tmp_path / "a.csv"], "wheeled")) == 2


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(InputError, match="bytes is past the limit"):
        load_demonstrations(tmp_path / "big.csv", "wheeled")
    with pytest.raises(InputError, match="columns is past the limit"):
        load(tmp_path, "a," * 5000 + "\n" + "1," * 5000)
    with pytest.raises(InputError, match="values at the task's rate is past the limit"):
        load(tmp_path, "t (s),x,y,yaw\n0,0,0,0\n1e8,1,0,0\n")
    monkeypatch.setattr(csv_cells, "MAX_VALUES", 100)
    with pytest.raises(InputError, match="values is past the limit"):
        load(tmp_path, CLEAN)
