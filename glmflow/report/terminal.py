"""The top of the ranking, for the terminal."""

import sys
from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.findings import headline, rows_used, troubles
from glmflow.report.sections.checks import check_name
from glmflow.report.sets import RankedSet, ranked_sets, records, status_words
from glmflow.report.tables import Column
from glmflow.report.text import listed
from glmflow.results.summary import Summary

TOP_ROWS = 10
PLAIN_SIGNS = str.maketrans({numbers.MINUS: "-", numbers.DASH: "-", "∞": "Inf"})


def print_ranking(summary: Summary) -> None:
    if "cases" in summary.details:
        _print_winners(summary)
        return
    sets = ranked_sets(summary)
    for group in sets:
        if len(sets) > 1:
            print(_printable(f"Set {group.number}: {group.response}. {group.reason or ''}".rstrip()))
        _print_table(_columns(group))
        if len(group.candidates) > TOP_ROWS:
            print(f"... and {numbers.count(len(group.candidates) - TOP_ROWS)} more in ranking.csv")
        print(_printable(headline(group)), end="\n\n")
    for sentence in (*_failed_checks(summary, sets), *troubles(summary), rows_used(summary)):
        print(_printable(sentence))


def _failed_checks(summary: Summary, sets: list[RankedSet]) -> Iterator[str]:
    """A best model that does not fit must not look sound to one who never opens the report."""
    if (checks := summary.tables.get("checks")) is None:
        return
    failed = records(checks[checks["verdict"] == "fail"])
    for best in (group.best for group in sets):
        if names := list(dict.fromkeys(check_name(row) for row in failed if row["model"] == best)):
            yield f"{best} fails the check{'s' * (len(names) > 1)} of {listed(names)}: see the report."


def _print_winners(summary: Summary) -> None:
    from glmflow.report.overview import winners
    from glmflow.report.overview.cases import Cases

    cases = Cases(summary)
    names = [", ".join(row.values()) for row in records(cases.labels)]
    flags = winners.flags_of(cases)
    columns = [
        Column(
            str(c.header).lower(),
            [_cell(cell, c.style) for cell in c.cells[: 2 * TOP_ROWS]],
            c.style,
        )
        for c in winners.winners_table(cases, names, flags).columns
    ]
    _print_table(columns)
    print("... and more in ranking.csv\n" if len(cases) > 2 * TOP_ROWS else "")
    for sentence in (*winners.opening(cases, names), *winners.troubles(cases, names, flags)):
        print(_printable(sentence))


def _cell(content: object, style: str) -> str:
    """Signs become plain, but not within a name such as `2019–2020`."""
    is_ours = style == "number" or content == numbers.DASH
    return _printable(str(content).translate(PLAIN_SIGNS) if is_ours else content)


def _columns(group: RankedSet) -> list[Column]:
    rows = records(group.candidates.head(TOP_ROWS))
    figures = {
        "df": numbers.degrees(row["df"] for row in rows),
        group.criterion: [numbers.fixed(row.get(group.criterion)) for row in rows],
        "delta": [numbers.fixed(row["delta"]) for row in rows],
        "weight": [numbers.proportion(row["weight"]) for row in rows],
    }
    notes = [
        status_words(row["status"])
        if row["status"] != "ok"
        else row["extends"] and f"extends {row['extends']}"
        for row in rows
    ]
    columns = [
        Column("rank", [numbers.count(row["rank"]).translate(PLAIN_SIGNS) for row in rows]),
        Column("model", [_printable(row["model"]) for row in rows], "text"),
        *(Column(name, [cell.translate(PLAIN_SIGNS) for cell in cells]) for name, cells in figures.items()),
    ]
    return (
        [*columns, Column("note", [_printable(note or "") for note in notes], "text")]
        if any(notes)
        else columns
    )


def _print_table(columns: list[Column]) -> None:
    (_print_styled if sys.stdout.isatty() else _print_plain)(columns)


def _print_plain(columns: list[Column]) -> None:
    padded = []
    for column in columns:
        cells = [str(cell) for cell in (column.header, *column.cells)]
        pad = str.rjust if column.style == "number" else str.ljust
        padded.append([pad(cell, max(map(len, cells))) for cell in cells])
    for row in zip(*padded, strict=True):
        print("  ".join(row).rstrip())


def _print_styled(columns: list[Column]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        number = column.style == "number"
        table.add_column(
            str(column.header), justify="right" if number else "left", no_wrap=number, overflow="fold"
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(str, row), style="bold" if row[0] == "1" else None)
    Console(markup=False, emoji=False, highlight=False).print(table)


def _printable(text: object) -> str:
    """Spell out control characters, which a terminal would obey, and those that it cannot show."""
    shown = "".join(c if c.isprintable() or c == "\N{NO-BREAK SPACE}" else ascii(c)[1:-1] for c in str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)
