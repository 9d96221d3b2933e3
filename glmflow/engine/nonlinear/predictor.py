"""The mean's predictor, where a function of several linear predictors gives the mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.cells import CellPredictor, RowCells, cells_of
from glmflow.engine.problem import Predictor
from glmflow.families.links import Scale
from glmflow.language.derivatives import OPERATIONS, Jet, chained
from glmflow.language.mean_function import MeanFunction

# A mean of exactly 0 or 1, as of recruits with no spawners, is moved this far in, so that it has a logarithm.
LEAST_MEAN = 1e-100
LEAST_COMPLEMENT = 1e-15
NO_SCORE = 1e-6
ROUNDING = 1e-15  # by which a probability may pass 1
SMALL_BEND = 0.025  # profile limits are then close to Wald's (Bates & Watts 1980)

# Candidates with different functions may share their columns, and all that is worked out from those.
_PARTS: WeakKeyDictionary[ModelMatrix, tuple[list[Predictor], RowCells | None]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class NonlinearPredictor(Predictor):
    """eta = g(f(inputs, phi)), where each parameter phi_j = X_j beta_j, and g takes a mean to `scale`.

    `columns` holds the function's inputs, whose coefficients are never estimated, and then each X_j.
    """

    function: MeanFunction
    widths: tuple[int, ...]  # of each X_j
    scale: Scale
    start: tuple[float, ...]  # a guess at each parameter, or NaN
    varying: tuple[int, ...] = ()  # the parameter to which each of the problem's random effects is added

    is_linear: ClassVar[bool] = False

    @property
    def inputs(self) -> Array:
        return self.columns.values[: len(self.function.inputs)]

    @property
    def parameters(self) -> list[Predictor]:
        return self._parts[0]

    @property
    def cells(self) -> RowCells | None:
        """Of the rows that share all their parameters."""
        return self._parts[1]

    @cached_property
    def _parts(self) -> tuple[list[Predictor], RowCells | None]:
        if self.columns not in _PARTS:
            values = self.columns.values
            cells = cells_of(values[len(self.inputs) :])
            bounds = pairwise(accumulate(self.widths, initial=len(self.inputs)))
            parameters = [_parameter(values[first:stop], first, cells) for first, stop in bounds]
            _PARTS[self.columns] = parameters, cells
        return _PARTS[self.columns]

    def of(self, phi: Sequence[Array], inputs: Array, order: int = 0, by: Sequence[int] | None = None) -> Jet:
        """eta, with its derivatives by the parameters, as `MeanFunction.at` gives them."""
        return self.on_scale(self.function.at(phi, list(inputs), order, by), order)

    def on_scale(self, mean: Jet, order: int) -> Jet:
        if self.scale == "identity":
            return mean
        with np.errstate(all="ignore"):
            value = np.where(mean.value < 0, np.nan, np.maximum(mean.value, LEAST_MEAN))
            if self.scale == "logit":
                value = np.where(value > 1 + ROUNDING, np.nan, np.minimum(value, 1 - LEAST_COMPLEMENT))
            return chained(OPERATIONS[self.scale](value), [mean], order)

    def is_impossible(self, eta: Array, score: Array) -> Mask:
        """The rows whose mean was moved in from 0 or 1, though their response cannot occur there."""
        if self.scale == "identity":
            return np.zeros(1, bool)
        at_zero = (eta < np.log(2 * LEAST_MEAN)) & (score > NO_SCORE)
        at_one = (eta > -np.log(2 * LEAST_COMPLEMENT)) & (score < -NO_SCORE)
        return np.asarray(at_zero | at_one if self.scale == "logit" else at_zero)

    def _phi(self, x: Array, rows: slice | Index, effects: Sequence[Array] = ()) -> list[Array]:
        phi = [parameter.at(x, rows) for parameter in self.parameters]
        for j, effect in zip(self.varying, effects, strict=False):
            phi[j] = phi[j] + effect
        return phi

    def at(self, x: Array, rows: slice | Index = slice(None)) -> Array:
        eta = self.of(self._phi(x, rows), self.inputs[:, rows]).value
        return eta if self.offset is None else eta + self.offset[rows]

    def with_effects(self, x: Array, effects: Sequence[Array]) -> Array:
        eta = self.of(self._phi(x, slice(None), effects), self.inputs).value
        return eta if self.offset is None else eta + self.offset

    def jacobian(self, x: Array, effects: Sequence[Array] = ()) -> Array:
        jet = self.of(self._phi(x, slice(None), effects), self.inputs, order=1)
        *members, rows = jet.value.shape
        transposed = np.zeros((*members, len(self.columns), rows))  # as a model matrix lies in memory
        for j, parameter in enumerate(self.parameters):
            slope = np.atleast_1d(jet.first[j])[..., None, :]
            np.multiply(slope, parameter.columns.values, out=transposed[..., parameter.slots, :])
        return transposed.mT

    def model_matrix(self, x: Array) -> ModelMatrix:
        return ModelMatrix(self.jacobian(x).T)

    def is_nearly_straight(self, x: Array, steps: Array) -> bool:
        below, at, above = (self.at(x + side * steps) for side in (-1, 0, 1))
        bend, rise = np.linalg.norm([above + below - 2 * at, above - below], axis=2)
        return bool((bend <= SMALL_BEND * rise).all())

    def rises_evenly(self, probes: Index) -> bool:
        return False

    def effect_slopes(self, x: Array, effects: Sequence[Array] = ()) -> list[Array]:
        jet = self.of(self._phi(x, slice(None), effects), self.inputs, order=1, by=self.varying)
        return [np.broadcast_to(jet.first[j], jet.value.shape) for j in self.varying]

    def shares_with(self, effect: int) -> Mask:
        shared = np.zeros(len(self.columns), bool)
        shared[self.parameters[self.varying[effect]].slots] = True
        return shared

    def on(self, parts: Sequence[Predictor]) -> "NonlinearPredictor":
        """In other rows, from the inputs and each parameter's predictor there."""
        return replace(self, columns=ModelMatrix(np.vstack([part.columns.values for part in parts])))


def _parameter(columns: Array, first: int, cells: RowCells | None) -> Predictor:
    is_constant = len(columns) == 1 and bool((columns == 1).all())
    if is_constant or cells is None:
        return Predictor(ModelMatrix(columns), first, constant=is_constant)
    return CellPredictor(ModelMatrix(columns), first, cells=cells)
