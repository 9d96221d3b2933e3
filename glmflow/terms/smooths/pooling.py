"""The model matrix of a design that has smooths, whose columns are products of tabulated functions."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.factored_matrix import matrix_of
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.products import Column, Product, Tabulated
from glmflow.language.evaluator import Evaluator
from glmflow.language.values import Factor
from glmflow.terms.smooths.smooth import Smooth, multiplier

Placed = Sequence[tuple[Smooth, Index]]  # the smooths of one term, each with its places in the pool


def pool_with_smooths(
    values: Array, places: list[int], terms: list[Placed], evaluator: Evaluator
) -> ModelMatrix:
    """`values` (columns, rows) are the parametric columns, which stand at `places`."""
    parametric = Tabulated(values)
    columns: dict[int, Column] = {place: {((parametric, j),): 1} for j, place in enumerate(places)}
    for placed in filter(None, terms):
        columns.update(_columns(placed, evaluator))
    return matrix_of([columns[place] for place in range(len(columns))], values.shape[1])


def _columns(placed: Placed, evaluator: Evaluator) -> Iterator[tuple[int, Column]]:
    call, basis = placed[0][0].call, placed[0][0].basis
    margins = [Tabulated(margin.table, margin.position) for margin in basis.margins]
    products = list(product(*([(margin, j) for j in range(len(margin.table))] for margin in margins)))
    by = None
    if call.by is not None and isinstance(factor := evaluator.value(call.by), Factor):
        by = Tabulated(np.eye(len(factor.levels)), factor.codes)
    elif call.by is not None:
        by = Tabulated(multiplier(call, None, evaluator)[None])
    for smooth, places in placed:
        times: Product = () if by is None else ((by, smooth.level or 0),)
        for j, (place, own) in enumerate(zip(places.tolist(), products[-len(basis) :], strict=True)):
            yield place, {own + times: 1.0} | ({} if basis.means is None else {times: -basis.means[j]})
