"""The models of a block: which columns each has, and what it is called."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.design import Design, Layout, columns_of
from glmflow.errors import Faults
from glmflow.language.terms import Term


class Members(ABC):
    """`present` is (members, terms), over `terms`: every term that any member has."""

    named: bool
    terms: list[Term]
    present: Mask

    def __len__(self) -> int:
        return len(self.present)

    @abstractmethod
    def masks(self, members: Index) -> Mask:
        """(members, columns of the pool)."""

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
        keys = [{term.key: term for term in candidate.terms.terms} for candidate in candidates]
        self.terms = list({key: term for own in reversed(keys) for key, term in own.items()}.values())
        self.present = np.array([[term.key in own for term in self.terms] for own in keys], dtype=bool)
        self._masks = np.zeros((len(candidates), len(design.names)), bool)
        for mask, layout in zip(self._masks, self.layouts, strict=True):
            # Which aliased column is the last depends on the model's own order, not the pool's.
            mask[design.columns.independent(columns_of(layout))] = True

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
