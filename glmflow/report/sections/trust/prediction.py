"""How well each candidate predicts rows that it did not see."""

import math
from dataclasses import dataclass

from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.svg import Figure
from glmflow.report.sections.trust.records import RefitRun, ValidationRow, noted_models, rows_of_set, run_of
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.validation.margins import CLEAR_ERRORS, SMALL_GAP, predicts_clearly_worse

MOST_MODELS = 12
FEWEST_DRAWN = 3


@dataclass(frozen=True)
class BestPredictor:
    model: str
    close: list[str]  # the models that do not predict clearly worse


@dataclass(frozen=True)
class CrossValidationFacts:
    group: SetRanking
    run: RefitRun
    best: BestPredictor | None
    rows: list[ValidationRow]  # those shown, of `total`, from the best predictor down
    total: int
    unscored: list[ValidationRow]
    separated: list[str]
    past_edge: list[str]  # with held-out means outside the link's range
    figure: Figure | None
    small_gap: float = SMALL_GAP
    clear_errors: float = CLEAR_ERRORS

    @property
    def rows_left_out(self) -> int:
        return int((self.run.rows or 0) - (self.rows[0].rows_scored or 0)) if self.rows else 0


def best_predictor(rows: list[ValidationRow]) -> BestPredictor | None:
    """None unless two or more have an elpd."""
    compared = _by_elpd([row for row in rows if row.elpd is not None])
    if len(compared) < 2:
        return None
    best, *others = compared
    close = [row for row in others if not predicts_clearly_worse(row.elpd_diff or 0, row.elpd_diff_se)]
    return BestPredictor(best.model, [row.model for row in close])


def cross_validation_facts(source: Source, group: SetRanking) -> CrossValidationFacts | None:
    if (run := run_of(source, "cross_validation")) is None:
        return None
    rows = rows_of_set(source, ValidationRow, group)
    scored = _by_elpd([row for row in rows if row.rows_scored is not None])
    unscored_models = set(noted_models(source, "unscored"))
    unscored = [row for row in rows if row.model in unscored_models]
    if not scored and not unscored:
        return None
    shown = [row for place, row in enumerate(scored) if place < MOST_MODELS or row is rows[0]]
    separated = set(noted_models(source, "separated"))
    past_edge = set(noted_models(source, "past_edge"))
    return CrossValidationFacts(
        group=group,
        run=run,
        best=best_predictor(scored),
        rows=shown,
        total=len(scored),
        unscored=unscored,
        separated=[row.model for row in shown if row.model in separated],
        past_edge=[row.model for row in shown if row.model in past_edge],
        figure=_figure(source, group, shown),
    )


def _by_elpd(rows: list[ValidationRow]) -> list[ValidationRow]:
    return sorted(rows, key=lambda row: -math.inf if row.elpd is None else row.elpd, reverse=True)


def _figure(source: Source, group: SetRanking, rows: list[ValidationRow]) -> Figure | None:
    rows = [row for row in rows if row.elpd_diff_se is not None]
    if len(rows) < FEWEST_DRAWN:
        return None
    words = source.wording("trust")
    chart = Chart(columns=1)
    panel = chart.panel(x=words.elpd_axis(), y=Axis(levels=[row.model for row in rows]))
    panel.rule(x=0)
    for place, row in enumerate(rows):
        gap = row.elpd_diff or 0
        reach = CLEAR_ERRORS * (row.elpd_diff_se or 0)
        panel.intervals(place, gap - reach, gap + reach, gap, source.colour(row.model), horizontal=True)
    name = "cross-validation" if len(source.sets) == 1 else f"cross-validation-set-{group.number}"
    return source.figure(name, chart, words.elpd_caption())
