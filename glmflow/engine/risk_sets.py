"""Who is at risk at each time of an event, and sums over them, for many members at once."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from glmflow.arrays import Array, Index
from glmflow.families.response import Response


class EfronTerms(NamedTuple):
    """One term for each event. Of d tied events, the k-th has k / d of their risk taken out of its risk set.

    Efron (1977), JASA 72, 557-565. `fractions` and `weights` are (terms, members), or (terms, 1).
    """

    times: Index  # each term's place among the event times
    fractions: Array
    weights: Array  # the mean of the tied events' weights
    summing: csr_array  # (times, terms)


class RiskSets:
    """Event times are numbered by stratum, and from the last to the first, so that the sets only grow.

    Arrays have their members last.
    """

    def __init__(self, y: Response) -> None:
        self.is_event = ~y.is_censored
        self._latest_first, ranks = np.unique(-y.values, return_inverse=True)
        self._stride = len(self._latest_first) + 1
        strata = np.zeros(len(y), np.intp) if y.strata is None else y.strata
        keys = strata * self._stride + ranks
        order = np.argsort(keys, kind="stable")
        event_keys = keys[order][self.is_event[order]]
        self._event_keys = event_keys[np.diff(event_keys, prepend=-1) > 0]
        self.count = len(self._event_keys)
        self.strata, places = np.divmod(self._event_keys, self._stride)
        self.times = -self._latest_first[places]
        self.last = np.empty(len(y), np.intp)
        self.last[order] = self._last_at(keys[order])
        self._at_risk = order[self.last[order] < self.count]  # the rows that ever are, by `last`
        ones = np.ones((1, len(y)))
        self.leaving = self.by_last_time(ones)
        self.failing = self.by_last_time(ones * self.is_event)
        firsts, lengths = np.unique(self.strata, return_index=True, return_counts=True)[1:]
        self._alike = [firsts[lengths == length, None] + np.arange(length) for length in np.unique(lengths)]

    def last_by(self, strata: Index, times: Array) -> Index:
        """The stratum's last event time up to each of `times`, or `count` if there is none."""
        return self._last_at(strata * self._stride + np.searchsorted(self._latest_first, -times))

    def _last_at(self, keys: Index) -> Index:
        last = np.searchsorted(self._event_keys, keys)
        return np.where(np.append(self.strata, -1)[last] == keys // self._stride, last, self.count)

    def by_last_time(self, columns: Array) -> csr_array:
        """(columns times event times, rows): sums each column times a vector, over rows last seen then."""
        ordered = columns.take(self._at_risk, axis=1)
        j, places = np.nonzero(ordered)
        sums = len(columns) * self.count
        sizes = np.bincount(j * self.count + self.last[self._at_risk][places], minlength=sums)
        entries = ordered[j, places], self._at_risk[places], np.append(0, sizes.cumsum())
        return csr_array(entries, (sums, len(self.last)))

    def accumulated(self, values: Array, *, onwards: bool = False) -> Array:
        """Running sums of (..., times, members) in each stratum: of later times or, `onwards`, earlier."""
        order = slice(None, None, -1 if onwards else 1)
        if not self.count or self.strata[0] == self.strata[-1]:
            return values[..., order, :].cumsum(axis=-2)[..., order, :]
        # Strata of one length are summed together. Differences of one long sum would lose the small sets.
        sums = np.empty(values.shape)
        for times in self._alike:
            sums[..., times[:, order], :] = values[..., times[:, order], :].cumsum(axis=-2)
        return sums

    def of_rows(self, values: Array) -> Array:
        """(rows, members): each row's entry of (times, members), or 0 if it was never at risk."""
        return np.concatenate([values, np.zeros((1, values.shape[1]))]).take(self.last, axis=0)

    def efron_terms(self, weights: Array, copies: Array | None = None) -> EfronTerms:
        """`weights` (rows, members) include the `copies`: how many times each member holds each row."""
        events = self._at_risk[self.is_event[self._at_risk]]
        held = np.ones((len(events), 1)) if copies is None else copies[events]
        most = held.max(axis=1, initial=0).astype(np.intp)
        times = np.repeat(self.last[events], most)
        copy_numbers = np.arange(len(times)) - np.repeat(most.cumsum() - most, most)
        exists = 1.0 * (copy_numbers[:, None] < np.repeat(held, most, axis=0))
        summing = csr_array((np.ones(len(times)), (times, np.arange(len(times)))), (self.count, len(times)))
        ties = summing @ exists
        earlier = exists.cumsum(axis=0) - exists - (ties.cumsum(axis=0) - ties)[times]
        shares = exists / np.maximum(ties, 1)[times]
        return EfronTerms(times, earlier * shares, (self.failing @ weights)[times] * shares, summing)


_SORTED: WeakKeyDictionary[Response, RiskSets] = WeakKeyDictionary()


def risk_sets_of(y: Response) -> RiskSets:
    """Sorting costs more than a fit, so every fit and check of a response shares it."""
    if y not in _SORTED:
        _SORTED[y] = RiskSets(y)
    return _SORTED[y]
