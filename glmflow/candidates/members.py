"""The models of a block: which columns each has, and what it is called."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.design import CodedTerm, Design, Layout
from glmflow.errors import Faults
from glmflow.language.terms import Term


class Members(ABC):
    """`present` is (members, terms). `coded` holds the intercept, and each coding of a term in use."""

    named: bool
    terms: list[Term]
    present: Mask
    coded: list[CodedTerm]

    def __len__(self) -> int:
        return len(self.present)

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
    def formulas(self, members: Index) -> pa.Array: ...

    @abstractmethod
    def candidate(self, member: int) -> Candidate: ...


class Named(Members):
    named = True

    def __init__(self, candidates: Sequence[Candidate], design: Design) -> None:
        self.candidates, self.layouts = candidates, []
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
        self._masks = np.array([design.mask_of(layout) for layout in self.layouts])

    def uses(self, members: Index) -> Mask:
        uses = [[coded in self.layouts[i] for coded in self.coded] for i in members]
        return np.array(uses, dtype=bool).reshape(len(members), len(self.coded))

    def masks(self, members: Index) -> Mask:
        return self._masks[members]

    def layout(self, member: int) -> Layout:
        return self.layouts[member]

    def names(self, members: Index) -> pa.Array:
        return pa.array([self.candidates[i].name for i in members], pa.large_string())

    def formulas(self, members: Index) -> pa.Array:
        return pa.array([self.candidates[i].formula for i in members], pa.large_string())

    def candidate(self, member: int) -> Candidate:
        return self.candidates[member]
