"""The members of a dredge, kept as a table of which terms each has."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.members import Members
from glmflow.candidates.scope import PLUS, DredgeScope, PartTerm
from glmflow.candidates.subset_lookup import SubsetLookup
from glmflow.engine.model_matrix import distinct_rows
from glmflow.language.coding import full_codings
from glmflow.language.deparse import deparse
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Expression
from glmflow.language.terms import Term
from glmflow.terms.design import Design, Layout


class Subsets(Members):
    """Subsets of the mean's terms, all with the same `others`: the scope's terms of the other parts.

    `rows` places them in `listing`, the (subsets, scope's terms) that their cell's blocks were made from.
    """

    named = False

    def __init__(self, scope: DredgeScope, present: Mask, design: Design) -> None:
        self.scope = scope
        self.whole = scope.whole
        self.design = design
        self.terms = list(self.whole.terms.terms)
        self.present = present
        self.others = np.ones(len(scope.terms) - len(self.terms), bool)
        self.listing = present
        self.rows = np.arange(len(present))
        self.coded = [design.intercept] if self.whole.terms.intercept else []
        self._uses: list[Mask] = [np.broadcast_to(True, len(self))] * len(self.coded)
        with self.whole.blamed():
            self._add_codings()

    def narrowed(self, members: Index, whole: Candidate, listing: Mask, rows: Index) -> "Subsets":
        """Some of its members, as the `rows` of a `listing`, with the other parts of `whole`."""
        narrow = copy(self)
        narrow.whole = whole
        narrow.listing = listing
        narrow.rows = rows
        narrow.others = listing[rows[0], len(self.terms) :]
        if not np.array_equal(members, self.rows):
            narrow.present = self.present[members]
            narrow._uses = [uses[members] for uses in self._uses]
        return narrow

    @property
    def other_terms(self) -> list[PartTerm]:
        """Those that all its members hold, in the other parts that vary."""
        return [self.scope.terms[len(self.terms) + j] for j in np.flatnonzero(self.others)]

    def _add_codings(self) -> None:
        """A factor's columns depend on the other terms, so one term may have several codings."""
        codings = full_codings(self.terms, self.whole.terms.intercept, self.design.is_factor, self.present)
        by_term = np.ascontiguousarray(self.present.T)  # so that each term's row stays in the cache
        for term, full, holders in zip(self.terms, codings, by_term, strict=True):
            held = full[holders] if full.any() else full[: int(holders.any())]
            variants = distinct_rows(held)[0][::-1] if (held != held[:1]).any() else held[:1]
            for variant in variants:  # the widest first, so that the pool keeps each model's order
                self.coded.append(self.design.add(term, variant))
                self._uses.append(
                    holders if len(variants) == 1 else holders & np.all(full == variant, axis=1)
                )

    def adding_nothing(self) -> Iterator[tuple[Term, Index]]:
        """Each term that leaves the space that some subsets span as it is, and those subsets."""
        if self.design.columns.full_rank:
            return
        masks = self.masks(np.arange(len(self)))
        ranks = masks.sum(axis=1)
        for term, (larger, smaller) in zip(self.terms, SubsetLookup(self.present).steps(), strict=True):
            # No term can add to a subset that has a column for each row: the rows are what is lacking.
            same = (ranks[larger] == ranks[smaller]) & (ranks[larger] < self.design.rows)
            if same.any() and not self.coded_alike:  # a term's coding may then depend on the one added
                same[same] = (self.design.columns.spanned(masks[smaller[same]]) >= masks[larger[same]]).all(1)
            if same.any():
                yield term, larger[same]

    def find(self, name: str) -> int | None:
        """The member of this name, whatever the order of its terms."""
        wanted = self.scope.subset_named(name)
        return None if wanted is None else self.member_with(wanted)

    def member_with(self, wanted: Mask) -> int | None:
        """The member that holds just these of the scope's terms."""
        mean, others = np.split(wanted, [len(self.terms)])
        if (others != self.others).any():
            return None
        members = np.flatnonzero(np.all(self.present == mean, axis=1))
        return int(members[0]) if len(members) else None

    def uses(self, members: Index) -> Mask:
        by_term = np.array([uses[members] for uses in self._uses], dtype=bool)
        return by_term.reshape(len(self.coded), len(members)).T

    def masks(self, members: Index) -> Mask:
        return without_aliased(self.design, self.with_aliased(members))

    def with_aliased(self, members: Index) -> Mask:
        masks = np.zeros((len(self.design.names), len(members)), bool)
        for coded, uses in zip(self.coded, self._uses, strict=True):
            masks[coded.columns] |= uses[members]
        return masks.T

    def layout(self, member: int) -> Layout:
        return tuple(coded for coded, uses in zip(self.coded, self._uses, strict=True) if uses[member])

    @cached_property
    def _phrases(self) -> list[pa.Array]:
        """For each run of eight terms, the text of each subset, then the same as a formula's first words."""
        labels = [PLUS + term.label for term in self.terms]
        runs = [labels[first : first + 8] for first in range(0, len(labels), 8)]
        texts = [
            ["".join(label for j, label in enumerate(run) if code >> j & 1) for code in range(2 ** len(run))]
            for run in runs
        ]
        return [pa.array([*own, *(text[len(PLUS) :] for text in own)], pa.large_string()) for own in texts]

    def _joined(self, members: Index, after: str, if_empty: str) -> pa.Array:
        codes = np.packbits(self.present[members], axis=1, bitorder="little")
        parts = []
        is_empty = np.ones(len(codes), bool)
        for phrases, column in zip(self._phrases, codes.T, strict=True):
            parts.append(phrases.take(column + is_empty * (len(phrases) // 2)))
            is_empty &= column == 0
        ending = pa.array([after, if_empty], pa.large_string()).take(is_empty.astype(np.int8))
        return pc.binary_join_element_wise(*parts, ending, pa.scalar("", pa.large_string()))

    def names(self, members: Index) -> pa.Array:
        others = "".join(PLUS + one.label for one in self.other_terms)
        cell = self.whole.spec.cell or ""
        return self._joined(members, others + cell, (others[len(PLUS) :] or self.scope.empty_name) + cell)

    def right_sides(self, members: Index) -> pa.Array:
        if self.whole.mean_form is not None:
            return pa.array([deparse(self.whole.right)] * len(members), pa.large_string())
        terms = self.whole.terms
        always = [f"offset({deparse(offset)})" for offset in terms.offsets]
        always += [terms.strata_label] * bool(terms.strata)
        always += [effect.label for effect in terms.random]
        after = "".join(PLUS + text for text in always) + ("" if terms.intercept else " - 1")
        return self._joined(members, after, self.scope.empty_name + after)

    def with_left(self, left: Expression) -> "Subsets":
        twin = copy(self)
        twin.whole = replace(self.whole, left=left)
        return twin

    def candidate(self, member: int) -> Candidate:
        only = np.array([member])
        left = self.whole.left
        own = self.scope.candidate(np.r_[self.present[member], self.others])
        formula = f"{deparse(left)} ~ {self.right_sides(only)[0]}"
        spec = replace(own.spec, name=str(self.names(only)[0]), formula=formula)
        return replace(own, spec=spec, left=left, right=parse_formula(formula).right)


def without_aliased(design: Design, masks: Mask) -> Mask:
    """`masks` are (members, the design's columns). A penalty identifies its columns, so those stay."""
    shrunk = design.shrunk
    return np.asarray(design.columns.drop_aliased(masks & ~shrunk, centred=False)[0] | (masks & shrunk))
