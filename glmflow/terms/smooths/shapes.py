"""The bases of `s()`, of the tensor products `te()` and `ti()`, and of a curve for each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.terms.smooths.basis import SmoothBasis, row_products
from glmflow.terms.smooths.curves import Curves
from glmflow.terms.smooths.spline_basis import SplineBasis

ROWS_AT_ONCE = 2**13  # so that the margins stay in cache


def single_basis(curves: Curves, kind: SplineBasis, *, centred: bool) -> SmoothBasis:
    """One penalty. Unless it is `centred`, the constant is among its columns."""
    if not centred:
        curves = curves.with_constant()
    if kind.shrinks:
        curves = curves.orthonormal(curves.over_rows()).shrunk()
    return SmoothBasis((curves,), {"": curves.roughness})


def tensor_margin(curves: Curves, kind: SplineBasis, ends: Array, *, with_constant: bool) -> Curves:
    """`ends` are the covariate's least and greatest values.

    Wood (2006), Biometrics 62, 1025-1036, penalises the curve along one variable at each node of the others.
    In functions that are orthonormal over the nodes, that sum is diagonal.
    """
    if with_constant:
        curves = curves.with_constant()
    nodes = kind.nodes(curves.splines, (ends - curves.centre) / curves.scale, len(curves.roughness))
    curves = curves.orthonormal(curves.at_standardised(nodes[None]) / np.sqrt(len(nodes)))
    return curves.shrunk(spared=int(with_constant)) if kind.shrinks else curves


def tensor_basis(margins: Sequence[Curves], names: Sequence[str], *, drops_constant: bool) -> SmoothBasis:
    """A penalty for each margin, under its variable's name."""
    ones = [np.ones((len(margin.roughness), 1)) for margin in margins]
    penalties = {}
    for j, (name, margin) in enumerate(zip(names, margins, strict=True)):
        weights = row_products([*ones[:j], margin.roughness[:, None], *ones[j + 1 :]])[:, 0]
        penalties[name] = weights[int(drops_constant) :]
    if not drops_constant:
        return SmoothBasis(tuple(margins), penalties)
    rows = len(margins[0].position)
    totals = np.zeros(1)
    for run in slices(rows, ROWS_AT_ONCE):
        *others, last = (margin.table.take(margin.position[run], axis=1) for margin in margins)
        totals = totals + (row_products(others) @ last.T if others else last.sum(axis=1))
    return SmoothBasis(tuple(margins), penalties, means=totals.ravel()[1:] / rows)


@dataclass(frozen=True, eq=False)
class Indicators:
    """The margin of a factor, whose covariate is each row's code."""

    table: Array
    position: Index

    variables = 1

    def at(self, covariates: Array) -> Array:
        codes = covariates[0]
        return np.where(codes >= 0, codes == np.arange(len(self.table))[:, None], np.nan)


def group_basis(curves: Curves, codes: Index, levels: int) -> SmoothBasis:
    """A whole curve for each level. The bends share one variance, the levels another, and the slopes a third.

    The three parts are orthogonal over the rows, so a group's level is its height amid the data.
    """
    curves = curves.with_constant()
    curves = curves.orthonormal(curves.over_rows())
    level, slope = np.eye(2, len(curves.roughness))
    penalties = {"curve": curves.roughness, "level": level, "slope": slope}
    margins = curves, Indicators(np.eye(levels), codes)
    return SmoothBasis(margins, {name: np.repeat(weights, levels) for name, weights in penalties.items()})
