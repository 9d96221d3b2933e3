"""The models of a block: which columns each has, and what it is called."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.errors import Faults
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression
from glmflow.language.terms import Term
from glmflow.terms.design import CodedTerm, Design, Layout


class Members(ABC):
    """`present` is (members, terms). `coded` holds the intercept, and each coding of a term in use."""

    named: bool
    terms: list[Term]
    present: Mask
    coded: list[CodedTerm]

    def __len__(self) -> int:
        return len(self.present)

    @cached_property
    def coded_alike(self) -> bool:
        """Whether all have an intercept or none has, and a term has the same columns in all that hold it."""
        codings = {(coded.term and coded.term.key, frozenset(coded.columns)) for coded in self.coded}
        intercepts = [j for j, coded in enumerate(self.coded) if coded.term is None]
        everyone = np.arange(len(self) if self.named else 1)
        return len(codings) == len(dict(codings)) and bool(self.uses(everyone)[:, intercepts].all())

    @abstractmethod
    def uses(self, members: Index) -> Mask:
        """(members, coded)."""

    @abstractmethod
    def masks(self, members: Index) -> Mask:
        """(members, columns of the pool), without those that are aliased."""

    @abstractmethod
    def layout(self, member: int) -> Layout:
        """Its coefficients in R's order, aliased ones too."""

    @abstractmethod
    def names(self, members: Index) -> pa.Array: ...

    @abstractmethod
    def right_sides(self, members: Index) -> pa.Array: ...

    @abstractmethod
    def candidate(self, member: int) -> Candidate: ...

    @abstractmethod
    def with_left(self, left: Expression) -> "Members":
        """The same models of another response."""


class Named(Members):
    named = True

    def __init__(self, candidates: Sequence[Candidate], design: Design) -> None:
        self.candidates = candidates
        self.layouts = []
        faults = Faults()
        for candidate in candidates:
            with faults.gathering(), candidate.blamed():
                self.layouts.append(design.add_model(candidate.terms))
        faults.raise_any()
        self.coded = list(dict.fromkeys(coded for layout in self.layouts for coded in layout))
        first_spellings: dict[object, Term] = {}
        for term in (coded.term for coded in self.coded if coded.term is not None):
            first_spellings.setdefault(term.key, term)
        self.terms = list(first_spellings.values())
        keys = [{term.key for term in candidate.terms.terms} for candidate in candidates]
        self.present = np.array([[term.key in own for term in self.terms] for own in keys], dtype=bool)
        uses = [[coded in own for coded in self.coded] for own in map(set, self.layouts)]
        self._uses = np.array(uses, dtype=bool).reshape(len(candidates), len(self.coded))
        self._masks = np.array([design.mask_of(layout) for layout in self.layouts])

    def uses(self, members: Index) -> Mask:
        return self._uses[members]

    def masks(self, members: Index) -> Mask:
        return self._masks[members]

    def layout(self, member: int) -> Layout:
        return self.layouts[member]

    def names(self, members: Index) -> pa.Array:
        return pa.array([one.name for one in self.candidates], pa.large_string()).take(members)

    def right_sides(self, members: Index) -> pa.Array:
        return pa.array([deparse(one.right) for one in self.candidates], pa.large_string()).take(members)

    def candidate(self, member: int) -> Candidate:
        return self.candidates[member]

    def with_left(self, left: Expression) -> "Named":
        twin = copy(self)
        twin.candidates = [replace(candidate, left=left) for candidate in self.candidates]
        return twin
