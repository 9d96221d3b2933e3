"""Each smooth's flexibility, test and shape, for the models in detail."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.model.record import Record
from glmflow.report.figures.smooths import SmoothPanel, curves_figure, maps_figure
from glmflow.report.figures.svg import Figure
from glmflow.report.records import NestedTestRow
from glmflow.report.source import Source
from glmflow.report.text import Phrase, TermCode


@dataclass(frozen=True)
class SmoothRow(Record, frame="smooths"):
    term: str
    basis: str
    k: int
    edf: float | None
    max_edf: int
    p_value: float | None
    period: float | None


@dataclass(frozen=True)
class Cycle:
    term: TermCode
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
    dimensions: dict[str, list[int]]  # of each basis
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
    bases = sorted({row.basis for row in rows}, reverse=True)
    facts = SmoothMethods(
        dimensions={basis: sorted({row.k for row in rows if row.basis == basis}) for basis in bases},
        cycles=_cycles(rows),
        chosen_by=[choice.chosen for choice in source.read(SmoothnessChoice)],
        are_tested=any(row.p_value is not None for row in rows),
        counts_smoothness=source.spec.inference == "small_sample" and bool(source.read(NestedTestRow)),
    )
    yield source.wording("smooths").methods(facts)


def _cycles(rows: list[SmoothRow]) -> list[Cycle]:
    distinct = dict.fromkeys((row.term, row.period) for row in rows)
    return [Cycle(TermCode(term), period) for term, period in distinct if period]


def _model(source: Source, name: str, panels: list[SmoothPanel]) -> ModelSmooths:
    rows = source.read(SmoothRow, [name])
    return ModelSmooths(
        name=name,
        rows=rows,
        terms=[TermCode(row.term) for row in rows],
        straight=[TermCode(panel.term) for panel in panels if panel.is_straight],
        cycles=_cycles(rows),
        curves=curves_figure(source, name, [panel for panel in panels if not panel.y]),
        maps=maps_figure(source, name, [panel for panel in panels if panel.y]),
    )
