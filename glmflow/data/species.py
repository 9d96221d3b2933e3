"""Which column names the tips of `data.tree`, where no model says."""

from functools import lru_cache

import numpy as np

from glmflow.data.dataset import Dataset
from glmflow.errors import GlmflowError
from glmflow.language.values import Factor


@lru_cache(maxsize=1)  # every group and response asks of the same one
def species_column(dataset: Dataset) -> str | None:
    """The column of text with most rows on the tree, if that is over half of them."""
    tree = dataset.table.tree
    assert tree is not None
    best, most = None, 0.5
    for name in dataset.names:
        try:
            column = dataset.frame([name]).columns[name]
        except GlmflowError:
            continue
        if isinstance(column, Factor):
            share = float(np.mean(np.append(tree.tips_named(column.levels), -1)[column.codes] >= 0))
            best, most = (name, share) if share > most else (best, most)
    return best
