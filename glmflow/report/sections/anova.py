"""The ANOVA table of each model in detail."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.source import Source
from glmflow.report.support import larger_than_chosen
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase

MOST_MODELS = 10


@dataclass(frozen=True)
class AnovaRow(Record, frame="anova"):
    model: str
    part: str
    term: str
    df: float | None
    df_denominator: float | None
    statistic: float | None
    p_value: float | None
    test: str
    note: str | None = None
    p_contour: float | None = None
    p_adjusted: float | None = None

    @property
    def is_f(self) -> bool:
        return self.df_denominator is not None and math.isfinite(self.df_denominator)


@dataclass(frozen=True)
class AnovaFacts:
    """`at_zero` are the numbers at whose zero a type III table tests some other term."""

    info: ModelInfo
    type: int
    response: object
    rows: list[AnovaRow]
    at_zero: list[object]
    is_centred: bool  # whether that zero is their mean
    larger: str | None  # the model to quote, if the ranking chose this one


@dataclass(frozen=True)
class ShownAnova:
    info: ModelInfo
    table: Grid


@dataclass(frozen=True)
class AnovaContent:
    type: int
    models: list[ShownAnova]


def prepare(source: Source) -> AnovaContent | None:
    models = [ShownAnova(facts.info, _table(source, facts)) for facts in _facts(source)]
    return AnovaContent(source.spec.anova or 0, models) if models else None


def methods(source: Source) -> Iterator[Phrase]:
    if models := _facts(source):
        yield source.wording("anova").methods(models, [row for model in models for row in model.rows])


def tables_for_paper(source: Source) -> dict[str, list[Grid]]:
    return {"anova": [_table(source, facts).of_model(facts.info.model) for facts in _facts(source)]}


def _facts(source: Source) -> list[AnovaFacts]:
    """A set's largest model comes first, since the data had no part in choosing it."""
    largest = {group.largest for group in source.sets}
    names = sorted(source.detailed, key=lambda name: (source.info[name].set, name not in largest))
    return [
        AnovaFacts(
            info=source.info[name],
            type=source.spec.anova or 0,
            response=source.label(source.info[name].left),
            rows=rows,
            at_zero=_at_zero(source, source.info[name]) if source.spec.anova == 3 else [],
            is_centred=source.spec.standardise is not None,
            larger=larger_than_chosen(source, name),
        )
        for name in names[:MOST_MODELS]
        if (rows := source.read(AnovaRow, [name]))
    ]


def _at_zero(source: Source, info: ModelInfo) -> list[object]:
    interacting = (term for part in info.parts.values() for term in part.terms if len(term.variables) > 1)
    variables = dict.fromkeys(variable for term in interacting for variable in term.variables)
    return [source.label(name) for name in variables if not source.labels.has_levels(name)]


def _table(source: Source, facts: AnovaFacts) -> Grid:
    """A column with nothing in it is left out."""
    words, headers = source.wording("anova"), source.wording("coefficients")
    rows = facts.rows
    second_df = numbers.degrees(row.df_denominator if row.is_f else None for row in rows)
    df = map(source.wording("tests").df, numbers.degrees(row.df for row in rows), second_df)
    tests = [words.test(row) for row in rows]
    kinds = {str(test): test for test, row in zip(tests, rows, strict=True) if row.statistic is not None}
    columns = [
        Column(headers.header("term"), [source.label(row.term) for row in rows], "name"),
        Column(headers.header("df"), list(df)),
        Column(words.statistic_header(list(kinds.values())), [numbers.fixed(row.statistic) for row in rows]),
    ]
    if {row.part for row in rows} != {"mean"}:
        columns.insert(0, Column(headers.header("part"), [row.part for row in rows], "text"))
    shares = {name: [getattr(row, name) for row in rows] for name in ("p_value", "p_adjusted", "p_contour")}
    columns += [
        Column(words.header(name), [numbers.proportion(one) for one in own])
        for name, own in shares.items()
        if any(one is not None for one in own)
    ]
    if len(kinds) > 1:
        columns.append(Column(words.header("test"), tests, "text"))
    return Grid.of(words.title(facts), columns, [words.notes(facts)])
