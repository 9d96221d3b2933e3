"""Each smooth's flexibility, test and shape, for the models in detail."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.figures.smooths import SmoothPanel, curves_figure, maps_figure
from glmflow.report.figures.svg import Figure
from glmflow.report.records import NestedTestRow
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase, TermCode

TENSORS = ("te", "ti")


@dataclass(frozen=True)
class SmoothRow(Record, frame="smooths"):
    term: str
    basis: str
    k: int
    edf: float | None
    max_edf: int
    p_value: float | None


@dataclass(frozen=True)
class SmoothMargin(Record, frame="smooth_margins"):
    """One spline of the smooth `term`, whose `kind` is its `basis` in the table."""

    term: str
    kind: str
    variable: str
    basis: str
    k: int
    period: float | None


@dataclass(frozen=True)
class Cycle:
    term: TermCode
    variable: str  # empty unless the smooth has several
    period: float


@dataclass(frozen=True)
class SmoothnessChoice(Record, frame="smooth_method"):
    chosen: str


@dataclass(frozen=True)
class ModelSmooths:
    """`straight` are those of `terms` in which the data support no bend."""

    name: str
    rows: list[SmoothRow]
    terms: list[TermCode]
    straight: list[TermCode]
    cycles: list[Cycle]
    curves: Figure | None
    maps: Figure | None


@dataclass(frozen=True)
class SmoothsContent:
    models: list[ModelSmooths]


@dataclass(frozen=True)
class SmoothMethods:
    dimensions: dict[str, list[int]]  # of each basis of `s()`
    margins: dict[str, list[int]]  # the same, of tensor products
    kinds: set[str]
    cycles: list[Cycle]
    chosen_by: list[str]
    are_tested: bool
    counts_smoothness: bool  # in the df of tests between models


def prepare(source: Source) -> SmoothsContent | None:
    panels = source.read(SmoothPanel)
    models = [
        _model(source, name, [panel for panel in panels if panel.model == name])
        for name in dict.fromkeys(panel.model for panel in panels)
    ]
    return SmoothsContent(models) if models else None


def methods(source: Source) -> Iterator[Phrase]:
    rows = source.read(SmoothRow)
    if not rows:
        return
    margins = source.read(SmoothMargin)
    facts = SmoothMethods(
        dimensions=_dimensions([own for own in margins if own.kind not in TENSORS]),
        margins=_dimensions([own for own in margins if own.kind in TENSORS]),
        kinds={own.kind for own in margins},
        cycles=_cycles(margins),
        chosen_by=[choice.chosen for choice in source.read(SmoothnessChoice)],
        are_tested=any(row.p_value is not None for row in rows),
        counts_smoothness=source.spec.inference == "small_sample" and bool(source.read(NestedTestRow)),
    )
    yield source.wording("smooths").methods(facts)


def tables_for_paper(source: Source) -> dict[str, list[Grid]]:
    found = {name: source.read(SmoothRow, [name]) for name in source.detailed}
    return {"smooths": [_paper_table(source, name, rows) for name, rows in found.items() if rows]}


def _paper_table(source: Source, name: str, rows: list[SmoothRow]) -> Grid:
    words = source.wording("paper")
    columns = [
        Column(words.header("term"), [source.labels.variable(row.term) for row in rows], "name"),
        Column(words.header("edf"), [numbers.fixed(row.edf) for row in rows]),
        Column(words.header("p_value"), [numbers.proportion(row.p_value) for row in rows]),
    ]
    return Grid.of(words.smooths_title(name), columns, [words.smooths_notes()]).of_model(name)


def _dimensions(margins: list[SmoothMargin]) -> dict[str, list[int]]:
    bases = sorted({own.basis for own in margins}, reverse=True)
    return {basis: sorted({own.k for own in margins if own.basis == basis}) for basis in bases}


def _cycles(margins: list[SmoothMargin]) -> list[Cycle]:
    distinct = dict.fromkeys((own.term, own.variable, own.period) for own in margins)
    return [Cycle(TermCode(term), variable, period) for term, variable, period in distinct if period]


def _model(source: Source, name: str, panels: list[SmoothPanel]) -> ModelSmooths:
    rows = source.read(SmoothRow, [name])
    return ModelSmooths(
        name=name,
        rows=rows,
        terms=[TermCode(row.term) for row in rows],
        straight=[TermCode(panel.term) for panel in panels if panel.is_straight],
        cycles=_cycles(source.read(SmoothMargin, [name])),
        curves=curves_figure(source, name, [panel for panel in panels if not panel.y]),
        maps=maps_figure(source, name, [panel for panel in panels if panel.y]),
    )
