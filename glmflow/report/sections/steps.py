"""A stepwise search: the path in each cell, and how far it ends behind the best subset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from glmflow.model.record import Record
from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.colours import BLUE, DARK_GREY, GREY, ORANGE
from glmflow.report.figures.svg import Figure
from glmflow.report.numbers import MINUS
from glmflow.report.sections.subsets import searched_formulas
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.results.searches import StepPath

MOST_DRAWN = 60  # steps, from the end
ROW_HEIGHT = 20


@dataclass(frozen=True)
class StepRow(Record, frame="steps"):
    set: int
    step: int
    change: str | None
    model: str
    others: Mapping[str, float | None]  # the criterion, by its name


@dataclass(frozen=True)
class ShownPath:
    path: StepPath
    criterion: str
    gain: float | None  # from the start to the end
    figure: Figure | None


@dataclass(frozen=True)
class StepsContent:
    formulas: list[tuple[str, str]]
    direction: str
    paths: list[ShownPath]


def prepare(source: Source) -> StepsContent:
    assert source.spec.dredge
    rows = iter(source.read(StepRow))
    paths = [
        _shown(source, path, [next(rows) for _ in range(path.steps + 1)]) for path in source.read(StepPath)
    ]
    return StepsContent(searched_formulas(source), source.spec.dredge.direction, paths)


def opening(source: Source) -> Iterator[Phrase]:
    for group in source.sets:
        for path in source.read(StepPath):
            if path.set == group.number and path.end == group.best:
                yield source.wording("search").beside_best(path, group.criterion)


def _shown(source: Source, path: StepPath, rows: list[StepRow]) -> ShownPath:
    criterion = source.sets[path.set - 1].criterion
    values = np.array([row.others.get(criterion) for row in rows], float)
    gain = values[0] - values[-1]
    figure = (
        _figure(source, path, rows, values, criterion) if path.steps and np.isfinite(values[-1]) else None
    )
    return ShownPath(path, criterion, float(gain) if np.isfinite(gain) else None, figure)


def _figure(
    source: Source, path: StepPath, rows: list[StepRow], values: np.ndarray, criterion: str
) -> Figure | None:
    words = source.wording("search")
    rows, values = rows[-MOST_DRAWN:], values[-MOST_DRAWN:]
    labels = [_change(source, row) if row.change else words.start() for row in rows]
    chart = Chart()
    panel = chart.panel(criterion, Axis(levels=labels, grid=False), height=ROW_HEIGHT * len(rows) + 16)
    places = np.arange(len(rows))
    panel.line(values, places, GREY, 1.5)
    panel.points(values[:-1], places[:-1], DARK_GREY, 6, 1)
    panel.points(values[-1], places[-1], BLUE, 9, 1)
    chart.key(words.end(), BLUE)
    if path.behind is not None and not path.is_at_best:
        panel.rule(x=values[-1] - path.behind, colour=ORANGE)
        chart.key(words.best_subset(), ORANGE, "line", dashed=True)
    return source.figure(
        f"steps {path.cell}", chart, words.path_caption(criterion, len(rows), path.steps + 1)
    )


def _change(source: Source, row: StepRow) -> str:
    sign, _, term = (row.change or "").partition(" ")
    return f"{sign.replace('-', MINUS)} {source.label(term)}"
