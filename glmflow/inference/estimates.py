"""The `coefficients` and `fit` tables: what `summary` prints for each model."""

from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.goodness import deviance, null_deviance, pearson_dispersion, residual_df
from glmflow.engine.fits import Fits
from glmflow.model.fitted import uncertainty_of
from glmflow.model.wald import coefficient_df, wald_columns
from glmflow.selection.stack import CASE, Cells, Stack

wald_df = coefficient_df


def coefficients_table(stack: Stack, numbers: Index, confidence: float) -> Cells:
    """For the candidates `numbers` that could be fitted, in that order."""
    numbers = numbers[stack.usable[numbers]]
    gathered = [_coefficients(*run) for run in stack.runs(numbers)]
    raw = {
        name: np.concatenate([part[name] for part in gathered] or [np.zeros(0, kind)])
        for name, kind in _RAW.items()
    }
    order = np.argsort(raw["position"], kind="stable")
    position, part, term, value, variance, estimated, df = (column[order] for column in raw.values())
    finite = estimated & ~np.isinf(variance)
    estimate = np.where(finite, value, np.nan)
    std_error = np.sqrt(np.where(finite, variance * stack.variance_factor, np.nan))
    notes = pd.array([None, "aliased", "infinite"], dtype="str")
    return {
        CASE: stack.cases(numbers)[position],
        "model": stack.names(numbers).take(position),
        "part": pd.array(part, dtype="str"),
        "term": pd.array(term, dtype="str"),
        **wald_columns(estimate, std_error, df, confidence),
        "df": df,
        "note": notes.take(np.where(finite, 0, 1 + estimated)),
    }


_RAW = {
    "position": np.intp,
    "part": object,
    "term": object,
    "value": float,
    "variance": float,
    "estimated": bool,
    "df": float,
}


def _coefficients(block: Block, members: Index, fits: Fits, positions: Index) -> dict[str, Any]:
    parts, names, slots = zip(*map(cache(block.reported), members.tolist()), strict=True)
    counts = [len(own) for own in slots]
    cells = np.repeat(np.arange(len(members)), counts), np.concatenate(slots)
    return {
        "position": np.repeat(positions, counts),
        "part": np.array(list(chain(*parts)), dtype=object),
        "term": np.array(list(chain(*names)), dtype=object),
        "value": fits.coefficients[cells],
        "variance": fits.variances[cells],
        "estimated": fits.masks[cells],
        "df": coefficient_df(block, fits)[cells],
    }


def fit_table(stack: Stack, numbers: Index) -> Cells:
    numbers = numbers[stack.usable[numbers]]
    columns = {
        name: np.full(len(numbers), np.nan)
        for name in ("deviance", "null_deviance", "df_residual", "dispersion")
    }
    for run in stack.runs(numbers):
        for name, values in _fit_columns(run.block, run.fits).items():
            columns.setdefault(name, np.full(len(numbers), np.nan))[run.positions] = values
    return {CASE: stack.cases(numbers), "model": stack.names(numbers), **columns}


def _fit_columns(block: Block, fits: Fits) -> dict[str, Array]:
    problem, columns = block.problem, own_parameters(block, fits)
    if not problem.plain:
        return {"df_residual": block.design.rows - fits.df, **columns}
    columns |= {
        "deviance": deviance(block, fits),
        "null_deviance": null_deviance(block, fits),
        "df_residual": residual_df(block, fits),
        "dispersion": pearson_dispersion(block, fits),
    }
    if "sigma" in columns and block.estimator.maximises_likelihood:
        columns["sigma"] = np.sqrt(columns["dispersion"])
    return columns


def own_parameters(block: Block, fits: Fits) -> dict[str, Array]:
    """Those that are constant, as users know them: at their limits if they ran there, or posterior means."""
    family = block.family
    own = block.problem.predictors[1 : 1 + len(family.parameters)]
    points = uncertainty_of(block, fits).points
    points = np.where(np.isinf(fits.variances)[:, None], np.copysign(np.inf, points), points)
    values = family.own_values(*(points[..., predictor.first] for predictor in own))
    varying = {name for name, predictor in zip(family.parameters, own, strict=True) if not predictor.constant}
    return (
        {}
        if family.has_thresholds
        else {name: value.mean(axis=1) for name, value in values.items() if name not in varying}
    )
