"""Results as Markdown and as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...files import replacing
from .measures import MEASURES
from .seed_statistics import Result
from .study_file import Study

LEGEND = (
    "Each figure is the mean ± the standard deviation over training seeds. p is from Welch's "
    "two-sided test, with no correction for the number of tests."
)


def markdown(study: Study, results: list[Result], notes: Sequence[str]) -> str:
    parts = [f"# {study.title}", LEGEND]
    if len(study.rows) == 1:
        parts.append(_by_measure(results))
    else:
        titles = {name: case.table or name for name, case in study.cases.items()}
        for title in dict.fromkeys(titles.values()):
            if own := [result for result in results if titles[result.case] == title]:
                parts += [f"## {title}", _by_row(list(study.rows), own)]
    return "\n\n".join([*parts, *study.notes, *notes]) + "\n"


def save_csv(path: Path, records: list[dict[str, object]]) -> None:
    columns = dict.fromkeys(key for record in records for key in record)
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in r.items()} for r in records)


def save_tables(
    folder: Path, text: str, results: list[dict[str, object]], runs: list[dict[str, object]]
) -> None:
    """The three files that every study writes."""
    with replacing(folder / "table.md") as partial:
        partial.write_text(text, encoding="utf-8")
    save_csv(folder / "table.csv", results)
    save_csv(folder / "runs.csv", runs)


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, tuple):
        return " ".join(f"{number:g}" for number in value)
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value


def _by_measure(results: list[Result]) -> str:
    lines = [
        (r.case, MEASURES[r.measure].label, _mean(r), _number(r, r.worst), _number(r, r.published))
        + (_sample([r]), _scale([r]))
        for r in results
    ]
    heads = "case", "measure", "mean", "worst seed", "published", "seeds × starts", "training"
    return markdown_table(heads, lines)


def _by_row(rows: list[str], results: list[Result]) -> str:
    columns = list(dict.fromkeys((result.case, result.measure) for result in results))
    several = len({case for case, _ in columns}) > 1
    heads = [f"{case}: " * several + MEASURES[measure].label for case, measure in columns]
    tested = {result.against for result in results if result.p is not None}
    lines = []
    for row in rows:
        if own := {(r.case, r.measure): r for r in results if r.row == row}:
            cells = [_cell(own[column]) if column in own else "" for column in columns]
            lines.append([row, *cells, _sample(own.values()), _scale(own.values())])
            if len(tested) > 1:
                lines[-1].append(_distinct(r.against for r in own.values() if r.against != row))
    table = markdown_table(
        ["", *heads, "seeds × starts", "training"] + ["p against"] * (len(tested) > 1), lines
    )
    return f"{table}\n\np is against “{min(tested)}”." if len(tested) == 1 else table


def _cell(result: Result) -> str:
    remarks = [] if result.published is None else [f"published {result.published:,.10g}"]
    if result.p is not None:
        remarks.append("p < 0.001" if result.p < 0.001 else f"p = {result.p:.2g}")
    return _mean(result) + (f" ({'; '.join(remarks)})" if remarks else "")


def _mean(result: Result) -> str:
    spread = "" if result.deviation is None else f" ± {_number(result, result.deviation)}"
    return _number(result, result.mean) + spread


def _number(result: Result, value: float | None) -> str:
    perfect = 1 if result.measure == "episode_score" else 100
    return rounded(value, MEASURES[result.measure].digits, perfect)


def rounded(value: float | None, digits: int, perfect: float | None) -> str:
    if value is None:
        return ""
    while value != perfect and round(value, digits) == perfect and digits < 6:
        digits += 1  # a failure is never rounded away
    return f"{value:,.{digits}f}"


def _sample(results: Iterable[Result]) -> str:
    fullest = sorted(results, key=lambda result: len(result.values))
    return _distinct({r.case: f"{len(r.values)} × {r.episodes:,}" for r in fullest}.values())


def _scale(results: Iterable[Result]) -> str:
    return _distinct(
        f"{r.steps:,} {r.optimiser} steps of {r.batch:,}; "
        f"{r.network}, {r.weights / 1000:,.0f}K weights"
        for r in results
    )


def _distinct(texts: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(texts))


def markdown_table(heads: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    cells = [
        [" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in (heads, *lines)
    ]
    cells.insert(1, ["---"] * len(heads))
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
