"""Candidates that differ only in the columns of their means, and so are fitted as one batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.design import Design
from glmflow.candidates.members import Members
from glmflow.candidates.outcome import Outcome, outcome_of
from glmflow.engine.fit import fit
from glmflow.engine.problem import Batch, Fits, Predictor, Problem
from glmflow.language.evaluator import Evaluator


@dataclass(frozen=True, eq=False)
class Block:
    """`candidate` is the first member, or a dredge's global model; it stands for the setting of all."""

    candidate: Candidate
    outcome: Outcome
    design: Design
    members: Members

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def problem(self) -> Problem:
        design = self.design
        predictors = [Predictor(design.columns, 0, design.offset)]
        for _ in self.candidate.family.parameters:
            predictors.append(Predictor.own(design.rows, predictors[-1].slots.stop))
        return Problem(self.candidate.likelihood, self.outcome.y, tuple(predictors), self.outcome.weights)

    @property
    def mean(self) -> slice:
        """The mean's place among the coefficients."""
        return self.problem.predictors[0].slots

    def masks(self, members: Index) -> Mask:
        """Over all coefficients: every member estimates those outside the mean."""
        masks = np.ones((len(members), self.problem.size), bool)
        masks[:, self.mean] = self.members.masks(members)
        return masks

    def solve(self, batch: Batch, *, roots: bool = False) -> Fits:
        """Fit any batch over this block's columns: its members, or refits of them."""
        return fit(self.problem, batch, roots=roots)


def build_block(
    candidates: Sequence[Candidate], evaluator: Evaluator, choose: Callable[[Design], Members]
) -> Block:
    first = candidates[0]
    outcome = outcome_of(first, evaluator)
    design = Design(
        evaluator, first.terms.offsets, any(candidate.terms.intercept for candidate in candidates)
    )
    members = choose(design)
    with first.blamed():
        design.offset  # noqa: B018 (a faulty offset is refused now, with its line)
    return Block(first, outcome, design, members)
