"""Which cells of a request each kind of contrast compares, and what it is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, prod

import numpy as np

from glmflow.arrays import Index
from glmflow.errors import refusal, some_names
from glmflow.model.sums import RowWeights
from glmflow.spec.means import Weights


@dataclass(frozen=True, eq=False)
class ContrastFamily:
    """The contrasts in one level of `within`. `words` holds the labels that each name is made of."""

    names: list[str]
    sums: RowWeights
    words: Sequence[Sequence[str]]

    def __len__(self) -> int:
        return len(self.names)


def count_of_kind(kind: str, sizes: Sequence[int]) -> int:
    """The contrasts of a family whose variables have so many values."""
    if kind == "interaction":
        return prod(comb(size, 2) for size in sizes)
    return comb(prod(sizes), 2) if kind == "pairwise" else prod(sizes) - 1


def pairwise(labels: Sequence[str]) -> ContrastFamily:
    return _differences(labels, *np.triu_indices(len(labels), 1))


def with_control(labels: Sequence[str], control: int) -> ContrastFamily:
    others = np.delete(np.arange(len(labels)), control)
    return _differences(labels, others, np.full(len(others), control))


def consecutive(labels: Sequence[str]) -> ContrastFamily:
    return _differences(labels, np.arange(1, len(labels)), np.arange(len(labels) - 1))


def interaction(first: Sequence[str], second: Sequence[str]) -> ContrastFamily:
    """`(A - B) - (C - D)` is A - B at C, less A - B at D. The cells have the `first` changing fastest."""
    inner, outer = pairwise(first), pairwise(second)
    rows = inner.sums.rows[None, :, None, :] + len(first) * outer.sums.rows[:, None, :, None]
    rows = rows.reshape(-1, 4)
    return ContrastFamily(
        names=[f"({own}) - ({other})" for other in outer.names for own in inner.names],
        sums=RowWeights(rows, np.tile([1.0, -1.0, -1.0, 1.0], (len(rows), 1))),
        words=[(*own, *other) for other in outer.words for own in inner.words],
    )


def by_weights(
    labels: Sequence[str], given: Weights, variables: Sequence[str], in_group: bool
) -> ContrastFamily:
    """`variables` are those compared."""
    for name, own in given.items():
        if len(own) != len(labels):
            mend = f"Give one for each of {some_names(labels, most=12)}, in that order."
            raise refusal(
                f"`{name}` has {len(own)} weights, but there are {len(labels)} levels of "
                f"{' by '.join(f'`{one}`' for one in variables)}.",
                mend + (" If a group lacks a level, list all the levels under `at`." if in_group else ""),
            )
    matrix = np.array(list(given.values()))
    # A mean with no weight may have no estimate, so a sum's spare places repeat one that it does use.
    rows = np.argsort(matrix == 0, axis=1, kind="stable")[:, : np.count_nonzero(matrix, axis=1).max()]
    weights = np.take_along_axis(matrix, rows, axis=1)
    sums = RowWeights(np.where(weights == 0, rows[:, :1], rows), weights)
    return ContrastFamily(list(given), sums, [labels] * len(given))


def _differences(labels: Sequence[str], first: Index, second: Index) -> ContrastFamily:
    words = [(labels[i], labels[j]) for i, j in zip(first, second, strict=True)]
    return ContrastFamily([" - ".join(pair) for pair in words], RowWeights.differences(first, second), words)
