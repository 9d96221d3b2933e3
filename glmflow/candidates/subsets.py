"""The members of a dredge, kept as a table of which terms each has."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.lattice import allowed_subsets, rules_of
from glmflow.candidates.members import Members
from glmflow.candidates.subset_lookup import SubsetLookup
from glmflow.engine.model_matrix import distinct_rows
from glmflow.errors import located, refusal
from glmflow.language.coding import full_codings
from glmflow.language.deparse import deparse
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Expression
from glmflow.language.terms import Term
from glmflow.spec.schema import Spec
from glmflow.terms.design import Design, Layout
from glmflow.terms.random_effects import covariance_key

PLUS = " + "


class Subsets(Members):
    """`repeats` holds the subsets that are left out because a named model, or a smaller one, is the same.

    `redundant` lists the terms that add nothing to some subset, which would else have its weight twice.
    """

    named = False

    def __init__(self, whole: Candidate, named: Sequence[Candidate], spec: Spec, design: Design) -> None:
        self.whole = whole
        self.design = design
        self.terms = list(whole.terms.terms)
        with located(spec.place("dredge"), "the dredge"):
            allowed = allowed_subsets(rules_of(self.terms, spec, design.evaluator))
        repeated = np.zeros(len(allowed), bool)
        shared = _shared_by_subsets(whole, design) if named else None
        for candidate in named:
            if candidate.kind == whole.kind and _shared_by_subsets(candidate, design) == shared:
                repeated |= self._holding_only(allowed, {term.key for term in candidate.terms.terms})
        self.present = allowed
        self.coded = [design.intercept] if whole.terms.intercept else []
        self._uses: list[Mask] = [np.broadcast_to(True, len(self))] * len(self.coded)
        with whole.blamed():
            self._add_codings()
        self.redundant: list[Term] = []
        for term, holders in self._adding_nothing():
            self.redundant.append(term)
            repeated[holders] = True
        self.repeats = allowed[repeated]
        if repeated.any():
            self.present = allowed[~repeated]
            self._uses = [uses[~repeated] for uses in self._uses]
        for candidate in named:
            if self.find(candidate.name) is not None:
                with candidate.blamed():
                    raise refusal("its name is also the name of another model, in the dredge.", "Rename it.")

    def _holding_only(self, present: Mask, keys: set[object]) -> Mask:
        wanted = np.array([term.key in keys for term in self.terms], dtype=bool)
        if wanted.sum() != len(keys):
            return np.zeros(len(present), bool)
        return np.asarray(np.all(present == wanted, axis=1))

    def _add_codings(self) -> None:
        """A factor's columns depend on the other terms, so one term may have several codings."""
        codings = full_codings(self.terms, self.whole.terms.intercept, self.design.is_factor, self.present)
        for term, full, holders in zip(self.terms, codings, self.present.T, strict=True):
            held = full[holders] if full.any() else full[: int(holders.any())]
            variants = distinct_rows(held)[0][::-1] if (held != held[:1]).any() else held[:1]
            for variant in variants:  # the widest first, so that the pool keeps each model's order
                self.coded.append(self.design.add(term, variant))
                self._uses.append(
                    holders if len(variants) == 1 else holders & np.all(full == variant, axis=1)
                )

    def _adding_nothing(self) -> Iterator[tuple[Term, Index]]:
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
        keys = {term.label: term.key for term in self.terms}
        labels = [] if name == self._empty_name else _split(name, list(keys))
        if labels is None:
            return None
        members = np.flatnonzero(self._holding_only(self.present, {keys[label] for label in labels}))
        return int(members[0]) if len(members) else None

    def uses(self, members: Index) -> Mask:
        by_term = np.array([uses[members] for uses in self._uses], dtype=bool)
        return by_term.reshape(len(self.coded), len(members)).T

    def masks(self, members: Index) -> Mask:
        masks = self.with_aliased(members)
        shrunk = self.design.shrunk
        return self.design.columns.drop_aliased(masks & ~shrunk, centred=False)[0] | (masks & shrunk)

    def with_aliased(self, members: Index) -> Mask:
        masks = np.zeros((len(self.design.names), len(members)), bool)
        for coded, uses in zip(self.coded, self._uses, strict=True):
            masks[coded.columns] |= uses[members]
        return masks.T

    def layout(self, member: int) -> Layout:
        return tuple(coded for coded, uses in zip(self.coded, self._uses, strict=True) if uses[member])

    @property
    def _empty_name(self) -> str:
        return "1" if self.whole.terms.intercept else "0"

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

    def _joined(self, members: Index, after: str) -> pa.Array:
        codes = np.packbits(self.present[members], axis=1, bitorder="little")
        parts = []
        is_empty = np.ones(len(codes), bool)
        for phrases, column in zip(self._phrases, codes.T, strict=True):
            parts.append(phrases.take(column + is_empty * (len(phrases) // 2)))
            is_empty &= column == 0
        ending = pa.array([after, self._empty_name + after], pa.large_string()).take(is_empty.astype(np.int8))
        return pc.binary_join_element_wise(*parts, ending, pa.scalar("", pa.large_string()))

    def names(self, members: Index) -> pa.Array:
        return self._joined(members, "")

    def right_sides(self, members: Index) -> pa.Array:
        terms = self.whole.terms
        always = [f"offset({deparse(offset)})" for offset in terms.offsets]
        always += [terms.strata_label] * bool(terms.strata)
        always += [effect.label for effect in terms.random]
        after = "".join(PLUS + text for text in always)
        return self._joined(members, after if terms.intercept else f"{after} - 1")

    def with_left(self, left: Expression) -> "Subsets":
        twin = copy(self)
        twin.whole = replace(self.whole, left=left)
        return twin

    def candidate(self, member: int) -> Candidate:
        only = np.array([member])
        whole = self.whole
        name = str(self.names(only)[0])
        formula = f"{deparse(whole.left)} ~ {self.right_sides(only)[0]}"
        kept = tuple(term for term, held in zip(self.terms, self.present[member], strict=True) if held)
        smooths = tuple(
            call for call in whole.terms.smooths if any(term.variables == (call,) for term in kept)
        )
        return replace(
            whole,
            spec=replace(whole.spec, name=name, formula=formula),
            right=parse_formula(formula).right,
            terms=replace(whole.terms, terms=kept, smooths=smooths),
        )


def _split(name: str, labels: list[str]) -> list[str] | None:
    """A name as the labels that it joins. A label may itself hold a plus, inside its parentheses."""
    found = []
    rest = name + PLUS
    while rest:
        label = next((label for label in labels if rest.startswith(label + PLUS)), None)
        if label is None:
            return None
        found.append(label)
        rest = rest.removeprefix(label + PLUS)
    return found


def _shared_by_subsets(candidate: Candidate, design: Design) -> tuple[bool, Hashable]:
    """The intercept and the random effects, which a dredge never drops."""
    with candidate.blamed():
        return candidate.terms.intercept, covariance_key(candidate.terms.random, design.evaluator)
