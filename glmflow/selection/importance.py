"""Sums of weights: of the candidates that hold a term in one part, or a column in any form."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.searched import Searched
from glmflow.language.terms import Term
from glmflow.selection.averaging import Pooled
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.terms.smooths.variables import columns_read

# Something that candidates may hold: what tells it apart, its cells in the table, and which members hold it.
Held = tuple[Hashable, tuple[str, ...], Mask]


def importance_table(stack: Stack, pooled: Pooled) -> Cells:
    """For each term of each part: the summed weight and the number of the candidates that hold it."""

    def terms(block: Block, members: Index) -> Iterator[Held]:
        for part, term, holds in terms_held(block, members):
            yield (part, term.key), (part, term.label), holds

    return _sums_of_weights(stack, pooled, terms, ("part", "term"))


def variables_table(stack: Stack, pooled: Pooled) -> Cells:
    """The same for each column. A candidate counts once, however many of its terms read the column."""

    def columns(block: Block, members: Index) -> Iterator[Held]:
        holders: dict[str, Mask] = {}
        for _, term, holds in terms_held(block, members):
            for column in columns_read(term.variables):
                holders[column] = holders.get(column, holds) | holds
        return ((column, (column,), holds) for column, holds in holders.items())

    return _sums_of_weights(stack, pooled, columns, ("variable",))


def terms_held(block: Block, members: Index) -> Iterator[tuple[str, Term, Mask]]:
    """Each fixed term of each part, and which of `members` hold it."""
    present = np.ascontiguousarray(block.members.present[members].T)
    for term, holds in zip(block.members.terms, present, strict=True):
        yield "mean", term, holds
    for part, formula in block.candidate.parts.items():
        for term in formula.terms:
            yield part, term, np.ones(len(members), bool)


def _sums_of_weights(
    stack: Stack, pooled: Pooled, held_by: Callable[[Block, Index], Iterator[Held]], columns: tuple[str, ...]
) -> Cells:
    labels: dict[Hashable, tuple[str, ...]] = {}
    sums: dict[Hashable, Array] = {}
    weights = np.exp(pooled.log_weights)
    searched = stack.comparison.searched
    holders: dict[Hashable, list[Index]] = {}
    for index, members, _, positions in stack.rows(pooled.numbers):
        for key, label, holds in held_by(stack.comparison.blocks[index], members):
            labels.setdefault(key, label)
            at = positions[np.flatnonzero(holds)]
            listed = at if searched is None else at[searched.listed[pooled.numbers[at]]]
            totals = [pooled.total(at, weights[at]), pooled.total(at), pooled.total(listed)]
            sums[key] = sums.get(key, 0) + np.array(totals)
            if searched is not None:
                holders.setdefault(key, []).append(at)
    by_item = np.reshape(list(sums.values()), (len(sums), 3, len(pooled.cases)))
    weight, count, n_listed = by_item.transpose(1, 2, 0)  # each is (averages, items)
    owner, item = np.nonzero(count)
    order = np.lexsort((-weight[owner, item].round(9), owner))
    owner = owner[order]
    item = item[order]
    cells = {
        CASE: pooled.cases[owner],
        "set": pooled.sets[owner],
        **{
            name: pd.array([label[j] for label in labels.values()], dtype="str").take(item)
            for j, name in enumerate(columns)
        },
        "sum_of_weights": np.minimum(weight[owner, item], 1),
        "n_models": n_listed[owner, item].astype(np.int64),
    }
    if searched is not None:
        indicators = np.zeros((len(holders), len(pooled.numbers)))
        for row, own in zip(indicators, holders.values(), strict=True):
            row[np.concatenate(own)] = 1
        cells["mc_error"] = _sampling_errors(searched, pooled, indicators)[owner, item]
    return cells


def _sampling_errors(searched: Searched, pooled: Pooled, holds: Array) -> Array:
    """(averages, items): the standard error of each sum of weights, from the spread between the samples.

    `holds` is (items, pooled candidates).
    """
    numbers = pooled.numbers
    errors = np.zeros((len(pooled.cases), len(holds)))
    for owner, own in enumerate(errors):
        weights = np.exp(pooled.log_weights) * (pooled.owners == owner)
        sampled = weights * ~searched.listed[numbers] / searched.stands_for[numbers]
        by_sample = sampled[:, None] * searched.counts[numbers]
        # Each sample's own estimate of the ratio, linearised about that of them all.
        each = holds @ by_sample - np.outer(holds @ weights, by_sample.sum(axis=0))
        own[:] = each.std(axis=1, ddof=1) / np.sqrt(each.shape[1])
    return errors
