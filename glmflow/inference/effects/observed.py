"""The data as an effect plot shows them: moved to where the other predictors are held, and thinned."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.engine.problem import Predictor
from glmflow.inference.effects.panels import PanelPlan
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.frames import Rows
from glmflow.language.values import Factor
from glmflow.model.drawn_rows import NO_ROW
from glmflow.model.expectation import mean_unit
from glmflow.model.fitted import FittedModel
from glmflow.model.integrals import normal_mean
from glmflow.model.marginal import is_integrated
from glmflow.model.row_design import RowDesign

POINTS_IN_A_FIGURE = 3000
POINTS_IN_A_PANEL = 1000
BINNED_ROWS = 20_000
ROWS_IN_A_BIN = 15
MOST_BINS = 20


class Observed:
    """Some of a model's rows. Outcomes of 0 and 1 say little one by one, so more are kept, for binning."""

    def __init__(self, model: FittedModel, most: int, rng: np.random.Generator) -> None:
        self.model = model
        y = model.problem.y
        has_trials = model.family.weights_are == "trials"
        self.is_binned = has_trials and bool(np.isin(y.observed[:BINNED_ROWS], (0, 1)).all())
        most = BINNED_ROWS if self.is_binned else most
        self.rows = some_rows(len(y), most, rng)
        self.values = y.observed[self.rows]
        self.sizes = np.ones(len(self.rows)) * y.take(self.rows).size
        if model.problem.weights is not None:
            self.sizes *= model.problem.weights[self.rows]

    @cached_property
    def fitted(self) -> Array:
        """Without each group's own effects, so that the points keep the differences between groups."""
        etas = (predictor.at(self.model.x, self.rows) for predictor in self.model.problem.predictors)
        return self._mean(partial(self.model.family.row_mean, self.model.problem.y.take(self.rows)), etas)

    def expected(self, predictors: Sequence[Predictor]) -> Array:
        return self._mean(self.model.family.mean, (predictor.at(self.model.x) for predictor in predictors))

    def _mean(self, of_scales: Callable[..., Array], etas: Iterable[Array]) -> Array:
        problem = self.model.problem
        likelihood = problem.likelihood
        eta, *own = etas
        with np.errstate(all="ignore"):
            mean = normal_mean(
                lambda eta: of_scales(*likelihood.scales(likelihood.inside(eta, problem.y), *own)),
                np.broadcast_to(eta, len(self.rows)),
                self._group_variance,
                mean_unit(self.model.block),
            )
        return np.broadcast_to(mean, len(self.rows))

    @cached_property
    def _group_variance(self) -> Array:
        """As the curves have it: the rows are of every group, and so scatter about the mean over them."""
        block = self.model.block
        if block.rows_are_independent or not is_integrated(block) or not block.effects_add:
            return np.zeros(1)
        fitted = RowDesign(block.problem.predictors, [one.columns[None] for one in block.problem.random])
        return fitted.take(self.rows).group_variance(block).at(self.model.x)

    def moved(self, values: Array, fitted: Array, target: Array) -> Array:
        """Partial residuals: each keeps its difference, ratio or odds ratio to the fitted value."""
        family = self.model.family
        with np.errstate(all="ignore"):
            if family.scale == "logit":
                odds = values * target * (1 - fitted)
                return odds / (odds + (1 - values) * (1 - target) * fitted)
            if family.support.has_negatives and self.model.problem.likelihood.link.name != "log":
                return values - fitted + target
            return values * target / fitted

    def in_data_units(self, values: Array) -> Array:
        transform = self.model.block.outcome.transform
        return transform.inverse(values) if transform and self.model.family.has_linked_mean else values

    def bins(self, x: Array, line: Index, has_levels: bool) -> Index:
        """Each row's bin: a level, or a run of like values with about as many rows as the others."""
        bins = x.astype(np.intp) if has_levels else np.zeros(len(x), np.intp)
        for own in () if has_levels else (line == k for k in np.unique(line)):
            count = int(np.clip(np.count_nonzero(own) // ROWS_IN_A_BIN, 4, MOST_BINS))
            ordered = np.sort(x[own])
            bins[own] = np.searchsorted(ordered[np.arange(1, count) * len(ordered) // count], x[own], "right")
        return np.asarray(np.unique(line * (bins.max() + 1) + bins, return_inverse=True)[1])


def observed_for(
    predictors: FocalPredictors, panels: Sequence[PanelPlan], rng: np.random.Generator
) -> Observed | None:
    """None if the responses are not the amounts that are drawn, and so have no place on the curves' axis."""
    family = predictors.model.family
    if not (family.support.is_numeric and family.has_row_distribution):
        return None
    # Panels that split the rows among them count once.
    showings = len({tuple(panel.names) for panel in panels})
    return Observed(predictors.model, min(POINTS_IN_A_PANEL, POINTS_IN_A_FIGURE // max(showings, 1)), rng)


def point_rows(predictors: FocalPredictors, panel: PanelPlan, observed: Observed, adjusted: bool) -> Rows:
    rows = observed.rows
    column = panel.x.variable.column
    if panel.x.has_levels or isinstance(column, Factor):
        x = panel.x.nearest(rows).astype(float)
    else:
        x = column[rows]
    line = panel.lines.nearest(rows) if panel.lines else np.zeros(len(rows), np.intp)
    shown = np.logical_and.reduce([~np.isnan(x), *(focus.nearest(rows) == at for focus, at in panel.fixed)])
    values = [observed.values]
    if adjusted:
        target = observed.expected(predictors.grid.at(panel.cells(x, line), predictors.model))
        values += [observed.fitted, target]
    x, line, sizes = x[shown], line[shown], observed.sizes[shown]
    values = [own[shown] for own in values]
    numbers = predictors.model.sample.frame.rows[rows][shown]
    if observed.is_binned and len(x):
        bins = observed.bins(x, line, panel.x.has_levels)
        x = _bin_means(x, bins, sizes)
        line = _bin_means(line, bins, sizes).round().astype(np.intp)
        values = [_bin_means(own, bins, sizes) for own in values]
        sizes = np.asarray(np.bincount(bins, sizes), float)
        numbers = np.full(len(x), NO_ROW)
    y = observed.moved(*values) if len(values) > 1 else values[0]
    return {"line": line, "x": x, "y": observed.in_data_units(y), "size": sizes, "row": numbers}


def _bin_means(values: Array | Index, bins: Index, sizes: Array) -> Array:
    return np.asarray(np.bincount(bins, values * sizes) / np.bincount(bins, sizes), float)
