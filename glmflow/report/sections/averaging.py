"""Coefficients averaged over the candidates of each set, and the sums of weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.effects.averaged import averaged_effects
from glmflow.report.figures.subsets import averaged_coefficients
from glmflow.report.figures.svg import Figure
from glmflow.report.records import AveragedRow, AveragingCounts
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase
from glmflow.terms.design import INTERCEPT

MOST_ROWS = 200
MOST_DRAWN = 40


@dataclass(frozen=True)
class ImportanceRow(Record, frame="importance"):
    set: int
    part: str
    term: str
    sum_of_weights: float
    n_models: int


@dataclass(frozen=True)
class VariableWeight(Record, frame="variables"):
    set: int
    variable: str
    sum_of_weights: float
    n_models: int


@dataclass(frozen=True)
class AveragingCaution(Record, frame="averaging_cautions"):
    """`term` is "collinear" with `other`, with correlation `value`, or "uncentred" in that interaction."""

    set: int
    kind: str
    term: str
    other: str
    value: float


@dataclass(frozen=True)
class SetAverage:
    """A set in which several candidates were averaged."""

    source: Source
    group: SetRanking
    counts: AveragingCounts

    @property
    def has_coefficients(self) -> bool:
        return self.counts.alike > 1

    @property
    def is_wanted(self) -> bool:
        """A few named models are usually read one by one, so their averages start folded."""
        return bool(self.counts.dredged) or "average" in self.source.spec.model_fields_set

    @property
    def holds_all(self) -> bool:
        return self.counts.alike == len(self.group.ranked)

    @cached_property
    def full(self) -> list[AveragedRow]:
        return [row for row in self._estimates if row.kind == "full"]

    @cached_property
    def conditional(self) -> list[AveragedRow]:
        return [row for row in self._estimates if row.kind == "conditional"]

    @cached_property
    def importance(self) -> list[ImportanceRow]:
        return ImportanceRow.from_frame(self._own_rows(ImportanceRow))

    @cached_property
    def variables(self) -> list[VariableWeight]:
        """Empty unless some column enters in several terms, so that their sums understate its own."""
        rows = VariableWeight.from_frame(self._own_rows(VariableWeight))
        sums = [
            {(row.n_models, round(row.sum_of_weights, 9)) for row in own} for own in (rows, self.importance)
        ]
        return [] if sums[0] <= sums[1] else rows

    @cached_property
    def cautions(self) -> list[AveragingCaution]:
        return [row for row in self.source.read(AveragingCaution) if row.set == self.group.number]

    @cached_property
    def _estimates(self) -> list[AveragedRow]:
        return AveragedRow.from_frame(self._own_rows(AveragedRow))

    def _own_rows(self, record: type[Record]) -> pd.DataFrame:
        table = self.source.summary.tables[record.frame]
        return table[table["set"] == self.group.number]


@dataclass(frozen=True)
class ShownAverage:
    number: int
    response: object
    is_open: bool
    counts: AveragingCounts
    holds_all: bool
    collinear: list[AveragingCaution]
    uncentred: list[str]
    has_optional_interaction: bool
    has_effects: bool  # from averaged predictions, which keep one meaning
    figure: Figure | None
    tables: list[Grid]


@dataclass(frozen=True)
class AveragingContent:
    sets: list[ShownAverage]
    several: bool
    is_dredge: bool


def prepare(source: Source) -> AveragingContent | None:
    sets = [_shown(source, average) for average in _averages(source)]
    return AveragingContent(sets, len(source.sets) > 1, bool(source.spec.dredge)) if sets else None


def warnings(source: Source) -> Iterator[Phrase]:
    if any(average.is_wanted and average.cautions for average in _averages(source)):
        yield source.wording("averaging").warning()


def methods(source: Source) -> Iterator[Phrase]:
    """Only of the averages that the paper's tables or the predictions hold."""
    averages = _averages(source)
    wanted = [average for average in averages if average.is_wanted]
    counts = [average.counts for average in wanted if average.has_coefficients]
    of_predictions = "predictions" in source.summary.tables
    if not (wanted or (averages and (of_predictions or source.spec.means))):
        return
    scorings = [average.group.scoring for average in averages]
    scoring = next((one for one in scorings if one.by_likelihood), scorings[0])
    yield source.wording("averaging").methods(
        rule=source.spec.average,
        scoring=scoring,
        of_all=all(average.counts.averaged == len(average.group.ranked) for average in averages),
        of_coefficients=bool(counts),
        leaves_out_unlike=any(own.alike < own.averaged for own in counts),
        of_predictions=of_predictions,
        kept=next((average.group.kept for average in averages if average.group.kept), None),
    )
    if any(row.note == "replaced" for average in wanted for row in average.full):
        yield source.wording("averaging").replaced_method()


def tables_for_paper(source: Source) -> dict[str, list[Grid]]:
    """The averages that the spec asks for, each with its sums of weights."""
    wanted = [average for average in _averages(source) if average.is_wanted]
    return {"averaged": [table for one in wanted for table in _tables(source, one, for_paper=True)]}


def _averages(source: Source) -> list[SetAverage]:
    found = ((group, source.averaging_counts(group)) for group in source.sets)
    return [SetAverage(source, group, counts) for group, counts in found if counts and counts.averaged > 1]


def _shown(source: Source, average: SetAverage) -> ShownAverage:
    return ShownAverage(
        number=average.group.number,
        response=source.label(average.group.response),
        is_open=average.is_wanted,
        counts=average.counts,
        holds_all=average.holds_all,
        collinear=[row for row in average.cautions if row.kind == "collinear"],
        uncentred=list(dict.fromkeys(row.term for row in average.cautions if row.kind == "uncentred")),
        has_optional_interaction=_has_optional_interaction(source, average.importance),
        has_effects=averaged_effects(source, average.group) is not None,
        figure=_figure(source, average) if average.is_wanted and average.has_coefficients else None,
        tables=list(_tables(source, average, for_paper=False)),
    )


def _has_optional_interaction(source: Source, importance: list[ImportanceRow]) -> bool:
    """Whether some of the averaged models have one of an interaction's main effects without it."""
    models = {(row.part, row.term): row.n_models for row in importance}
    return any(
        models.get((row.part, main), 0) > row.n_models
        for row in importance
        for main, _ in source.labels.factors(row.term)
    )


def _tables(source: Source, average: SetAverage, *, for_paper: bool) -> Iterator[Grid]:
    if average.full and average.has_coefficients:
        yield _coefficients(source, average, for_paper=for_paper)
    if average.variables:
        yield _variables(source, average)
    if average.importance:
        yield _importance(source, average, for_paper=for_paper)


def _term(source: Source, row: AveragedRow | ImportanceRow) -> object:
    label = source.label(row.term)
    return label if row.part == "mean" else source.wording("averaging").in_part(label, row.part)


def _coefficients(source: Source, average: SetAverage, *, for_paper: bool) -> Grid:
    words = source.wording("averaging")
    terms = [_term(source, row) for row in average.full[:MOST_ROWS]]
    columns = [Column(words.header("term"), terms, "name")]
    for kind, rows in (("full", average.full), ("conditional", average.conditional)):
        columns += [
            Column(words.header(kind), [numbers.estimate_of(row) for row in rows[:MOST_ROWS]]),
            Column(source.limits_name, [numbers.limits_of(row) for row in rows[:MOST_ROWS]]),
        ]
    if for_paper:
        note = words.paper_note(average.counts, source.label(average.group.response))
    else:
        note = words.coefficients_note(has_infinite=any(row.note == "infinite" for row in average.full))
    replaced = [_term(source, row) for row in average.full[:MOST_ROWS] if row.note == "replaced"]
    cut_short = source.wording("tables").first_of(MOST_ROWS, len(average.full), "averaged.csv")
    return Grid.of(
        words.header("coefficients"),
        columns,
        [note, words.units_note(source.spec), words.replaced_note(replaced), cut_short],
    )


def _importance(source: Source, average: SetAverage, *, for_paper: bool) -> Grid:
    words = source.wording("averaging")
    rows = average.importance[:MOST_ROWS]
    columns = [
        Column(words.header("term"), [_term(source, row) for row in rows], "name"),
        *_sums(source, rows),
    ]
    notes = [
        None if for_paper else words.importance_note(),
        source.wording("tables").first_of(MOST_ROWS, len(average.importance), "importance.csv"),
        words.sampled_note() if average.counts.sampled else None,
        words.rescaled_note() if average.counts.averaged < len(average.group.ranked) else None,
    ]
    return Grid.of(words.header("importance"), columns, notes)


def _variables(source: Source, average: SetAverage) -> Grid:
    words = source.wording("averaging")
    rows = average.variables[:MOST_ROWS]
    names = Column(words.header("variable"), [source.label(row.variable) for row in rows], "name")
    cut_short = source.wording("tables").first_of(MOST_ROWS, len(average.variables), "variables.csv")
    return Grid.of(
        words.header("variables"), [names, *_sums(source, rows)], [words.variables_note(), cut_short]
    )


def _sums(source: Source, rows: Sequence[ImportanceRow | VariableWeight]) -> list[Column]:
    words = source.wording("averaging")
    sums = [row.sum_of_weights for row in rows]
    return [
        Column(words.header("sum_of_weights"), list(map(numbers.proportion, sums)), "number weight", sums),
        Column(words.header("n_models"), [numbers.count(row.n_models) for row in rows]),
    ]


def _figure(source: Source, average: SetAverage) -> Figure | None:
    drawn = [j for j, row in enumerate(average.full) if row.term != INTERCEPT and row.estimate is not None]
    if not 0 < len(drawn) <= MOST_DRAWN:
        return None
    words = source.wording("averaging")
    full = [average.full[j] for j in drawn]
    conditional = [average.conditional[j] for j in drawn]
    chart = averaged_coefficients([_term(source, row) for row in full], full, conditional, words)
    name = f"averaged-{average.group.number}" if len(source.sets) > 1 else "averaged"
    return source.figure(name, chart, words.caption(source.limits_name, source.spec))
