"""The `fit` table: each model's deviance, dispersion and own parameters, as `summary` prints them."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.goodness import deviance, null_deviance, pearson_dispersion, residual_df
from glmflow.engine.fits import Fits
from glmflow.model.fitted import uncertainty_of
from glmflow.selection.stack import CASE, Cells, Stack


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
    columns = own_parameters(block, fits)
    if not block.problem.plain:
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


@np.errstate(over="ignore")  # the intercept of a formula in years can be vast, and is not kept
def own_parameters(block: Block, fits: Fits) -> dict[str, Array]:
    """Those that are constant, as users know them: at their limits if they ran there, or posterior means."""
    if not block.parameters or block.candidate.has_known_variances:
        return {}
    points = uncertainty_of(block, fits).points
    points = np.where(np.isinf(fits.variances)[:, None], np.copysign(np.inf, points), points)
    values = block.family.own_values(*(points[..., own.slots.start] for own in block.parameters.values()))
    varying = {name for name, own in block.parameters.items() if not own.predictor.constant}
    return {name: value.mean(axis=1) for name, value in values.items() if name not in varying}
