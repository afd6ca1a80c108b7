"""The header and the cells of a CSV file, as spreadsheets and loggers save it."""

import csv
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .notes import Notes
from .parse_errors import DamagedFile, parsing
from .size_limits import MAX_COLUMN_NAME, MAX_COLUMNS, MAX_CSV_BYTES, MAX_VALUES, check_size

END = "\0"  # of a cell, in a column's text
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # by preference; the first needs its byte-order mark
_DELIMITERS = "\t;|, "  # The comma comes late, since it may be a decimal one.
_COMMENT = re.compile(r"\s*(#|%|//)\s*")
_NUMBER = re.compile(r"\s*'?[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.I)
_UNIT = re.compile(r"[(\[]?(-?|[cmnuµ]?[ms]|sec|rad|deg|°)(/s)?[)\]]?")
_PREAMBLE = 200  # rows that may come before the data
_BLOCK = 4096  # rows that are held as separate strings

Row = tuple[int, list[str]]  # its line's number, and its cells


class Cells(NamedTuple):
    names: list[str]
    texts: list[
        str
    ]  # for each column, its cells joined by END, which is compact and quick to search
    lines: "array[int]"  # the number of each row's line
    delimiter: str


def read_cells(path: Path, notes: Notes) -> Cells:
    """Titles, comments, blank rows and repeats of the header are passed over."""
    text = _decode(path)
    with parsing(path, "CSV file"):
        delimiter, header, names, line = _find_header(path, text)
        check_size(path, len(names), MAX_COLUMNS, "columns")
        rows = (
            row for row in _rows(text, delimiter) if row[0] >= line and _is_data(row[1], header)
        )
        blocks: list[list[str]] = [[] for _ in names]
        lines = array("q")
        whole = _whole_rows(path, rows, len(names), _last_line(text), notes)
        while block := list(islice(whole, _BLOCK)):
            numbers, cells = zip(*block, strict=True)
            lines.extend(numbers)
            check_size(path, len(lines) * len(names), MAX_VALUES, "values")
            for parts, column in zip(blocks, zip(*cells, strict=False), strict=False):
                parts.append(END.join(column))
    if len(lines) < 2:
        raise DamagedFile(f"{path}: has fewer than two rows of numbers; record more")
    return Cells(names, [END.join(parts) for parts in blocks], lines, delimiter)


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    check_size(path, path.stat().st_size, MAX_CSV_BYTES, "bytes")
    # Numbers are no language, so how much an encoding's text looks like one must not count.
    readings = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=10, enable_fallback=False
    )
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None or END in (text := str(best).rstrip(END + "\x1a")):
        raise DamagedFile(f"{path}: is not text; save it as CSV in UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{BYTE ORDER MARK}", "")


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _find_header(path: Path, text: str) -> tuple[str, list[str], list[str], int]:
    """The delimiter, the header's cells, the columns' names, and the first line of data."""
    lack = f"no rows of numbers in its first {_PREAMBLE} lines; is it the right file?"
    for delimiter in _DELIMITERS:
        above: list[list[str]] = []
        for line, cells in islice(_rows(text, delimiter), _PREAMBLE):
            filled = [cell for cell in cells if cell.strip()]
            numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
            if numbers < max(2, len(filled) / 3) or _COMMENT.match(cells[0]):
                above += [cells] * (len(filled) >= 2 and not numbers)
            elif found := _header(above, len(_trimmed(cells))):
                return delimiter, *found, line
            else:
                lack = "no row of column names above its numbers; add one"
    raise DamagedFile(f"{path}: has {lack}")


def _header(above: list[list[str]], width: int) -> tuple[list[str], list[str]] | None:
    """The nearest row that is wide enough, and its names with the units of a row below it.

    A comment will do, as `numpy.savetxt` and `rostopic echo -p` write one, if nothing else does.
    """
    rows = [cells for cells in above if len(_trimmed(cells)) >= width or _are_units(cells)]
    rows = [cells for cells in rows if not _COMMENT.match(cells[0])] or rows
    units = rows.pop() if rows and _are_units(rows[-1]) else []
    if not rows:
        return None
    header = rows[-1]
    first, *others = (cell[:MAX_COLUMN_NAME] for cell in _trimmed(header))
    marker = _COMMENT.match(first)
    names = [first[marker.end() :] if marker else first, *others]
    if header[0].strip() == "#" and len(names) > width:  # `# t x y`, split at its spaces
        names.pop(0)
    return header, [
        f"{name.strip()} ({unit})" if (unit := cell.strip(" ()[]-")) else name.strip()
        for name, cell in zip(names, chain(units, [""] * len(names)), strict=False)
    ]


def _are_units(cells: list[str]) -> bool:
    return all(_UNIT.fullmatch(cell.strip()) for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)]


def _is_data(cells: list[str], header: list[str]) -> bool:
    """A lone remark is not, and nor is the header of a file that was appended."""
    if len(cells) < 2 or not (cells[0] and cells[1]):
        filled = [cell for cell in cells if cell.strip()]
        if not filled or (len(filled) == 1 and not _NUMBER.fullmatch(filled[0])):
            return False
    return cells != header and not _COMMENT.match(cells[0])


def _last_line(text: str) -> int:
    return text.count("\n", 0, len(text.rstrip())) + 1


def _whole_rows(
    path: Path, rows: Iterator[Row], width: int, last: int, notes: Notes
) -> Iterator[Row]:
    """Each with at least `width` cells. A logger that is killed leaves its last one short."""
    for line, cells in rows:
        if len(cells) > width and len(_trimmed(cells)) > width:
            raise InputError(
                f"{path}, line {line}: has {len(cells)} cells under {width} names; if its numbers "
                "have decimal commas, save it with semicolons between them"
            )
        if len(cells) < width and line == last:
            notes.say(f"{path}: its last line is cut short, and was left out")
        else:
            yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))
