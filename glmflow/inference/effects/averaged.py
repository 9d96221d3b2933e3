"""Each predictor's usual comparison, averaged over the candidates.

It compares each candidate's expected values, so it holds where coefficients change their meaning from one
to the next: under other links, beside interactions, and in curves. One that lacks the predictor says that
it makes no difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.families.links import Scale
from glmflow.inference.effects.predictors import FocalPredictors, Focus, span_of
from glmflow.inference.effects.statements import MOST_PREDICTORS, PROBES, is_change, sensible_step
from glmflow.inference.effects.subjects import SCALES
from glmflow.inference.frames import Rows
from glmflow.inference.means.measures import EffectMeasure, Kind, effect_measure
from glmflow.inference.means.shared_grid import SharedGrid
from glmflow.inference.means.variables import Variables
from glmflow.inference.prediction.averaged import CELLS_AT_ONCE, SEARCHED_MODELS, Weighted, weighted_fits
from glmflow.inference.prediction.tail_areas import WeightedFits, tail_area_limits
from glmflow.language.values import Column
from glmflow.model.expectation import on_own_scale
from glmflow.model.fitted import uncertainty_of
from glmflow.model.marginal import expected, keeps_effects
from glmflow.model.row_design import RowDesign
from glmflow.model.study import Study
from glmflow.selection.averaging import Averaged

MOST_LEVELS = 60
SLIGHT = 0.01  # of the weight: candidates that weigh less, and have no finite comparison, are left out


@dataclass(frozen=True, eq=False)
class _Comparisons:
    """The `values` at `first` against those at `second`. `holders` marks those with the predictor."""

    values: Column
    first: Index
    second: Index
    words: Rows
    holders: Mask


def averaged_statements(study: Study, variables: Variables) -> Iterator[Rows]:
    """For each set of a dredge, or of a spec that asks for an average."""
    if study.spec.dredge is None and "average" not in study.spec.model_fields_set:
        return
    for averaged in study.averaged:
        if len(averaged.numbers) > 1:
            with np.errstate(all="ignore"):
                rows = _AveragedEffects(study, variables, averaged).statements()
            yield from rows


class _AveragedEffects:
    def __init__(self, study: Study, variables: Variables, averaged: Averaged) -> None:
        self.study = study
        self.set = averaged.set
        self.candidates = Weighted.of(averaged)
        self.shared = SharedGrid(variables, study.comparison, self.candidates.numbers)
        self.best = study.model(int(self.candidates.numbers[0]))
        self.predictors = FocalPredictors(self.best, self.shared.grid)
        self.members = {i: members for i, members, _ in study.comparison.by_block(self.candidates.numbers)}
        blocks = [study.comparison.blocks[index] for index in self.members]
        kinds = [self._kind(index, design) for index, design in self._designs({}).items()]
        own = kinds[list(self.members).index(study.comparison.locate(self.best.number)[0])]
        self.reading: Kind = "difference" if own == "other" else own
        self.scale: Scale = SCALES[self.reading]
        # Whether a step in a straight predictor does the same wherever it is taken.
        self.has_one_effect = set(kinds) == {self.reading} and all(
            block.family.has_linked_mean and keeps_effects(block) for block in blocks
        )

    def _designs(self, cells: dict[str, Column]) -> dict[int, RowDesign]:
        blocks = self.study.comparison.blocks
        return {i: self.shared.grid.design(cells, blocks[i], members) for i, members in self.members.items()}

    def _kind(self, index: int, design: RowDesign) -> Kind:
        block = self.study.comparison.blocks[index]
        member = self.members[index][:1]
        uncertainty = uncertainty_of(block, self.study.ranking.fits[index].take(member))
        return effect_measure(expected(uncertainty, member, design).back).kind

    def statements(self) -> list[Rows]:
        holders: dict[str, Mask] = {}
        interacting: set[str] = set()
        for piece in self.shared.pieces:
            names = self.predictors.varying_in(piece.expressions) if piece.is_effect else []
            interacting.update(names if len(names) > 1 else ())
            holders |= {name: holders.get(name, False) | piece.holders for name in names}
        weights = {name: float(self.candidates.weights @ mask) for name, mask in holders.items()}
        ranked = sorted(weights, key=lambda name: -round(weights[name], 9))
        foci = [self.predictors[name] for name in ranked[:MOST_PREDICTORS]]
        compared = {
            one: self._comparisons(one, holders[one.name]) for one in foci if len(one.labels) <= MOST_LEVELS
        }
        if not compared:
            return []
        results = self._averaged(compared)
        ends = np.cumsum([len(own.first) for own in compared.values()])
        keys = {
            "set": self.set,
            "model": self.best.name,
            "part": "mean",
            "where": "[]",
            "reading": self.reading,
        }
        return [
            {
                **keys,
                "variable": focus.title,
                "is_date": focus.variable.is_date,
                "weight": weights[focus.name],
                "interacts": focus.name in interacting,
                **own.words,
                **{name: column[end - len(own.first) : end] for name, column in results.items()},
            }
            for (focus, own), end in zip(compared.items(), ends, strict=True)
        ]

    def _comparisons(self, focus: Focus, holders: Mask) -> _Comparisons:
        def each_with_the_last(values: Column, words: Rows) -> _Comparisons:
            return _Comparisons(values, np.arange(1, len(values)), np.arange(len(values) - 1), words, holders)

        variable = focus.variable
        if focus.has_levels:
            others = np.arange(1, len(focus.labels))
            words: Rows = {"form": "level", "level": focus.labels[1:], "baseline": focus.labels[0]}
            return _Comparisons(focus.values, others, 0 * others, words, holders)
        low, high = variable.ends
        is_straight = self._is_straight(focus, geometric=False)
        if is_straight and self.has_one_effect:
            step = sensible_step(high - low, variable.is_date)
            return each_with_the_last(
                variable.mean + step * np.array([-0.5, 0.5]), {"form": "step", "step": step}
            )
        is_logged = not is_straight and low > 0 and not variable.is_date and self._is_straight(focus, True)
        if is_logged and self.has_one_effect and high >= 2 * low:
            return each_with_the_last(np.array([low, 2 * low]), {"form": "factor", "step": 2.0})
        # A curve may turn, and so is told in two stretches.
        shown = focus.extremes() if is_straight or is_logged else focus
        return each_with_the_last(
            shown.values, {"form": "span", "baseline": shown.labels[:-1], "level": shown.labels[1:]}
        )

    def _is_straight(self, focus: Focus, geometric: bool) -> bool:
        """Whether every column of every candidate rises evenly with it, or with its logarithm."""
        designs = self._designs({focus.name: span_of(focus, PROBES, geometric)}).values()
        probes = np.arange(PROBES)[None]
        return all(one.rises_evenly(probes) for design in designs for one in design.predictors)

    def _averaged(self, compared: dict[Focus, _Comparisons]) -> dict[str, np.ndarray]:
        """The columns of all the comparisons, end to end."""
        each = [self._designs({focus.name: own.values}) for focus, own in compared.items()]
        designs = {index: RowDesign.joined([own[index] for own in each]) for index in self.members}
        starts = np.cumsum([0, *(len(own.values) for own in compared.values())])
        first = np.concatenate([at + own.first for at, own in zip(starts, compared.values(), strict=False)])
        second = np.concatenate([at + own.second for at, own in zip(starts, compared.values(), strict=False)])
        holders = np.column_stack([own.holders for own in compared.values() for _ in own.first])
        weight = self.candidates.weights @ holders

        searched, places = self._searched(holders)
        parts = []
        lost, running = np.zeros((2, len(first)))
        for positions, part in weighted_fits(
            self.study, searched, designs, lambda linked: linked.compared(first, second, self.scale)
        ):
            weights = searched.weights[positions, None] * holders[places[positions]]
            is_known = np.isfinite(part.centre) & ~part.is_point
            lost += (weights * ~is_known).sum(axis=0)
            running += (weights * (~is_known & is_change(part.centre))).sum(axis=0)
            parts.append(WeightedFits(part.linked, weights * is_known))
        if searched is self.candidates:
            estimate = sum(
                np.where(one.weights > 0, one.weights * one.centre, 0).sum(axis=0) for one in parts
            )
        else:
            estimate = self._estimate_over_all(designs, first, second, holders)
        limits = _limits_beside_no_change(parts, weight, self.study.spec.confidence)
        estimate, low, high = np.where(
            lost > SLIGHT, np.nan, EffectMeasure(self.reading).of(np.array([estimate, *limits]))
        )
        return {"estimate": estimate, "conf_low": low, "conf_high": high, "runs_away": running > SLIGHT}

    def _searched(self, holders: Mask) -> tuple[Weighted, Index]:
        """Those that give the limits, with each predictor's best holder; and their places among all."""
        candidates = self.candidates
        sample = candidates.at_most(SEARCHED_MODELS)
        if sample is candidates:
            return candidates, np.arange(len(candidates.numbers))
        order = np.argsort(candidates.numbers)
        places = order[np.searchsorted(candidates.numbers, sample.numbers, sorter=order)]
        added = np.setdiff1d(holders.argmax(axis=0), places)
        places = np.r_[places, added]
        return Weighted(candidates.numbers[places], np.r_[sample.weights, candidates.weights[added]]), places

    def _estimate_over_all(
        self, designs: dict[int, RowDesign], first: Index, second: Index, holders: Mask
    ) -> Array:
        """It needs no covariance, so no candidate is fitted again."""
        estimate = np.zeros(len(first))
        comparison = self.study.comparison
        for index, members, positions in comparison.by_block(self.candidates.numbers):
            for run in slices(len(members), CELLS_AT_ONCE // len(designs[index])):
                fits = self.study.ranking.fits[index].take(members[run])
                linked = expected(
                    uncertainty_of(comparison.blocks[index], fits), members[run], designs[index]
                )
                values = on_own_scale(self.scale, linked.back(linked.estimand.at(fits.coefficients)))
                changes = values[:, first] - values[:, second]
                is_used = holders[positions[run]] & np.isfinite(changes)
                estimate += self.candidates.weights[positions[run]] @ np.where(is_used, changes, 0)
        return estimate


def _limits_beside_no_change(parts: Sequence[WeightedFits], weight: Array, confidence: float) -> Array:
    """(2, rows) from weighted tail areas, where `parts` share `weight`, and the rest lies at exactly zero.

    That weight moves a limit outwards only. A modest effect often gets little weight, and the rest would
    pull the far limit in, past the truth.
    """
    areas = np.array([[1 - confidence], [1 + confidence]]) / 2
    total = sum(part.weights.sum(axis=0) for part in parts)
    below_zero = weight * sum(part.area_below(np.zeros((2, len(weight)))) for part in parts) / total
    is_below = areas < below_zero
    is_above = areas > below_zero + 1 - weight
    own_areas = np.where(is_below, areas, areas - (1 - weight)) / weight
    limits = tail_area_limits(parts, np.where(is_below | is_above, own_areas, areas))
    low, high = np.where(is_below | is_above, limits, 0)
    own_low, own_high = tail_area_limits(parts, np.broadcast_to(areas, limits.shape))
    return np.array([np.minimum(low, own_low), np.maximum(high, own_high)])
