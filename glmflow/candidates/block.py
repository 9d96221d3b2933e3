"""Candidates that differ only in the columns of their means, and so are fitted as one batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.members import Members
from glmflow.candidates.outcome import Outcome
from glmflow.engine.fits import Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.estimators.base import Estimator
from glmflow.estimators.registry import estimator_named
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.language.evaluator import Evaluator
from glmflow.language.structures import StructureCall
from glmflow.spec.schema import Spec
from glmflow.terms.design import CodedTerm, Design, Layout, columns_of, names_of
from glmflow.terms.random_effects import RandomPart

if TYPE_CHECKING:
    from glmflow.data.trees import Tree
    from glmflow.terms.covariance.placement import Placed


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

    def on(self, evaluator: Evaluator) -> Predictor:
        """The same predictor on other rows. Only the variables of `layout` are needed there."""
        first = self.predictor.first
        if self.design is None or self.predictor.constant:
            return Predictor.own(len(evaluator.frame), first)
        model_matrix = ModelMatrix(self.design.values_on(evaluator, columns_of(self.layout)))
        return Predictor(model_matrix, first, self.design.offset_on(evaluator))


@dataclass(frozen=True, eq=False)
class Context:
    """What a block takes from the whole comparison."""

    evaluator: Evaluator
    spec: Spec
    tree: "Tree | None" = None
    structures: dict[tuple[StructureCall, bool], "Placed"] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.spec.seed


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
    correlation: "Placed | None" = None  # of the residuals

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
        """The trials, or the precision, of a row that has none of its own."""
        return self.family.mean_trials or self.outcome.y.typical_size

    @property
    def mean_trials(self) -> float | None:
        """The trials for which an expected proportion is given, where it depends on them."""
        return self.family.mean_trials

    @cached_property
    def mean_predictor(self) -> Predictor:
        return Predictor(self.design.columns, 0, self.design.offset)

    @cached_property
    def problem(self) -> Problem:
        predictors = [self.mean_predictor]
        for part in self.parts:
            first = predictors[-1].slots.stop
            if part.design is None or part.design.is_constant:
                predictors.append(Predictor.own(self.design.rows, first))
            else:
                predictors.append(Predictor(part.design.columns, first, part.design.offset))
        return Problem(
            likelihood=self.likelihood,
            y=self.outcome.y,
            predictors=tuple(predictors),
            weights=self.outcome.weights,
            random=tuple(part.effect for part in self.random),
            penalties=tuple(self.design.penalties),
            quadrature=None if self.candidate.spec.quadrature == "auto" else self.candidate.spec.quadrature,
            correlation=self.correlation.of_residuals if self.correlation else None,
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
        own = list({named.position: named for named in self.predictors.values()}.values())[self.family.own]
        return dict(zip(self.family.parameters, own, strict=True))

    def predictors_of(self, members: Index) -> list[NamedPredictor]:
        """`predictors`, with only those terms of the mean that some of `members` have."""
        used = tuple(self.members.coded[j] for j in np.flatnonzero(self.members.uses(members).any(axis=0)))
        return self._with_mean(used)

    def _with_mean(self, layout: Layout) -> list[NamedPredictor]:
        mean = replace(self.predictors["mean"], layout=layout)
        return list((self.predictors | {"mean": mean}).values())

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
        return self.candidate.rows_are_independent

    @property
    def effects_add(self) -> bool:
        """Whether all its random effects, if any, come to one normal variable on the link scale."""
        return all(part.is_on_link_scale for part in self.random)

    @property
    def is_penalised(self) -> bool:
        """Whether some member maximises a penalised likelihood, so that a larger model may fit worse."""
        return self.design.is_penalised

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

    @cached_property
    def without_terms(self) -> Mask:
        """Over the members: those with no term in any part. They may have offsets and random effects."""
        in_other_parts = any(terms.terms for terms in self.candidate.parts.values())
        return np.asarray(~self.members.present.any(axis=1) & (not in_other_parts))

    def is_parametric(self, member: int) -> bool:
        """Whether every term of a member's mean is."""
        return all(coded.is_parametric for coded in self.members.layout(member))

    def parametric_terms(self, member: int) -> Layout:
        """The parametric terms of a member's mean, without the intercept."""
        return tuple(coded for coded in self.members.layout(member) if coded.term and coded.is_parametric)

    def estimates(self, coded: CodedTerm) -> bool:
        """Whether a term has coefficients: an intercept has none where the family supplies its own."""
        return coded.term is not None or self.family.has_intercept

    def spanning_columns(self, mask: Mask) -> Index:
        """The mean's columns that span a fit with this `mask`. The family's intercepts count as a column."""
        used = mask[self.mean].copy()
        used[self.design.intercept.columns] |= not self.family.has_intercept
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
        mean, *others = self.predictors.values()
        masks[:, mean.slots] = self.members.masks(members)
        for named in others:
            if named.design is not None:
                masks[:, named.slots] = named.design.mask_of(named.layout)
        masks[:, self.absorbed] = False
        return masks

    @cached_property
    def absorbed(self) -> Index:
        """The intercepts, of the mean and of other formulas, whose place the family's own take."""
        slots = [
            named.slots.start + column
            for named in self.predictors.values()
            if named.design is not None and not self.estimates(named.design.intercept)
            for column in named.design.intercept.columns
        ]
        return np.array(slots, np.intp)

    def layout(self, member: int) -> Layout:
        """The terms of a member's mean that have coefficients."""
        return tuple(filter(self.estimates, self.members.layout(member)))

    def reported(self, member: int) -> tuple[list[str], list[str], Index]:
        """The part, name and position of each coefficient that a table lists. A smooth's are left out."""
        parts = ["mean"] * len(self.family.intercepts)
        names = list(self.family.intercepts)
        slots = [self.predictors[name].slots.start for name in names]
        for named in self._with_mean(self.members.layout(member)):
            listed = tuple(coded for coded in named.layout if self.estimates(coded) and coded.is_parametric)
            parts += [named.name] * len(names_of(listed))
            names += names_of(listed)
            slots += (named.slots.start + columns_of(listed)).tolist()
        return parts, names, np.array(slots, np.intp)

    def predictors_on(self, evaluator: Evaluator, members: Index) -> tuple[Predictor, ...]:
        """The linear predictors of `members` on other rows, without random effects."""
        return self.composed([named.on(evaluator) for named in self.predictors_of(members)])

    def composed(self, predictors: Sequence[Predictor]) -> tuple[Predictor, ...]:
        """Those of `problem` on some rows, from each of the named `predictors` there."""
        return tuple(predictors)

    def with_designs(self, designs: Mapping[str, Design]) -> Self:
        """With other columns, in the same places, for the named predictors that have formulas."""
        parts = [replace(part, design=designs.get(part.name)) for part in self.parts]
        return replace(self, design=designs.get("mean", self.design), parts=parts)

    def with_null_mean(self, batch: Batch) -> tuple[Problem, Batch]:
        """Each member with only the mean's intercept to estimate, if it has one. The rest keep `held`."""
        intercept = np.zeros(self.problem.size, bool)
        intercept[self.design.intercept.columns] = True
        return self.problem, replace(batch, masks=batch.masks & intercept)

    @property
    def null_effects(self) -> tuple[RandomEffect, ...]:
        """The random effects that are left beside a constant mean."""
        return self.problem.random

    def problem_to_probe(self, enough_rows: int) -> Problem:
        """For a rough look at the likelihood's shape: on `enough_rows`, if all would be dear."""
        return self.problem

    @property
    def mean_seconds(self) -> float:
        """What a member's mean costs beyond a model matrix's, as `costs.py` guesses."""
        return 0

    def mean_note(self, fits: Fits, member: int) -> str:
        """What the form of the mean has to say of how a fit ended, if anything."""
        return ""

    def solve(self, batch: Batch, *, roots: bool = False) -> Fits:
        """Fit any batch over this block's columns, by the block's method."""
        return self.estimator.fit(self, batch, roots=roots)
