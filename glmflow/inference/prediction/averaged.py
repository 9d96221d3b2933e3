"""Values averaged over candidates, on the scale of the response, with limits from weighted tail areas."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.candidates.block import Block
from glmflow.inference.frames import Rows
from glmflow.inference.prediction.in_groups import predicted
from glmflow.inference.prediction.tail_areas import WeightedFits, tail_area_limits, with_free_fits
from glmflow.model.expectation import Estimate, Linked
from glmflow.model.fitted import uncertainty_of, with_roots
from glmflow.model.gaps import Gap, gap_where
from glmflow.model.marginal import expectation_of
from glmflow.model.row_design import RowDesign
from glmflow.model.study import Study
from glmflow.selection.averaging import Averaged

AVERAGED = "averaged"  # its name among the models of a table
NEGLIGIBLE = 1e-9  # candidates that weigh this little between them are not fitted again for their covariances
SEARCHED_MODELS = 64  # stand for all in the search for limits, which one pass over all then corrects
MOST_AT_BOUNDARY = 0.5  # of the weight, on candidates with no standard error, for there to be limits
CELLS_AT_ONCE = 2**22

DesignOf = Callable[[Block, Index], RowDesign]


class Weighted(NamedTuple):
    """Candidates, best first, with weights that sum to 1."""

    numbers: Index
    weights: Array

    @staticmethod
    def of(averaged: Averaged) -> "Weighted":
        order = np.argsort(averaged.weights, kind="stable")
        kept = np.sort(order[averaged.weights[order].cumsum() > NEGLIGIBLE])
        return Weighted(averaged.numbers[kept], averaged.weights[kept] / averaged.weights[kept].sum())

    def drawn(self, count: int) -> "Weighted":
        """A systematic sample by weight."""
        positions = np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)
        positions, counts = np.unique(positions, return_counts=True)
        return Weighted(self.numbers[positions], counts / count)

    def at_most(self, count: int) -> "Weighted":
        """The best keep their own weights, and a sample stands for the rest."""
        if len(self.numbers) <= count:
            return self
        best = count // 4
        share = self.weights[best:].sum()
        rest = Weighted(self.numbers[best:], self.weights[best:] / share).drawn(count - best)
        return Weighted(
            np.r_[self.numbers[:best], rest.numbers], np.r_[self.weights[:best], share * rest.weights]
        )


class AveragedValues(NamedTuple):
    """`left_out` is the best candidate that has no finite value in a row, or -1."""

    estimate: Estimate
    left_out: Index
    weight_left_out: Array
    gaps: Index


def averaged_columns(study: Study, averaged: Averaged, values: AveragedValues) -> Rows:
    """What a table says of an average, beside its estimates."""
    comparison = study.comparison
    blocks = comparison.by_block(Weighted.of(averaged).numbers)
    kinds = {expectation_of(comparison.blocks[index]) for index, _, _ in blocks}
    names = {number: comparison.name_of(number) for number in set(values.left_out.tolist()) - {-1}}
    return {
        "expectation": kinds.pop() if len(kinds) == 1 else "both",
        "left_out": list(map(names.get, values.left_out.tolist())),
        "weight_left_out": values.weight_left_out,
    }


@np.errstate(all="ignore")  # a row far from the data may have an infinite mean
def averaged_values(study: Study, averaged: Averaged, design_of: DesignOf) -> AveragedValues:
    """`design_of(block, members)` gives the rows wanted. The standard error adds the candidates' spread."""
    candidates = Weighted.of(averaged)
    blocks = study.comparison.blocks
    designs = {
        index: design_of(blocks[index], members)
        for index, members, _ in study.comparison.by_block(candidates.numbers)
    }
    rows = len(next(iter(designs.values())))
    points = max(
        uncertainty_of(blocks[index], study.ranking.fits[index]).points.shape[1] for index in designs
    )
    held_at_once = points * min(len(candidates.numbers), SEARCHED_MODELS)
    runs = [np.arange(rows)[run] for run in slices(rows, CELLS_AT_ONCE // held_at_once)]
    found = [
        _average(study, candidates, {index: design.take(run) for index, design in designs.items()})
        for run in runs
    ]
    return AveragedValues(
        Estimate(*np.concatenate([one.estimate for one in found], axis=1)),
        np.concatenate([one.left_out for one in found]),
        np.concatenate([one.weight_left_out for one in found]),
        np.concatenate([one.gaps for one in found]),
    )


def _average(study: Study, candidates: Weighted, designs: dict[int, RowDesign]) -> AveragedValues:
    rows = len(next(iter(designs.values())))
    confidence = study.spec.confidence
    areas = np.repeat([[1 - confidence], [1 + confidence]], rows, axis=1) / 2
    searched = candidates.at_most(SEARCHED_MODELS)
    batches = list(weighted_fits(study, searched, designs))
    parts = [part for _, part in batches]
    limits = tail_area_limits(parts, areas)
    totals = _Totals(rows)
    if searched is candidates:
        for positions, part in batches:
            totals.add(positions, part)
    else:
        reached = np.zeros(areas.shape)
        for positions, part in weighted_fits(study, candidates, designs):
            totals.add(positions, part)
            reached += part.area_below(limits)
        # What the sample misses of the whole area hardly changes as the limits move.
        sampled = sum(part.area_below(limits) for part in parts) / sum(part.weights.sum(0) for part in parts)
        missed = np.nan_to_num(ndtri(reached / totals.weight) - ndtri(sampled), posinf=0, neginf=0)
        limits = tail_area_limits(parts, ndtr(ndtri(areas) - missed))
    return totals.values(candidates, with_free_fits(parts, areas, limits))


def weighted_fits(
    study: Study,
    candidates: Weighted,
    designs: dict[int, RowDesign],
    derived: Callable[[Linked], Linked] | None = None,
) -> Iterator[tuple[Index, WeightedFits]]:
    """Their expected values, or what is `derived` from those, in batches with their positions."""
    for index, members, positions in study.comparison.by_block(candidates.numbers):
        block = study.comparison.blocks[index]
        width = max(uncertainty_of(block, study.ranking.fits[index]).points.shape[1:])
        at_once = CELLS_AT_ONCE // (width * (width + len(designs[index])))
        for run in slices(len(members), at_once if designs[index].known is None else 1):
            uncertainty = uncertainty_of(block, with_roots(study.ranking, index, members[run]))
            linked = predicted(uncertainty, members[run], designs[index])
            linked = derived(linked) if derived else linked
            weights = candidates.weights[positions[run], None] * ~linked.is_unbounded
            yield positions[run], WeightedFits(linked, weights)


class _Totals:
    """Weighted sums over the candidates, for each row. The spread is pooled as by Chan et al. (1979)."""

    def __init__(self, rows: int) -> None:
        self.weight, self._mean, self._squares, self._at_boundary = np.zeros((4, rows))
        self._first_omitted = np.full(rows, np.iinfo(np.intp).max)
        self._gaps_of_used, self._gaps_of_any = np.zeros((2, rows), np.intp)

    def add(self, positions: Index, part: WeightedFits) -> None:
        is_used: Mask = part.weights > 0
        values, errors = np.where(is_used, part.linked.moments(), 0)
        weight = part.weights.sum(axis=0)
        mean = np.where(weight > 0, (part.weights * values).sum(axis=0) / weight, 0)
        share = np.nan_to_num(weight / (self.weight + weight))
        self._squares += (part.weights * ((values - mean) ** 2 + np.nan_to_num(errors) ** 2)).sum(axis=0)
        self._squares += self.weight * share * (mean - self._mean) ** 2
        self._mean += share * (mean - self._mean)
        self.weight += weight
        self._at_boundary += (part.weights * np.isnan(errors)).sum(axis=0)
        omitted = np.where(is_used, self._first_omitted, positions[:, None])
        self._first_omitted = np.minimum(self._first_omitted, omitted.min(axis=0))
        self._gaps_of_used = np.maximum(self._gaps_of_used, gap_where(is_used, part.linked.gaps).max(axis=0))
        self._gaps_of_any = np.maximum(self._gaps_of_any, part.linked.gaps.max(axis=0))

    def values(self, candidates: Weighted, limits: Array) -> AveragedValues:
        """A row with a missing value, or one that the data cannot estimate for some candidate, is empty."""
        estimate = np.where(self.weight > 0, self._mean, np.nan)
        has_limits = np.isfinite(estimate) & (self._at_boundary <= MOST_AT_BOUNDARY * self.weight)
        # A candidate too light to move a limit can still carry the estimate past it, far from the data.
        low, high = np.minimum(limits[0], estimate), np.maximum(limits[1], estimate)
        spread = np.where(has_limits, [np.sqrt(self._squares / self.weight), low, high], np.nan)
        omits = self._first_omitted < len(candidates.numbers)
        left_out = np.where(omits, candidates.numbers[np.where(omits, self._first_omitted, 0)], -1)
        gaps = np.where(self.weight > 0, self._gaps_of_used, self._gaps_of_any)
        gaps = gap_where(np.isnan(spread).any(axis=0), np.where(gaps, gaps, Gap.TOO_LARGE))
        return AveragedValues(
            Estimate(estimate, *spread), left_out, np.where(omits, 1 - self.weight, 0), gaps
        )
