"""The `coefficients` table, for many models at once. A posterior's limits are written over these."""

from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.model.wald import coefficient_df, wald_columns
from glmflow.selection.stack import CASE, Cells, Run, Stack


class CoefficientCells(NamedTuple):
    """One entry for each coefficient of each model. `position` is its model's among those asked for."""

    position: Index
    part: np.ndarray
    term: np.ndarray
    value: Array
    variance: Array
    estimated: Mask
    df: Array
    provisional: Mask


NO_CELLS = CoefficientCells(
    position=np.zeros(0, np.intp),
    part=np.zeros(0, object),
    term=np.zeros(0, object),
    value=np.zeros(0),
    variance=np.zeros(0),
    estimated=np.zeros(0, bool),
    df=np.zeros(0),
    provisional=np.zeros(0, bool),
)


def coefficients_table(stack: Stack, numbers: Index, confidence: float) -> Cells:
    """For the candidates `numbers` that could be fitted, in that order."""
    numbers = numbers[stack.usable[numbers]]
    cells = _in_order([_cells_of(run) for run in stack.runs(numbers)])
    finite = cells.estimated & ~np.isinf(cells.variance)
    estimate = np.where(finite, cells.value, np.nan)
    std_error = np.sqrt(np.where(finite, cells.variance * stack.variance_factor, np.nan))
    notes = pd.array([None, "infinite", "aliased", "uncorrected", "saturated"], dtype="str")
    return {
        CASE: stack.cases(numbers)[cells.position],
        "model": stack.names(numbers).take(cells.position),
        "part": pd.array(cells.part, dtype="str"),
        "term": pd.array(cells.term, dtype="str"),
        **wald_columns(estimate, std_error, cells.df, confidence),
        "df": cells.df,
        "note": notes.take(
            np.select([~cells.estimated, ~finite, cells.df <= 0, cells.provisional], [2, 1, 4, 3])
        ),
    }


def _cells_of(run: Run) -> CoefficientCells:
    parts, names, slots = zip(*map(cache(run.block.reported), run.members.tolist()), strict=True)
    counts = [len(own) for own in slots]
    at = np.repeat(np.arange(len(run.members)), counts), np.concatenate(slots)
    provisional = np.zeros(len(counts), bool) if run.fits.provisional is None else run.fits.provisional
    return CoefficientCells(
        position=np.repeat(run.positions, counts),
        part=np.array(list(chain(*parts)), dtype=object),
        term=np.array(list(chain(*names)), dtype=object),
        value=run.fits.coefficients[at],
        variance=run.fits.variances[at],
        estimated=run.fits.masks[at],
        df=coefficient_df(run.block, run.fits)[at],
        provisional=provisional[at[0]],
    )


def _in_order(runs: list[CoefficientCells]) -> CoefficientCells:
    joined = CoefficientCells._make(map(np.concatenate, zip(NO_CELLS, *runs, strict=True)))
    order = np.argsort(joined.position, kind="stable")
    return CoefficientCells._make(column[order] for column in joined)
