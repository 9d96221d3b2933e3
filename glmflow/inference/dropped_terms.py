"""What it means to drop a term: the coefficients that are left, and the combinations that become zero."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block, NamedPredictor
from glmflow.candidates.lattice import margins_among
from glmflow.inference.hypotheses import selecting
from glmflow.model.fitted import FittedModel
from glmflow.model.gaps import Gap
from glmflow.terms.design import CodedTerm, Design, Layout

ROUNDING = 1e-9  # of the largest weight of a hypothesis, on columns of unit length


class DroppedTerm(NamedTuple):
    """A term of the formula `part`, and the coefficients of a `larger` model with it and of one without.

    `weights` are the combinations of the fitted coefficients that it stands for, if they are known.
    """

    part: str
    coded: CodedTerm
    larger: Mask
    mask: Mask
    weights: Array | None
    gap: Gap = Gap.NONE  # if the design allows no test

    @property
    def df(self) -> int:
        """None are lost where aliased columns stand in for the term."""
        return max(int(self.larger.sum() - self.mask.sum()), 0)

    @property
    def untestable(self) -> Gap:
        return self.gap or (Gap.NONE if self.df else Gap.NO_COLUMNS)


def formulas_of(model: FittedModel) -> list[tuple[NamedPredictor, Layout]]:
    """Each predictor that has a formula, with the model's own terms in it."""
    block = model.block
    return [
        (named, block.members.layout(model.member) if part == "mean" else named.layout)
        for part, named in block.predictors.items()
        if named.design is not None and (named.position or part in block.candidate.mean_parts)
    ]


def mask_without(model: FittedModel, slots: slice, design: Design, layout: Layout, absent: Layout) -> Mask:
    """The model's coefficients, once the formula at `slots` has lost some terms."""
    mask = model.mask.copy()
    mask[slots] = design.mask_of(tuple(coded for coded in layout if coded not in absent))
    mask[model.block.absorbed] = False
    return mask


def droppable(model: FittedModel) -> list[DroppedTerm]:
    """The terms of each formula that lie in no interaction or higher power. Smooths have their own tests."""
    dropped = []
    for named, layout in formulas_of(model):
        assert named.design is not None
        terms = {coded.term: coded for coded in layout if coded.term and coded.is_parametric}
        is_margin = np.asarray(margins_among(list(terms)).any(axis=0))
        for coded in (coded for coded, kept in zip(terms.values(), is_margin, strict=True) if not kept):
            mask = mask_without(model, named.slots, named.design, layout, (coded,))
            weights = selecting(model.mask & ~mask)
            if (mask & ~model.mask).any():  # a column that was aliased stands in for some of the term's
                weights = FormulaTerms(model, named, layout, model.block).constraints((coded,)) * model.mask
            dropped.append(DroppedTerm(named.name, coded, model.mask, mask, weights))
    return dropped


class FormulaTerms:
    """One of a model's formulas. `design` holds the columns that terms are dropped from."""

    def __init__(self, model: FittedModel, named: NamedPredictor, layout: Layout, coding: Block) -> None:
        design = coding.predictors[named.name].design
        assert design is not None and named.design is not None
        self.model = model
        self.named = named
        self.layout = layout
        self.design = design
        self.whole = self._free(())
        self.on_coefficients = self._coordinates(named.design)

    def hypotheses(self, is_third: bool) -> Iterator[DroppedTerm]:
        """Each parametric term's."""
        terms = {coded.term: coded for coded in self.layout if coded.term and coded.is_parametric}
        contains = margins_among(list(terms))
        for coded, is_above in zip(terms.values(), contains.T, strict=True):
            above = tuple(other for other, is_one in zip(terms.values(), is_above, strict=True) if is_one)
            absent = () if is_third else above
            larger, smaller = (self._mask(without) for without in (absent, (*absent, coded)))
            term = DroppedTerm(self.named.name, coded, larger, smaller, self._weights(absent, coded))
            if is_third and above and term.df < len(coded.columns):
                yield term._replace(mask=larger, weights=np.zeros((0, len(larger))), gap=Gap.NO_CELLS)
            else:
                yield term

    def _mask(self, without: Layout) -> Mask:
        return mask_without(self.model, self.named.slots, self.design, self.layout, without)

    def _free(self, without: Layout) -> Index:
        """The independent columns of the other terms, less those that a penalty identifies."""
        layout = tuple(coded for coded in self.layout if coded not in without)
        return np.flatnonzero(self.design.mask_of(layout) & ~self.design.shrunk)

    def _coordinates(self, fitted: Design) -> Array:
        """(`whole`, coefficients): from the model's coefficients to those of our columns, at unit length."""
        ours = self.design.columns
        own = np.flatnonzero(fitted.mask_of(self.layout) & ~fitted.shrunk)
        matrix: Array = np.eye(len(own))
        if fitted is not self.design:
            basis = ours.values[self.whole].T / ours.lengths[self.whole]
            theirs = fitted.columns.values[own].T / fitted.columns.lengths[own]
            matrix = np.asarray(np.linalg.lstsq(basis, theirs)[0], float)
            matrix[np.abs(matrix) < ROUNDING] = 0
        coordinates = np.zeros((len(self.whole), len(self.model.mask)))
        coordinates[:, self.named.slots.start + own] = matrix * fitted.columns.lengths[own]
        return coordinates

    def constraints(self, without: Layout) -> Array:
        """The combinations of the model's coefficients that are zero without these terms."""
        kept = self._free(without)
        columns = self.design.columns
        if np.isin(kept, self.whole).all():
            is_lost = ~np.isin(self.whole, kept)
            return np.asarray(self.on_coefficients[is_lost] / columns.lengths[self.whole[is_lost], None])
        # A column that was aliased now stands in for some that are lost.
        ours, theirs = (columns.factor[:, own] / columns.lengths[own] for own in (self.whole, kept))
        outside = np.linalg.svd(np.linalg.lstsq(ours, theirs)[0])[0][:, len(kept) :].T
        return np.asarray(np.where(np.abs(outside) < ROUNDING, 0, outside) @ self.on_coefficients)

    def _weights(self, absent: Layout, coded: CodedTerm) -> Array | None:
        """What the term adds where the `absent` are zero: its part that is uncorrelated with them."""
        both = self.constraints((*absent, coded)) * self.model.mask
        given = self.constraints(absent) * self.model.mask
        if not len(given):
            return np.asarray(both)
        roots = [own @ self.model.root for own in (both, given)]
        sds = [np.linalg.norm(root, axis=1, keepdims=True) for root in roots]
        is_infinite = np.isinf(self.model.fit.variances[0]) & both.any(axis=0)
        if is_infinite.any() or not all((sd > 0).all() for sd in sds):
            return None
        correlations = (roots[0] / sds[0]) @ (roots[1] / sds[1]).T
        independent = np.linalg.svd(correlations)[0][:, len(given) :].T
        return np.asarray(independent @ (both / sds[0]))
