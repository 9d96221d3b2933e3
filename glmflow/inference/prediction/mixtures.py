"""Central quantiles of a family whose mean's predictor is normal, for any number of rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from glmflow.arrays import Array, Index, Mask, chunks
from glmflow.candidates.block import Block
from glmflow.families.response import Response
from glmflow.inference.prediction.quantiles import mixture_quantiles
from glmflow.model.expectation import mean_unit

CELLS_AT_ONCE = 2**18
FEW_NODES = hermegauss(5)
FINE_NODES = (np.linspace(-4, 4, 65), np.exp(-(np.linspace(-4, 4, 65) ** 2) / 2))
MANY_ROWS = 500  # from which limits are interpolated
CENTRE_STEP = 0.1  # of the first lattice, in a predictor's own unit
SD_STEP = 0.04
TOLERANCE = 5e-4  # of an interpolated limit, as a share of its size
COUNT_TOLERANCE = 0.04  # the same for a count made continuous
NEAR_WHOLE = 0.1  # within which such a count could round either way, and is checked
COUNT_OFFSET = 1.5  # gives every such count a logarithm

Nodes = tuple[Array, Array]  # a quadrature rule for the standard normal, and weights in any unit


class NormalMixture(NamedTuple):
    """The linear predictors, as (points, rows). About each point the mean's is normal, and `others` fixed."""

    centre: Array
    variance: Array
    others: list[Array]

    def take(self, rows: Index) -> "NormalMixture":
        return NormalMixture(
            self.centre[:, rows], self.variance[:, rows], [own[:, rows] for own in self.others]
        )


@dataclass(frozen=True, eq=False)
class Predictive:
    """The distribution of a new observation in each row. `nodes` fixes the rule, as draws need."""

    block: Block
    y: Response
    eta: NormalMixture
    nodes: Nodes | None = None

    def take(self, rows: Index) -> "Predictive":
        return replace(self, y=self.y.take(rows), eta=self.eta.take(rows))

    def limits(self, confidence: float) -> Array:
        """(2, rows), with successes as a share of their trials."""
        is_many = self.nodes is None and len(self.y) >= MANY_ROWS
        ends = self._interpolated(confidence) if is_many else self._quantiles(confidence)
        return np.asarray(ends / self.y.size)

    def _runs(self) -> list[tuple[Index, Nodes]]:
        """Few nodes serve where the family's own scatter smooths the mixture; other rows need a fine grid."""
        rules = [(np.arange(len(self.y)), self.nodes)] if self.nodes else []
        if not rules:
            wide = self._outweighs_scatter()
            rules = [(np.flatnonzero(~wide), FEW_NODES), (np.flatnonzero(wide), FINE_NODES)]
        return [(run, rule) for rows, rule in rules for run in chunks(rows, CELLS_AT_ONCE // len(rule[0]))]

    def _outweighs_scatter(self) -> Mask:
        family, scales = self.block.family, self.block.likelihood.scales
        at = scales(self.eta.centre, *self.eta.others)
        above = scales(self.eta.centre + np.sqrt(self.eta.variance), *self.eta.others)
        shift = (family.row_mean(self.y, *above) - family.row_mean(self.y, *at)) ** 2
        return np.asarray(shift > family.variance(self.y, *at) / 4).ravel()

    def _components(self, rows: Index, rule: Nodes) -> tuple[list[Array], Array]:
        """The family's predictors as (nodes, rows), and the nodes' weights."""
        likelihood = self.block.likelihood
        nodes, weights = rule
        eta = self.eta.take(rows)
        mean = likelihood.inside(eta.centre + nodes[:, None] * np.sqrt(eta.variance), self.block.problem.y)
        scales = likelihood.scales(mean, *eta.others)
        return [np.broadcast_to(part, mean.shape) for part in scales], weights / weights.sum()

    def _quantiles(self, confidence: float) -> Array:
        ends = np.zeros((2, len(self.y)))
        for rows, rule in self._runs():
            s, weights = self._components(rows, rule)
            ends[:, rows] = mixture_quantiles(self.block.family, self.y.take(rows), s, weights, confidence)
        return ends

    def _count_cdf(self, counts: Array) -> Array:
        below = np.zeros(len(counts))
        for rows, rule in self._runs():
            s, weights = self._components(rows, rule)
            y = self.y.take(rows).with_values(np.maximum(counts[rows], 0))
            below[rows] = weights @ self.block.family.cdf(y, *s)
        return np.where(counts < 0, 0, below)

    def _interpolated(self, confidence: float) -> Array:
        """The limits are smooth in the few numbers that describe a row, and most rows are much alike."""
        from glmflow.inference.prediction.lattice import interpolated

        eta, unit = self.eta, mean_unit(self.block)
        ones = np.ones(len(self.y))
        precision = 0 * ones if self.y.precision is None else np.log(self.y.precision)
        described = np.vstack([eta.centre, np.sqrt(eta.variance), self.y.size * ones, precision, *eta.others])
        steps = np.array([CENTRE_STEP * unit, SD_STEP * unit, 0, *[CENTRE_STEP] * (1 + len(eta.others))])
        known = np.flatnonzero(np.isfinite(described).all(axis=0))
        ends = np.full((2, len(ones)), np.nan)
        if not len(known):
            return ends
        varies = np.ptp(described[:, known], axis=1) > 0
        varies[0] = True

        def smooth_limits(points: Array) -> Array:
            whole = np.repeat(described[:, known[:1]], points.shape[1], axis=1)
            whole[varies] = points
            return self._described_by(whole)._on_smooth_scale(confidence)

        found = interpolated(smooth_limits, described[varies][:, known], steps[varies], self._tolerance)
        ends[:, known] = self.take(known)._from_smooth_scale(found, confidence)
        return ends

    def _described_by(self, points: Array) -> "Predictive":
        centre, sd, trials, log_precision, *others = points
        y = self.y.take(np.zeros(len(centre), np.intp))
        y = y if y.trials is None else replace(y, trials=trials)
        y = y if y.precision is None else replace(y, precision=np.exp(log_precision))
        return replace(
            self, y=y, eta=NormalMixture(centre[None], sd[None] ** 2, [own[None] for own in others])
        )

    @property
    def _counts(self) -> bool:
        return self.block.family.support.measure == "probability"

    def _on_smooth_scale(self, confidence: float) -> Array:
        """A count is spread over the unit below it. An amount's lower limit is relative to its upper."""
        ends = self._quantiles(confidence)
        if self._counts:
            for own, target in zip(ends, _targets(confidence), strict=True):
                reached, before = self._count_cdf(own), self._count_cdf(own - 1)
                own -= (reached - target) / (reached - before)
            return np.log(ends + COUNT_OFFSET)
        if self.block.family.support.has_negatives:
            return ends / float(self.block.problem.y.observed.std())
        return np.array([np.where(ends[1] == 0, 0, ends[0] / ends[1]), np.log(ends[1])])

    def _tolerance(self, values: Array) -> Array:
        return (self._counts * COUNT_TOLERANCE / np.exp(np.clip(values, -10, 10))).clip(TOLERANCE)

    def _from_smooth_scale(self, values: Array, confidence: float) -> Array:
        if self.block.family.support.has_negatives:
            return values * float(self.block.problem.y.observed.std())
        if not self._counts:
            return np.array([values[0] * np.exp(values[1]), np.exp(values[1])])
        spread = np.exp(values) - COUNT_OFFSET
        ends = np.maximum(np.ceil(spread), 0)
        for own, near, target in zip(ends, spread, _targets(confidence), strict=True):
            whole = np.round(near)
            rows = np.flatnonzero((np.abs(near - whole) < NEAR_WHOLE) & (whole >= 0))
            own[rows] = whole[rows] + (self.take(rows)._count_cdf(whole[rows]) < target)
        return ends


def _targets(confidence: float) -> tuple[float, float]:
    return (1 - confidence) / 2, (1 + confidence) / 2
