"""A block whose mean is a function of parameters, each of which is a named predictor."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Index, Mask, some_rows
from glmflow.candidates.block import Block, Context, NamedPredictor, Part
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.nonlinear import NonlinearCandidate
from glmflow.candidates.structures import placed
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.predictor import NonlinearPredictor
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.errors import refusal, some_names
from glmflow.families.links import LINKS
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.terms import Terms
from glmflow.language.values import Factor, Matrix
from glmflow.terms.design import CodedTerm, Design, Layout
from glmflow.terms.random_effects import build_random_parts, refuse_unidentified, spans

CURVE_SECONDS = 3e-4  # for the steps of a fit
INTEGRAL_SECONDS = 0.02  # and for each random effect, whose members are fitted one by one
NODE_SECONDS = 4e-6  # and for each row, at each node of their quadrature


class SharedColumns(NamedTuple):
    """Of one comparison, whose curves often give their parameters the same few formulas."""

    designs: dict[Terms, tuple[Design, Layout]]
    stacks: dict[Hashable, ModelMatrix]


_SHARED: WeakKeyDictionary[Context, SharedColumns] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class NonlinearBlock(Block):
    """`design` holds the function's inputs, whose terms have no coefficients.

    Its `likelihood` has the link of the family's own scale, and the mean's predictor takes the function's
    value there. So limits stay inside the response's range, as they do for a linear model.
    """

    candidate: NonlinearCandidate
    formulas: list[Part] = field(kw_only=True)  # of the parameters

    @cached_property
    def mean_predictor(self) -> NonlinearPredictor:
        function = self.candidate.function
        matrices = [part.design.columns for part in self.formulas if part.design is not None]
        stacks = _SHARED.setdefault(self.context, SharedColumns({}, {})).stacks
        key = function.inputs, *matrices
        if key not in stacks:
            stacks[key] = ModelMatrix(np.vstack([own.values for own in (self.design.columns, *matrices)]))
        return NonlinearPredictor(
            stacks[key],
            function=function,
            widths=tuple(map(len, matrices)),
            scale="log" if self.family.models_logarithm else self.family.scale,
            start=tuple(self.candidate.spec.start.get(name, np.nan) for name in function.parameters),
            varying=tuple(function.parameters.index(part.predictor) for part in self.random),
        )

    @cached_property
    def predictors(self) -> dict[str, NamedPredictor]:
        """The parameters follow the inputs, which stand under "mean", and all have position 0."""
        others = dict(super().predictors)
        inputs = replace(others.pop("mean"), predictor=Predictor(self.design.columns))
        pairs = zip(self.formulas, self.mean_predictor.parameters, strict=True)
        own = {part.name: NamedPredictor(part.name, 0, one, part.design, part.layout) for part, one in pairs}
        return {"mean": inputs, **own, **others}

    def composed(self, predictors: Sequence[Predictor]) -> tuple[Predictor, ...]:
        count = 1 + len(self.formulas)
        return self.mean_predictor.on(predictors[:count]), *predictors[count:]

    def with_designs(self, designs: Mapping[str, Design]) -> Self:
        formulas = [replace(part, design=designs[part.name]) for part in self.formulas]
        return replace(super().with_designs(designs), formulas=formulas)

    def estimates(self, coded: CodedTerm) -> bool:
        return coded.term is None or coded not in self.members.coded

    def masks(self, members: Index) -> Mask:
        masks = super().masks(members)
        masks[:, self.predictors["mean"].slots] = False
        return masks

    @cached_property
    def parametric_columns(self) -> Mask:
        return np.ones(len(self.mean_predictor.columns), bool)

    def with_null_mean(self, batch: Batch) -> tuple[Problem, Batch]:
        """A curve has no intercept of its own, so it is set against a constant."""
        rows = len(self.problem.y)
        own = (Predictor.own(rows, k) for k in range(1, len(self.problem.predictors)))
        problem = replace(self.problem, predictors=(Predictor(ModelMatrix(np.ones((1, rows)))), *own))
        masks = np.tile(np.arange(problem.size) == 0, (len(batch), 1))
        held = None if batch.held is None else batch.held[:, self.mean.stop - 1 :]
        return problem, replace(batch, masks=masks, held=held)

    @property
    def null_effects(self) -> tuple[RandomEffect, ...]:
        """The parameters' random intercepts all come to one."""
        return self.problem.random[:1]

    def problem_to_probe(self, enough_rows: int) -> Problem:
        """Its model matrix must be worked out."""
        return self.problem.take(some_rows(len(self.problem.y), enough_rows, np.random.default_rng(0)))

    @property
    def mean_seconds(self) -> float:
        effects = len(self.random)
        nodes: int = 5**effects
        return CURVE_SECONDS + NODE_SECONDS * len(self.problem.y) * nodes + INTEGRAL_SECONDS * effects

    def mean_note(self, fits: Fits, member: int) -> str:
        ran = np.isinf(fits.variances[member])
        open_ended = [name for name in self.candidate.mean_parts if ran[self.predictors[name].slots].any()]
        match int(fits.endings[member]):
            case Ending.BOUNDARY if open_ended:
                return (
                    f"The data do not determine {some_names(open_ended)}: the curve fits as well at a limit, "
                    "as when it never levels off. The likelihood is that limit's. "
                    "Try a curve with fewer parameters."
                )
            case Ending.EDGE:
                return "A fitted mean is at the edge of the response's range, so standard errors are rough."
            case Ending.NOT_CONVERGED:
                advice = "Try a curve of another shape, or give `start`."
                return f"The search for the maximum did not settle. {advice}"
            case Ending.NO_START if np.ptp(self.outcome.y.observed) > 0:
                return (
                    "No parameters were found under which every row could occur. Look for a row whose mean "
                    "must be 0 though its response is not, or give `start`."
                )
        return ""


def nonlinear_block(candidate: Candidate, context: Context, build: Callable[[Candidate], Block]) -> Block:
    """`build` makes the block of a linear model in the inputs, which has all but the parameters."""
    assert isinstance(candidate, NonlinearCandidate)
    evaluator = context.evaluator
    with candidate.blamed():
        _check_inputs(candidate, evaluator)
    linear = build(replace(candidate, terms=replace(candidate.terms, random=())))
    likelihood = replace(linear.likelihood, link=LINKS[linear.family.scale])
    designs = _SHARED.setdefault(context, SharedColumns({}, {})).designs
    formulas, random = [], []
    with candidate.blamed("parameters"):
        for name in candidate.mean_parts:
            terms = candidate.parts[name]
            if terms not in designs:
                design = Design(evaluator, (), terms.intercept)
                designs[terms] = design, design.add_model(terms)
            design, layout = designs[terms]
            formulas.append(Part(name, design, layout))
            for part in build_random_parts(
                terms.random, evaluator, partial(placed, context=context, residual=False)
            ):
                if not spans(design.columns.values, part.effect.columns):
                    cause = f"the random intercept of `{name}` needs a fixed one to vary about."
                    raise refusal(cause, "Remove the `0 +` or `- 1`.")
                random.append(replace(part, names=[name], predictor=name))
        refuse_unidentified(random, likelihood, linear.outcome.y)
    shared = {one.name: getattr(linear, one.name) for one in fields(linear)}
    own: dict[str, Any] = {"candidate": candidate, "likelihood": likelihood, "random": random}
    return NonlinearBlock(**(shared | own), formulas=formulas)


def _check_inputs(candidate: NonlinearCandidate, evaluator: Evaluator) -> None:
    for one in candidate.function.inputs:
        if isinstance(evaluator.value(one), Factor | Matrix):
            first = candidate.mean_parts[0]
            raise refusal(
                f"`{deparse(one)}` is not one column of numbers, so the mean's arithmetic cannot use it.",
                f"Let a parameter depend on it, as in `parameters: {{{first}: ~ {deparse(one)}}}`.",
                excerpt=one.excerpt,
            )
