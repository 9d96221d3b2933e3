"""The top of the ranking, and what was found, for the terminal."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from glmflow.checks.registry import check_title
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.findings import lead_of, rows_used, troubled_fits
from glmflow.report.records import RankingRow, RedundantTerm
from glmflow.report.sets import SetRanking, ranked_sets
from glmflow.report.tables import Column
from glmflow.report.templating import Templates, shipped_templates, templates_for
from glmflow.report.text import Phrase
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

TOP_ROWS = 10
PLAIN_SIGNS = str.maketrans({numbers.MINUS: "-", numbers.DASH: "-", "∞": "Inf"})


@dataclass(frozen=True)
class CheckVerdict(Record, frame="checks"):
    model: str
    check: str
    verdict: str


def print_ranking(summary: Summary, spec: Spec | None = None, finding: Sequence[str] = ()) -> None:
    """With `spec`, in the words of the user's templates. `finding` is that of the first set."""
    templates = shipped_templates() if spec is None else templates_for(spec)
    if "cases" in summary.details:
        _print_winners(summary, templates)
        return
    sets = ranked_sets(summary)
    for group in sets:
        if len(sets) > 1:
            print(_printable(templates.wording("terminal").set_heading(group)))
        _print_table(_columns(group, templates))
        if len(group.candidates) > TOP_ROWS:
            print(_printable(templates.wording("terminal").more(len(group.candidates) - TOP_ROWS)))
        print(_printable(templates.wording("answer").verdict(lead_of(group))), end="\n\n")
        if finding and group is sets[0]:
            print(*(f"- {_printable(sentence)}" for sentence in finding), sep="\n", end="\n\n")
    sentences = [
        *_redundant_terms(summary, templates),
        *_failed_checks(summary, sets, templates),
        *(templates.wording("troubles").trouble(group) for group in troubled_fits(summary)),
        templates.wording("rows").used(rows_used(summary)),
    ]
    for sentence in sentences:
        print(_printable(sentence))


def _redundant_terms(summary: Summary, templates: Templates) -> Iterator[Phrase]:
    frame = summary.details.get(RedundantTerm.frame)
    if frame is not None and len(frame):
        yield templates.wording("subsets").redundant(RedundantTerm.from_frame(frame))


def _failed_checks(summary: Summary, sets: list[SetRanking], templates: Templates) -> Iterator[Phrase]:
    """A best model that does not fit must not look sound to one who never opens the report."""
    if (checks := summary.tables.get("checks")) is None:
        return
    failed = CheckVerdict.from_frame(checks[checks["verdict"] == "fail"])
    for best in (group.best for group in sets):
        if names := dict.fromkeys(check_title(row.check) for row in failed if row.model == best):
            yield templates.wording("troubles").failed_checks(best, list(names))


def _print_winners(summary: Summary, templates: Templates) -> None:
    from glmflow.report.overview.answer import opening, troubles
    from glmflow.report.overview.cases import Cases
    from glmflow.report.overview.tables import winners_table
    from glmflow.report.overview.winners import CaseName, case_winners

    cases = Cases(summary)
    names = [CaseName(number, ", ".join(keys)) for number, keys in enumerate(cases.labels.to_numpy())]
    winners = case_winners(cases, names)
    columns = []
    for column in winners_table(templates, cases, winners).columns:
        cells = [_cell(cell, column.style) for cell in column.cells[: 2 * TOP_ROWS]]
        columns.append(Column(str(column.header).lower(), cells, column.style))
    _print_table(columns)
    if len(cases) > 2 * TOP_ROWS:
        print(_printable(templates.wording("terminal").more()))
    print()
    for sentence in (*opening(templates, cases, winners), *troubles(templates, cases, winners)):
        print(_printable(sentence))


def _cell(content: object, style: str) -> str:
    """Signs become plain, but not within a name such as `2019–2020`."""
    is_ours = style == "number" or content == numbers.DASH
    return _printable(str(content).translate(PLAIN_SIGNS) if is_ours else content)


def _columns(group: SetRanking, templates: Templates) -> list[Column]:
    """Headed as in ranking.csv."""
    rows = RankingRow.from_frame(group.candidates.head(TOP_ROWS))
    notes = [templates.wording("terminal").note(row) for row in rows]
    columns = [
        Column("rank", [numbers.count(row.rank) for row in rows]),
        Column("model", [row.model for row in rows], "text"),
        Column("df", numbers.degrees(row.df for row in rows)),
        Column(group.criterion, [numbers.fixed(row.others.get(group.criterion)) for row in rows]),
        Column("delta", [numbers.fixed(row.delta) for row in rows]),
        Column("weight", [numbers.proportion(row.weight) for row in rows]),
    ]
    if group.search == "stepwise":
        del columns[-1]  # a path has no weights
    if any(notes):
        columns.append(Column("note", notes, "text"))
    return [replace(own, cells=[_cell(cell, own.style) for cell in own.cells]) for own in columns]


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
