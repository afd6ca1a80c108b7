"""Turns the cells of a CSV column into numbers, or into times."""

import re
from unicodedata import normalize

import numpy as np

from .csv_cells import END

_BLANK = frozenset(["", "-", "na", "n/a", "#n/a", "null", "none", "nan"])
_FLAGS = {"true": "1", "false": "0"}
_SPELLING = str.maketrans({"−": "-"} | dict.fromkeys("'’ "))
_CLOCK = re.compile(r"(?<![\d:])(\d+):(\d\d)(:\d\d)?([.,]\d+)?\s*(?:([ap])\.?m)?", re.I)


def _is_decimal(mark: str) -> re.Pattern[str]:
    """Finds a number in which `mark` cannot be one between thousands."""
    mark, other = re.escape(mark), re.escape(".,".replace(mark, ""))
    by_start = rf"(?:0?|\d{{4,}}|[\d{other}]{{1,20}}{other}\d{{3}}){mark}\d+"
    by_end = rf"\d{{1,3}}{mark}(?:\d\d?|\d{{4,}}|\d{{3}}(?=e))"
    return re.compile(rf"(?i)(?:^|{END}) *[-+−]?(?:{by_start}|{by_end})(?:e[-+]?\d+)? *(?:{END}|$)")


_DECIMALS = {mark: _is_decimal(mark) for mark in ".,"}


class BadCell(ValueError):
    def __init__(self, row: int, cell: str, advice: str) -> None:
        super().__init__(f"{' '.join(cell.split())[:40]!r} {advice}")
        self.row = row


def decimal_marks(text: str) -> set[str]:
    """The marks that are beyond doubt decimal ones in some cell of a column."""
    return {mark for mark, pattern in _DECIMALS.items() if mark in text and pattern.search(text)}


def numbers(text: str, marks: set[str]) -> np.ndarray:
    """NaN for a blank cell. `marks` are the decimal ones that it is known to have."""
    cells, thousands = text.split(END), min({".", ","} - marks) if len(marks) == 1 else ""
    if not thousands:
        _refuse_doubtful(cells)
    if not thousands or thousands not in text:
        try:
            return np.array(text.replace(",", ".").split(END), float)
        except ValueError:
            pass  # Some are blank, or spelled another way.
    return np.array([_number(row, cell, thousands) for row, cell in enumerate(cells)])


def _refuse_doubtful(cells: list[str]) -> None:
    for row, cell in enumerate(cells):
        if re.fullmatch(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*", cell):
            advice = "could be a fraction or thousands; save it as 1.2340 or as 1234"
            raise BadCell(row, cell, advice)


def _number(row: int, cell: str, thousands: str) -> float:
    text = normalize("NFKC", cell).translate(_SPELLING).strip().lower()
    if text in _BLANK:
        return np.nan
    if thousands and re.fullmatch(rf"[-+]?\d{{1,3}}(\{thousands}\d{{3}})+([.,]\d*)?", text):
        text = text.replace(thousands, "")
    try:
        return float(_FLAGS.get(text, text).replace(",", "."))
    except ValueError:
        raise BadCell(row, cell, "is not a number; correct it, or leave the cell empty") from None


def is_clock(text: str) -> bool:
    return bool(_CLOCK.search(text, 0, 1000))


def clock_seconds(text: str) -> np.ndarray:
    """From times of day, or from minutes and seconds, going on past midnight or the hour.

    Only the steps between rows matter, so a date is not read, and may be in any order.
    """
    seconds, period = [], 86_400
    for row, cell in enumerate(text.split(END)):
        if not (found := _CLOCK.search(cell)):
            if cell.strip():
                raise BadCell(row, cell, "is not a time; correct it, or remove the row")
            seconds.append(np.nan)
            continue
        first, second, third, fraction, half = found.groups("")
        if not (third or fraction):
            raise BadCell(row, cell, "has no seconds; save the time with all of its digits")
        hours = int(first[:9]) % 12 + 12 * (half.lower() == "p") if half else int(first[:9])
        whole = (
            (60 * hours + int(second)) * 60 + int(third[1:]) if third else 60 * hours + int(second)
        )
        seconds.append(whole + float(f"0.{fraction[1:]}"))
        period = period if third else 3600
    times = np.array(seconds)
    times[np.isfinite(times)] = np.unwrap(times[np.isfinite(times)], period=period)
    return times
