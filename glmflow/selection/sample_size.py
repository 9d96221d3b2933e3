"""The n of AICc and BIC: what is counted in a set, and how many there are in the data or in a draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.data.sample import Sample
from glmflow.errors import Place, located, nearest, refusal
from glmflow.language.factors import to_factor
from glmflow.spec.schema import Spec

Counted = Literal["rows", "file_rows", "trials", "frequencies", "events", "groups", "given"]
LEAST_GIVEN = 3  # a model with one parameter has no AICc with fewer
MOST_GIVEN_DIGITS = 15


@dataclass(frozen=True, eq=False)
class SampleSize:
    """Each row adds its share to the `total`, or each of the `groups` adds one. By default a row adds one."""

    counted: Counted
    total: int
    shares: Array | None = None
    groups: Index | None = None

    def in_draws(self, counts: Index) -> Array:
        """For `counts` (draws, rows) of how often each row is drawn. A group drawn twice counts twice."""
        if self.groups is None:
            return np.asarray(counts.sum(axis=1) if self.shares is None else counts @ self.shares, float)
        order = np.argsort(self.groups, kind="stable")
        starts = np.unique(self.groups[order], return_index=True)[1]
        whole_copies = np.minimum.reduceat(counts[:, order], starts, axis=1)
        is_met = np.maximum.reduceat(counts[:, order], starts, axis=1) > 0
        return np.asarray(np.maximum(whole_copies, is_met).sum(axis=1), float)


def asked_sample_size(spec: Spec, sample: Sample) -> SampleSize | None:
    """What the key `sample_size` asks for, if the spec has it."""
    asked = spec.sample_size
    frame = sample.frame
    if asked is None:
        return None
    if asked == "rows":
        are_repeated = (frame.rows[1:] == frame.rows[:-1]).any()  # by `frequencies`
        return _groups("file_rows", frame.rows) if are_repeated else SampleSize("rows", len(frame))
    with located(spec.place("sample_size"), "`sample_size`"):
        if asked in sample.dataset.names:
            codes = to_factor(frame.columns[asked]).codes
            if len(missing := frame.rows[codes < 0]):
                cause = f"`{asked}` is missing, so the groups of `sample_size` cannot be counted."
                mend = "Fill it in, or leave the row out with data.filter."
                raise refusal(cause, mend, Place(frame.file, row=int(missing[0])))
            return _groups("groups", codes)
        if not asked.isdecimal() or len(asked) > MOST_GIVEN_DIGITS or int(asked) < LEAST_GIVEN:
            close = nearest(asked, ["rows", *sample.dataset.names])
            mend = f"Write `{close}`." if close else "Without the key, rows or binomial trials are counted."
            raise refusal(
                f"`{asked}` is not `rows`, a whole number from {LEAST_GIVEN} up, or a column.", mend
            )
    return SampleSize("given", int(asked), shares=np.full(len(frame), int(asked) / len(frame)))


def _groups(counted: Counted, codes: Index) -> SampleSize:
    return SampleSize(counted, len(np.unique(codes)), groups=codes)


def natural_sample_size(blocks: Sequence[Block]) -> SampleSize:
    """The rows of the longest table on which all of `blocks`, which are of one set, have the same likelihood.

    A ranking then does not depend on whether the animals were written down singly or in batches.
    """
    first = blocks[0]
    rows = first.design.rows
    if not first.family.has_row_distribution:  # only events add terms to a partial likelihood
        events = (~first.outcome.y.is_censored).astype(float)
        return SampleSize("events", round(events.sum()), shares=events)
    shares = first.outcome.rows_meant
    if shares is None or round(shares.sum()) == rows or not all(one.family.splits_rows for one in blocks):
        return SampleSize("rows", rows)
    counted: Counted = "trials" if first.family.weights_are == "trials" else "frequencies"
    return SampleSize(counted, round(shares.sum()), shares=shares)
