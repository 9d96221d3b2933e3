"""The compact letter display: two means share a letter if, and only if, they were not found to differ.

Piepho (2004), Journal of Computational and Graphical Statistics 13, 456-466.
"""

from string import ascii_letters

import numpy as np

from glmflow.arrays import Array, Index, Mask

MOST_GROUPS = 500  # on the way; unequal errors can make their number grow exponentially


def letters_of(values: Array, pairs: Index, differ: Mask, is_unknown: Mask) -> list[str | None]:
    """`a` goes to the lowest. `pairs` is (pairs, 2), and the masks are over those.

    A letter speaks of every other mean, so one with a pair that has no test gets none. Nor does any, if the
    alphabet would not suffice.
    """
    differs, unknown = np.zeros((2, len(values), len(values)), bool)
    for matrix, marked in ((differs, differ), (unknown, is_unknown)):
        matrix[tuple(pairs[marked].T)] = True
        matrix |= matrix.T
    kept = np.flatnonzero(np.isfinite(values))
    while (gaps := unknown[np.ix_(kept, kept)].sum(axis=1)).any():
        kept = kept[gaps < gaps.max()]
    kept = kept[np.argsort(values[kept], kind="stable")]
    letters: list[str | None] = [None] * len(values)
    groups = _largest_groups(~differs[np.ix_(kept, kept)])
    if len(kept) > 1 and len(groups) <= len(ascii_letters):
        for rank, mean in enumerate(kept):
            letters[mean] = "".join(ascii_letters[k] for k, group in enumerate(groups) if rank in group)
    return letters


def _largest_groups(alike: Mask) -> list[frozenset[int]]:
    """The maximal cliques, grown by one mean at a time, in the order of their lowest members."""
    groups = [frozenset[int]()]
    for new, row in enumerate(alike):
        fellows = frozenset(np.flatnonzero(row[:new]).tolist())
        shared = {group & fellows for group in groups}
        groups = [group for group in groups if not group <= fellows]
        groups += [own | {new} for own in shared if not any(own < other for other in shared)]
        if len(groups) > MOST_GROUPS:
            break
    return sorted(groups, key=sorted)
