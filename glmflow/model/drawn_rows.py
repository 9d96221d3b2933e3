"""The values of the rows that figures draw as points, so that the report can name and list them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from glmflow.arrays import Index
from glmflow.language.syntax import names_in
from glmflow.language.values import Factor
from glmflow.model.study import Study

DRAWN_ROWS = "drawn_rows"
MOST_COLUMNS = 16
NO_ROW = 0  # in place of a row's number, for a point that pools several


def drawn_rows(study: Study, numbers: Iterable[Index]) -> dict[str, pd.DataFrame]:
    """A detail with a line for each `row` and `column`, which has a `number` or else a `text`."""
    sample = study.comparison.sample
    frame = sample.frame
    rows = np.setdiff1d(np.concatenate([np.zeros(0, np.intp), *numbers]), [NO_ROW]).astype(np.intp)
    names = [name for name in _columns(study) if name in frame.columns][:MOST_COLUMNS]
    if not len(rows) or not names:
        return {}
    positions = np.searchsorted(frame.rows, rows)
    values = np.full((len(names), len(rows)), np.nan)
    codes = np.full(values.shape, -1)
    texts: list[str] = []
    for k, name in enumerate(names):
        column = frame.columns[name][positions]
        if isinstance(column, Factor):
            used, own = np.unique(column.codes, return_inverse=True)
            codes[k] = np.where(column.codes < 0, -1, len(texts) + own)
            texts += [column.levels[code] if code >= 0 else "" for code in used.tolist()]
        else:
            values[k] = column
    columns = {
        "row": np.tile(rows, len(names)),
        "column": pd.array(names, dtype="str").take(np.repeat(np.arange(len(names)), len(rows))),
        "number": values.ravel(),
        "text": pd.array(texts, dtype="str").take(codes.ravel(), allow_fill=True),
        "is_date": np.repeat([sample.dataset.is_date(name) for name in names], len(rows)),
        "is_response": np.repeat(np.isin(names, _responses(study)), len(rows)),
    }
    return {DRAWN_ROWS: pd.DataFrame(columns, copy=False)}


def _responses(study: Study) -> list[str]:
    return [name.name for model in study.detailed for name in names_in(model.candidate.left)]


def _columns(study: Study) -> list[str]:
    """The most telling first."""
    data = study.spec.data
    candidates = [model.candidate for model in study.detailed]
    used = (
        name.name for one in candidates for own in (*one.variables, *one.groups) for name in names_in(own)
    )
    return list(dict.fromkeys([data.id or "", *_responses(study), *data.coordinates, *used]))
