"""The tests of each detailed model's terms, and those between nested models, as a journal prints them."""

from collections.abc import Sequence

from glmflow.report import numbers
from glmflow.report.records import NestedTestRow
from glmflow.report.sections import tests
from glmflow.report.sections.effects import MOST_TERMS, TermTestRow
from glmflow.report.source import Source
from glmflow.report.support import larger_than_chosen
from glmflow.report.tables import Column, Grid

MOST_PAIRS = 30


def term_tables(source: Source) -> list[Grid]:
    """An ANOVA table takes their place."""
    found = () if source.spec.anova else source.detailed
    return [_terms(source, name, rows) for name in found if (rows := source.read(TermTestRow, [name]))]


def nested_tables(source: Source) -> list[Grid]:
    content = tests.prepare(source)
    if content is None:
        return []
    words, names = source.wording("paper"), source.wording("tests")
    pairs = content.pairs[:MOST_PAIRS]
    rows = [pair.row for pair in pairs]
    columns = [
        Column(words.header("smaller"), [names.model(pair.smaller) for pair in pairs], "name"),
        Column(words.header("larger"), [names.model(pair.larger) for pair in pairs], "name"),
        Column(words.header("test"), [names.test(row.test) for row in rows], "text"),
        *_outcome(source, rows),
        _shares(words.header("p_bootstrap"), [row.p_bootstrap for row in rows]),
    ]
    cut = source.wording("tables").first_of(len(rows), content.total, "tests.csv")
    return [Grid.of(words.tests_title(), columns, [words.tests_notes(rows), cut])]


def _terms(source: Source, name: str, everything: list[TermTestRow]) -> Grid:
    words, info = source.wording("paper"), source.info[name]
    rows = everything[:MOST_TERMS]
    parts = [row.part for row in rows]
    columns = [
        Column(words.header("part"), parts, "text") if set(parts) != {"mean"} else None,
        Column(words.header("term"), [source.labels.of(row.term) for row in rows], "name"),
        Column(words.header("test"), list(map(source.wording("effects").test, rows)), "text"),
        *_outcome(source, rows),
        _shares(words.header("p_adjusted"), [row.p_adjusted for row in rows]),
    ]
    interacts = any(len(term.variables) > 1 for part in info.parts.values() for term in part.terms)
    notes = [
        words.terms_notes(rows, source.label(info.left), interacts, larger_than_chosen(source, name)),
        source.wording("tables").first_of(len(rows), len(everything), "terms.csv"),
    ]
    return Grid.of(words.terms_title(name), columns, notes).of_model(name)


def _outcome(source: Source, rows: Sequence[TermTestRow | NestedTestRow]) -> list[Column]:
    header = source.wording("paper").header
    added = numbers.degrees(row.df for row in rows)
    residual = numbers.degrees(row.df_denominator for row in rows)
    return [
        Column(header("statistic"), [numbers.fixed(row.chisq if row.f is None else row.f) for row in rows]),
        Column(header("df"), list(map(source.wording("tests").df, added, residual))),
        Column(header("p_value"), [numbers.proportion(row.p_value) for row in rows]),
    ]


def _shares(header: object, values: list[float | None]) -> Column | None:
    is_filled = any(value is not None for value in values)
    return Column(header, list(map(numbers.proportion, values))) if is_filled else None
