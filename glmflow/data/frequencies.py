"""A table whose rows each stand for several, written out in full.

Repeating the rows, before anything is derived from them, makes every later number that of the long table:
no fit, check or resample needs to know of frequencies.
"""

import numpy as np

from glmflow.arrays import Index
from glmflow.data.dataset import Dataset
from glmflow.data.table import Table
from glmflow.errors import Place, located, refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Name
from glmflow.number_text import number_label
from glmflow.spec.schema import Spec

MOST_ROWS = 5_000_000
WHOLE = 1e-7  # a count this close to a whole number got there by rounding


def long_dataset(spec: Spec, table: Table) -> Dataset:
    """Each copy keeps the number of its row in the file, and a row with a frequency of zero has none."""
    dataset = Dataset(spec, table)
    if spec.frequencies is None:
        return dataset
    with located(spec.place("frequencies"), "`frequencies`"):
        counts = _counts(dataset, Name(spec.frequencies))
    return Dataset(spec, table.take(np.repeat(np.arange(len(table)), counts)))


def _counts(dataset: Dataset, column: Name) -> Index:
    """For every row of the table. One that the filter leaves out, as a line of totals, may have any."""
    dataset.require([column])
    given = Evaluator(dataset.unfiltered(column.name)).numbers(column)
    counts = np.round(given)
    is_count = (counts >= 0) & (np.abs(given - counts) < WHOLE)
    is_kept = np.isin(dataset.table.rows, dataset.rows)
    if len(faulty := np.flatnonzero(is_kept & ~is_count)):
        value = given[faulty[0]]
        raise refusal(
            f"`{column.name}` is {'missing' if np.isnan(value) else number_label(value)}, "
            "but `frequencies` needs whole numbers from zero up.",
            "Write 0 for a row that never occurred. Precisions belong under `weights`.",
            Place(dataset.table.file, row=int(dataset.table.rows[faulty[0]])),
        )
    counts = np.where(is_count, counts, 1)
    if not counts[is_kept].any():
        raise refusal(f"`{column.name}` is zero in every row.", "Name the column that counts the rows.")
    if counts.sum() > MOST_ROWS:
        raise refusal(
            f"`{column.name}` adds up to {counts.sum():,.0f} rows, and the limit is {MOST_ROWS:,}.",
            "For two outcomes, write `cbind(successes, failures)`; for ordered classes, use `weights`.",
        )
    return counts.astype(np.intp)
