"""Comparisons that differ only in the values of the response, as the species of a survey do.

Twins share their rows, columns and masks, so they are planned once and fitted as one batch.
"""

from dataclasses import replace

from glmflow.candidates.block import Block
from glmflow.candidates.circularity import refuse_response_in_parts
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.outcome import likelihood_for, outcome_of
from glmflow.families.links import Power
from glmflow.language.syntax import Name


def can_have_twins(comparison: Comparison, response: str) -> bool:
    if comparison.awaits_search:
        return False
    return all(_takes_any_response(block, Name(response)) for block in comparison.blocks)


def _takes_any_response(block: Block, response: Name) -> bool:
    """The solver scales a power link's coefficients, and a penalty, by the one response that it is given."""
    is_scaled = isinstance(block.likelihood.link, Power) and not block.problem.is_least_squares
    if is_scaled or block.estimates_variances or not block.estimator.maximises_likelihood:
        return False
    return block.candidate.left == response and block.likelihood is block.candidate.likelihood


def twin_of(first: Comparison, old: str, new: str) -> Comparison | None:
    """`first` with the response `new` in place of `old`, unless the rows or the weights would differ."""
    left = Name(new)
    sample = first.sample.with_response(old, new)
    if sample is None:
        return None
    blocks = []
    for block in first.blocks:
        candidate = replace(block.candidate, left=left)
        refuse_response_in_parts(candidate, sample.dataset)
        outcome = outcome_of(candidate, sample.evaluator)
        has_like_trials = (outcome.y.trials is None) == (block.outcome.y.trials is None)
        if not has_like_trials or likelihood_for(candidate, outcome) is not block.likelihood:
            return None
        blocks.append(
            replace(block, candidate=candidate, outcome=outcome, members=block.members.with_left(left))
        )
    return replace(first, sample=sample, blocks=blocks, twin_of=first)
