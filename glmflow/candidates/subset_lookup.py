"""Find a subset of terms among many, and those that are one term apart."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Index, Mask

EXACT_BITS = 24  # up to this many terms, a subset's code is its place in a table


class SubsetLookup:
    """Finds subsets by a code that adds a weight for each term: a power of two, or past 64 terms a hash."""

    def __init__(self, present: Mask) -> None:
        self.present = present
        count, terms = present.shape
        hashes = np.random.default_rng(0).integers(2**64, size=terms, dtype=np.uint64)
        self.weights = np.asarray(hashes if terms > 64 else 2 ** np.arange(terms, dtype=np.uint64))
        self.codes = self.encode(present)
        self._table = np.full(2**terms, -1, np.int32) if terms <= EXACT_BITS else None
        if self._table is None:
            self._order = np.argsort(self.codes)
            self._sorted = self.codes[self._order]
        else:
            self._table[self.codes] = np.arange(count)

    def encode(self, present: Mask) -> np.ndarray:
        codes = np.zeros(len(present), np.uint64)
        for j, held in enumerate(present.T):
            codes += self.weights[j] * held
        return codes

    def find(self, codes: np.ndarray) -> Index:
        """The subsets' positions, or -1 for one that is not allowed."""
        if self._table is not None:
            return np.asarray(self._table[codes], dtype=np.intp)
        at = np.minimum(np.searchsorted(self._sorted, codes), len(self._sorted) - 1)
        return np.where(self._sorted[at] == codes, self._order[at], -1)

    def steps(self) -> Iterator[tuple[Index, Index]]:
        """For each term, the subsets that hold it and are here without it too: their two positions."""
        for weight, held in zip(self.weights, self.present.T, strict=True):
            larger = np.flatnonzero(held)
            smaller = self.find(self.codes[larger] - weight)
            yield larger[smaller >= 0], smaller[smaller >= 0]

    def can_grow(self) -> Mask:
        """Which subsets are here with one more term too."""
        grows = np.zeros(len(self.codes), bool)
        for _, smaller in self.steps():
            grows[smaller] = True
        return grows
