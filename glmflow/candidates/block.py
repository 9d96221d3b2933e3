"""Candidates that differ only in the columns of their means, and so are fitted as one batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.candidate import PART_KEYS, Candidate
from glmflow.candidates.members import Members
from glmflow.candidates.outcome import Outcome, likelihood_for, outcome_of, typical_size
from glmflow.candidates.part_designs import refuse_distant, refuse_lone_trials
from glmflow.engine.fits import Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.estimators.base import Estimator
from glmflow.estimators.registry import estimator_named
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.language.evaluator import Evaluator
from glmflow.terms.design import CodedTerm, Design, Layout, columns_of, names_of
from glmflow.terms.random_effects import RandomPart, build_random_parts, refuse_unidentified


@dataclass(frozen=True, eq=False)
class Part:
    """A predictor after the mean's: "zero" or "dispersion" with its formula, or a constant own parameter."""

    name: str
    design: Design | None = None
    layout: Layout = ()


@dataclass(frozen=True, eq=False)
class NamedPredictor:
    """One of a block's linear predictors: "mean", "zero", "dispersion", an own parameter or a threshold.

    `position` is its place in `Problem.predictors`, and among a family's `s`. A constant has no `design`.
    The mean's `layout` holds the terms of every member.
    """

    name: str
    position: int
    predictor: Predictor
    design: Design | None
    layout: Layout

    @property
    def slots(self) -> slice:
        """Its place among the coefficients."""
        return self.predictor.slots


@dataclass(frozen=True, eq=False)
class Context:
    """What a block takes from the whole comparison. `marginal`: some candidate has a random effect."""

    evaluator: Evaluator
    marginal: bool
    seed: int


@dataclass(frozen=True, eq=False)
class Block:
    """`candidate` is the first member, or a dredge's global model; it stands for the setting of all."""

    candidate: Candidate
    outcome: Outcome
    likelihood: Likelihood
    design: Design
    members: Members
    parts: list[Part]
    random: list[RandomPart]
    context: Context

    def __len__(self) -> int:
        return len(self.members)

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def method(self) -> str:
        return self.candidate.spec.method

    @property
    def estimator(self) -> Estimator:
        return estimator_named(self.method)

    @cached_property
    def typical_size(self) -> float | None:
        return typical_size(self.likelihood, self.outcome.y)

    @property
    def mean_trials(self) -> float | None:
        """The trials for which an expected proportion is given, where it depends on them."""
        return self.typical_size if self.candidate.spec.hurdle and self.outcome.y.trials is not None else None

    @cached_property
    def problem(self) -> Problem:
        predictors = [Predictor(self.design.columns, 0, self.design.offset)]
        for part in self.parts:
            first, design = predictors[-1].slots.stop, part.design
            if design is None or (len(design.names) == len(design.intercept.names) and not design.offsets):
                predictors.append(Predictor.own(self.design.rows, first))
            else:
                predictors.append(Predictor(design.columns, first, design.offset))
        return Problem(
            self.likelihood,
            self.outcome.y,
            tuple(predictors),
            self.outcome.weights,
            tuple(part.effect for part in self.random),
            tuple(self.design.penalised),
            self.context.marginal,
            self.candidate.reml,
        )

    @cached_property
    def predictors(self) -> dict[str, NamedPredictor]:
        """Every linear predictor by its name, in the order of `problem.predictors`."""
        parts = [Part("mean", self.design, tuple(self.members.coded)), *self.parts]
        return {
            part.name: NamedPredictor(part.name, position, predictor, part.design, part.layout)
            for position, (part, predictor) in enumerate(zip(parts, self.problem.predictors, strict=True))
        }

    @cached_property
    def parameters(self) -> dict[str, NamedPredictor]:
        """The predictor of each own parameter, by the parameter's name, even where `dispersion` models it."""
        own = list(self.predictors.values())[self.family.own]
        return dict(zip(self.family.parameters, own, strict=False))

    def predictors_of(self, members: Index) -> list[NamedPredictor]:
        """`predictors`, with only those terms of the mean that some of `members` have."""
        used = tuple(self.members.coded[j] for j in np.flatnonzero(self.members.uses(members).any(axis=0)))
        return list({**self.predictors, "mean": replace(self.predictors["mean"], layout=used)}.values())

    @cached_property
    def classes(self) -> dict[int, str]:
        """The name of each value, if each row is just one of a few classes. Otherwise empty."""
        values = self.family.classes(self.outcome.y)
        return dict(zip(values, self.outcome.levels or map(str, values), strict=False))

    @property
    def success(self) -> str | None:
        """The level of a factor whose probability is modelled."""
        levels = self.outcome.levels
        return levels[-1] if levels and self.family.weights_are == "trials" else None

    @property
    def rows_are_independent(self) -> bool:
        """Whether the coefficients alone give each row's distribution, whatever the other rows hold."""
        return not self.random

    @property
    def is_penalised(self) -> bool:
        """Whether some member maximises a penalised likelihood, so that a larger model may fit worse."""
        return bool(self.design.penalised)

    @property
    def estimates_variances(self) -> bool:
        """Whether a search over variances, of groups or of penalties, surrounds that for coefficients."""
        return self.is_penalised or not self.rows_are_independent

    @cached_property
    def parametric_columns(self) -> Mask:
        """Over the mean's columns: those whose coefficients have a meaning of their own."""
        mask = np.ones(len(self.design.names), bool)
        mask[columns_of(tuple(coded for coded in self.members.coded if not coded.is_parametric))] = False
        return mask

    def is_parametric(self, member: int) -> bool:
        """Whether every term of a member's mean is."""
        return all(coded.is_parametric for coded in self.members.layout(member))

    def parametric_terms(self, member: int) -> Layout:
        """The parametric terms of a member's mean, without the intercept."""
        return tuple(coded for coded in self.members.layout(member) if coded.term and coded.is_parametric)

    def estimates(self, coded: CodedTerm) -> bool:
        """Whether a term has coefficients: an intercept has none where the family supplies its own."""
        return coded.term is not None or not self.family.intercepts

    def spanning_columns(self, mask: Mask) -> Index:
        """The mean's columns that span a fit with this `mask`. The family's intercepts count as a column."""
        used = mask[self.mean].copy()
        used[self.design.intercept.columns] |= bool(self.family.intercepts)
        return np.flatnonzero(used)

    def unestimable_rows(self, seen: Index | Mask, unseen: Index | Mask) -> Mask:
        """Which `unseen` rows are of a class that has an intercept of its own, and no row among `seen`."""
        values: Array = self.outcome.y.values
        if not self.family.intercepts:
            return np.zeros(len(values[unseen]), bool)
        return ~np.isin(values[unseen], values[seen])

    @property
    def mean(self) -> slice:
        """The mean's place among the coefficients."""
        return self.problem.mean.slots

    def masks(self, members: Index) -> Mask:
        """Over all coefficients: outside the mean, every member estimates the same ones."""
        masks = np.ones((len(members), self.problem.size), bool)
        masks[:, self.mean] = self.members.masks(members)
        for part, predictor in zip(self.parts, self.problem.predictors[1:], strict=True):
            if part.design is not None:
                masks[:, predictor.slots] = part.design.mask_of(part.layout)
        masks[:, self.absorbed] = False
        return masks

    @cached_property
    def absorbed(self) -> Index:
        """The intercepts, of the mean and of a dispersion formula, whose place thresholds take."""
        designs = (self.design, *(part.design for part in self.parts)) if self.family.has_thresholds else ()
        found = zip(designs, self.problem.predictors, strict=False)
        return np.array([one.first for design, one in found if design is not None], np.intp)

    def layout(self, member: int) -> Layout:
        """The terms of a member's mean. Thresholds take the place of its intercept."""
        return self._estimated(self.members.layout(member))

    def _estimated(self, layout: Layout) -> Layout:
        return tuple(coded for coded in layout if coded.term) if self.family.has_thresholds else layout

    def reported(self, member: int) -> tuple[list[str], list[str], Index]:
        """The part, name and position of each coefficient that a table lists. A smooth's are left out."""
        layout = tuple(coded for coded in self.layout(member) if not coded.smooths)
        runs = [("mean", names_of(layout), columns_of(layout))]
        for k, (part, predictor) in enumerate(zip(self.parts, self.problem.predictors[1:], strict=True)):
            if part.design is not None:
                own = self._estimated(part.layout)
                runs.append((part.name, names_of(own), predictor.first + columns_of(own)))
            elif self.family.has_thresholds:
                runs.insert(k, ("mean", [part.name], np.array([predictor.first])))
        parts = [part for part, names, _ in runs for _ in names]
        return (
            parts,
            [name for _, names, _ in runs for name in names],
            np.concatenate([at for _, _, at in runs]),
        )

    def predictors_on(self, evaluator: Evaluator, members: Index) -> tuple[Predictor, ...]:
        """The linear predictors of `members` on other rows, without random effects."""
        used = tuple(self.members.coded[j] for j in np.flatnonzero(self.members.uses(members).any(axis=0)))
        predictors = []
        for part, fitted in zip(
            [Part("mean", self.design, used), *self.parts], self.problem.predictors, strict=True
        ):
            if part.design is None or fitted.constant:
                predictors.append(Predictor.own(len(evaluator.frame), fitted.first))
            else:
                columns = ModelMatrix(part.design.values_on(evaluator, columns_of(part.layout)))
                predictors.append(Predictor(columns, fitted.first, part.design.offset_on(evaluator)))
        return tuple(predictors)

    def solve(self, batch: Batch, *, roots: bool = False) -> Fits:
        """Fit any batch over this block's columns, by the block's method."""
        return self.estimator.fit(self, batch, roots=roots)


def build_block(
    candidates: Sequence[Candidate], context: Context, choose: Callable[[Design], Members]
) -> Block:
    first, evaluator = candidates[0], context.evaluator
    outcome = outcome_of(first, evaluator)
    likelihood = likelihood_for(first, outcome)
    design = Design(
        evaluator, first.terms.offsets, any(candidate.terms.intercept for candidate in candidates)
    )
    members = choose(design)
    with first.blamed():
        design.offset_on(evaluator)  # a faulty offset is refused here, with its line
        random = build_random_parts(first.terms.random, evaluator)
        refuse_unidentified(random, likelihood, outcome.y)
        if first.spec.hurdle and outcome.y.trials is not None:
            refuse_lone_trials(design, outcome.y.trials)
    names = list(likelihood.family.parts)
    if "dispersion" in first.parts and "dispersion" not in names:
        names[0] = "dispersion"
    return Block(
        first,
        outcome,
        likelihood,
        design,
        members,
        [_part(first, name, evaluator) for name in names],
        random,
        context,
    )


def _part(candidate: Candidate, name: str, evaluator: Evaluator) -> Part:
    if name not in candidate.parts:
        return Part(name)
    terms = candidate.parts[name]
    with candidate.blamed(
        next(key for key, part in PART_KEYS.items() if part == name and getattr(candidate.spec, key))
    ):
        design = Design(evaluator, terms.offsets, terms.intercept)
        design.offset_on(evaluator)
        layout = design.add_model(terms)
        if candidate.family.has_thresholds:
            refuse_distant(design)
        return Part(name, design, layout)
