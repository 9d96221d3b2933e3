"""The `coefficients` and `fit` tables: what `summary` prints for each model."""

from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.design import columns_of
from glmflow.candidates.goodness import deviance, null_deviance, pearson_dispersion, residual_df
from glmflow.engine.problem import Fits
from glmflow.inference.wald import wald_columns
from glmflow.selection.ranking import Ranking


def wald_df(block: Block, fits: Fits) -> Array:
    """The degrees of freedom of each fit's t statistics; infinite where R uses z."""
    return residual_df(block, fits) if block.problem.estimates_dispersion else np.full(len(fits), np.inf)


def coefficients_table(ranking: Ranking, numbers: Index, confidence: float) -> pd.DataFrame:
    """For the candidates `numbers` that could be fitted, in that order."""
    numbers = numbers[ranking.usable[numbers]]
    gathered: list[dict[str, Any]] = []
    for index, members, positions in ranking.comparison.by_block(numbers):
        gathered.append(
            _coefficients(ranking.comparison.blocks[index], ranking.fits[index], members, positions)
        )
    raw = {
        name: np.concatenate([part[name] for part in gathered] or [np.zeros(0, kind)])
        for name, kind in _RAW.items()
    }
    order = np.argsort(raw["position"], kind="stable")
    position, part, term, value, variance, estimated, df = (column[order] for column in raw.values())
    finite = estimated & ~np.isinf(variance)
    estimate = np.where(finite, value, np.nan)
    std_error = np.sqrt(np.where(finite, variance * ranking.variance_factor, np.nan))
    notes = pd.array([None, "aliased", "infinite"], dtype="str")
    return pd.DataFrame(
        {
            "model": ranking.comparison.names(numbers).take(position),
            "part": pd.array(part, dtype="str"),
            "term": pd.array(term, dtype="str"),
            **wald_columns(estimate, std_error, df, confidence),
            "df": df,
            "note": notes.take(np.where(finite, 0, 1 + estimated)),
        }
    )


_RAW = {
    "position": np.intp,
    "part": object,
    "term": object,
    "value": float,
    "variance": float,
    "estimated": bool,
    "df": float,
}


def _coefficients(block: Block, fits: Fits, members: Index, positions: Index) -> dict[str, Any]:
    layouts = [block.members.layout(int(member)) for member in members]
    slots = [columns_of(layout) for layout in layouts]
    counts = [len(own) for own in slots]
    cells = np.repeat(members, counts), np.concatenate(slots)
    return {
        "position": np.repeat(positions, counts),
        "part": np.full(sum(counts), "mean", dtype=object),
        "term": np.array(
            [name for layout in layouts for coded in layout for name in coded.names], dtype=object
        ),
        "value": fits.coefficients[cells],
        "variance": fits.variances[cells],
        "estimated": fits.masks[cells],
        "df": np.repeat(wald_df(block, fits.take(members)), counts),
    }


def fit_table(ranking: Ranking, numbers: Index) -> pd.DataFrame:
    numbers = numbers[ranking.usable[numbers]]
    columns = {
        name: np.full(len(numbers), np.nan)
        for name in ("deviance", "null_deviance", "df_residual", "dispersion")
    }
    for index, members, positions in ranking.comparison.by_block(numbers):
        for name, values in _fit_columns(
            ranking.comparison.blocks[index], ranking.fits[index].take(members)
        ).items():
            columns.setdefault(name, np.full(len(numbers), np.nan))[positions] = values
    return pd.DataFrame({"model": ranking.comparison.names(numbers), **columns})


def _fit_columns(block: Block, fits: Fits) -> dict[str, Array]:
    problem = block.problem
    columns = {
        "deviance": deviance(block, fits),
        "null_deviance": null_deviance(block, fits),
        "df_residual": residual_df(block, fits),
        "dispersion": pearson_dispersion(block, fits),
    }
    limiting = np.where(np.isinf(fits.variances), np.copysign(np.inf, fits.coefficients), fits.coefficients)
    columns |= problem.likelihood.family.own_values(
        *(limiting[:, own.first] for own in problem.predictors[1:])
    )
    if "sigma" in columns and problem.plain:
        columns["sigma"] = np.sqrt(columns["dispersion"])
    return columns
