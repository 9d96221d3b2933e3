"""A block from its candidates: the response, the model matrices and the random effects, each checked."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from glmflow.candidates.block import Block, Context, Part
from glmflow.candidates.candidate import PART_KEYS, Candidate
from glmflow.candidates.exposure import has_log_scale, refuse_unlogged
from glmflow.candidates.members import Members
from glmflow.candidates.outcome import likelihood_for, outcome_of
from glmflow.candidates.part_designs import refuse_distant, refuse_distant_slopes, refuse_lone_trials
from glmflow.candidates.survival import refuse_constant_in_strata
from glmflow.families.base import Family
from glmflow.language.evaluator import Evaluator
from glmflow.language.structures import StructureCall
from glmflow.terms.design import Design
from glmflow.terms.random_effects import build_random_parts, refuse_unidentified

if TYPE_CHECKING:
    from glmflow.terms.covariance.placement import Placed


def build_block(
    candidates: Sequence[Candidate], context: Context, choose: Callable[[Design], Members]
) -> Block:
    """`candidates` share one setting. `choose` adds their terms to the mean's pool, and names the members."""
    if candidates[0].mean_form is None:
        return _linear_block(candidates, context, choose)
    from glmflow.candidates.nonlinear_block import nonlinear_block

    return nonlinear_block(candidates[0], context, lambda inputs: _linear_block([inputs], context, choose))


def _linear_block(
    candidates: Sequence[Candidate], context: Context, choose: Callable[[Design], Members]
) -> Block:
    first = candidates[0]
    evaluator = context.evaluator
    outcome = outcome_of(first, evaluator)
    likelihood = likelihood_for(first, outcome)
    family = likelihood.family
    has_intercept = any(candidate.terms.intercept for candidate in candidates)
    design = Design(evaluator, first.terms.offsets, has_intercept, as_given=first.mean_form is not None)
    members = choose(design)
    with first.blamed():
        design.offset_on(evaluator)  # a faulty offset is refused here, with its line
        if has_log_scale(likelihood, outcome):
            refuse_unlogged(first.terms.offsets, evaluator)
        random = build_random_parts(first.terms.random, evaluator, partial(_placed_effect, context))
        refuse_distant_slopes(random)
        if not first.tells_rows_from_effects:
            refuse_unidentified(random, likelihood, outcome.y)
        if outcome.y.strata is not None:
            refuse_constant_in_strata(design, outcome.y.strata)
        if family.truncates and outcome.y.trials is not None:
            refuse_lone_trials(design, outcome.y.trials)
    correlation = None
    if first.correlation:
        from glmflow.candidates.correlation import placed_residuals

        with first.blamed("correlation"):
            correlation = placed_residuals(first.correlation, random, context)
    return Block(
        candidate=first,
        outcome=outcome,
        likelihood=likelihood,
        design=design,
        members=members,
        parts=[_part(first, family, name, evaluator) for name in family.parts],
        random=random,
        context=context,
        correlation=correlation,
    )


def _placed_effect(context: Context, call: StructureCall) -> "Placed":
    from glmflow.candidates.structures import placed

    return placed(call, context, residual=False)


def _part(candidate: Candidate, family: Family, name: str, evaluator: Evaluator) -> Part:
    """An own parameter that a `dispersion` formula models goes by that formula's name."""
    formula = "dispersion" if name == family.dispersion_part else name
    if formula not in candidate.parts:
        return Part(name)
    terms = candidate.parts[formula]
    key = next(key for key, part in PART_KEYS.items() if part == formula and getattr(candidate.spec, key))
    with candidate.blamed(key):
        design = Design(evaluator, terms.offsets, terms.intercept)
        design.offset_on(evaluator)
        layout = design.add_model(terms)
        if family.intercepts:
            refuse_distant(design)
        return Part(formula, design, layout)
