"""The data before any model: a summary of each variable."""

from dataclasses import asdict, dataclass, replace
from math import nan

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.data.sample import MISSING
from glmflow.language.factors import iso_labels
from glmflow.language.values import Factor
from glmflow.model.study import Study

LEVELS_NAMED = 3


@dataclass(frozen=True)
class _Described:
    """A factor has `levels` and `values`, a date has `values`, and any other number has the rest."""

    variable: str
    missing: int
    values: str = ""
    levels: float = nan
    mean: float = nan
    sd: float = nan
    min: float = nan
    max: float = nan
    zeros: float = nan


def variables(study: Study) -> pd.DataFrame:
    """A row for each column in use. `missing` counts among the rows that passed the filter."""
    sample = study.comparison.sample
    dropped = {one.column: len(one.rows) for one in sample.dropped if one.reason == MISSING}
    rows = []
    for name, column in sample.frame.columns.items():
        if name == study.spec.data.id:
            continue
        if isinstance(column, Factor):
            described = _levels(name, column)
        else:
            described = _numbers(name, column, sample.dataset.is_date(name))
        rows.append(replace(described, missing=described.missing + dropped.get(name, 0)))
    return pd.DataFrame(map(asdict, rows))


def _levels(name: str, factor: Factor) -> _Described:
    missing, *counts = np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1).tolist()
    used = np.flatnonzero(counts)
    named = used[:LEVELS_NAMED] if len(used) > 2 * LEVELS_NAMED else used
    words = ", ".join(f"{factor.levels[j]} ({counts[j]:,})" for j in named)
    if len(used) > len(named):
        words += f" and {len(used) - len(named):,} more"
    return _Described(name, missing, words, levels=float(len(used)))


def _numbers(name: str, column: Array, is_date: bool) -> _Described:
    values = column if np.isfinite(column.sum()) else column[np.isfinite(column)]
    missing = len(column) - len(values)
    if not len(values):
        return _Described(name, missing)
    if is_date:
        return _Described(name, missing, " to ".join(iso_labels(np.array([values.min(), values.max()]))))
    mean = values.mean()
    centred = values - mean
    return _Described(
        name,
        missing,
        mean=mean,
        sd=np.sqrt(centred @ centred / (len(values) - 1)),
        min=values.min(),
        max=values.max(),
        zeros=float(np.sum(values == 0)),
    )
