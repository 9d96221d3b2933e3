"""Whether one block's models can be nested in another's, judged by all but the columns of their means."""

from dataclasses import dataclass

import numpy as np

from glmflow.candidates.block import Block, NamedPredictor
from glmflow.language.deparse import deparse
from glmflow.language.transform import unwrapped
from glmflow.selection.correlations import correlation_obstacle
from glmflow.selection.random_nesting import random_obstacle
from glmflow.selection.sets import same_values
from glmflow.selection.spaces import joint_space
from glmflow.terms.design import Design


@dataclass(frozen=True)
class Relation:
    """`obstacle` says why the smaller cannot be nested. With `boundary`, it lies on the larger's edge."""

    obstacle: str | None = None
    boundary: bool = False


def relation(small: Block, large: Block) -> Relation:
    a, b = small.candidate, large.candidate
    if unwrapped(a.left) != unwrapped(b.left):
        return Relation(f"their left sides differ (`{deparse(a.left)}` and `{deparse(b.left)}`)")
    if not (small.estimator.maximises_likelihood and large.estimator.maximises_likelihood):
        return Relation("only maximum-likelihood fits have a likelihood ratio")
    if not a.family.is_within(b.family):
        return Relation(f"the {a.family.name} family is not a special case of the {b.family.name}")
    if not same_values(small.outcome.y.strata, large.outcome.y.strata):
        return Relation("their strata differ")
    if a.family.support.measure != b.family.support.measure:
        return Relation("only one of them gives zero a probability of its own")
    if a.mean_form != b.mean_form:
        return Relation("their means are different functions")
    for name in a.parameter_formulas:
        if not _within(small.predictors[name], large.predictors[name], small, at_limit=False):
            return Relation(f"the smaller's formula for `{name}` is not within the larger's")
    if a.likelihood.link.name != b.likelihood.link.name:
        return Relation(f"their links differ ({a.likelihood.link.name} and {b.likelihood.link.name})")
    ours, theirs = ((o.weights, o.y.precision, o.y.trials) for o in (small.outcome, large.outcome))
    if not all(map(same_values, ours, theirs)):
        return Relation("their weights differ")
    obstacle, adds_variance = random_obstacle(small.random, large.random)
    if obstacle is None and (small.correlation or large.correlation):
        obstacle, is_on_edge = correlation_obstacle(small.correlation, large.correlation)
        adds_variance |= is_on_edge
    obstacle = obstacle or _zero_obstacle(small, large) or _dispersion_obstacle(small, large)
    added = (named for name, named in large.predictors.items() if name not in small.predictors)
    adds_constant_zero = any(named.name == "zero" and named.predictor.constant for named in added)
    return Relation(obstacle, boundary=adds_variance or adds_constant_zero or a.family.name == b.family.limit)


def _zero_obstacle(small: Block, large: Block) -> str | None:
    ours, theirs = small.family.zero_words, large.family.zero_words
    if theirs is None:
        return None if ours is None else f"one has `{ours.key}`, which the other lacks"
    # Extra zeros can fade away, but a part that claims every zero cannot.
    if ours != theirs and (ours or theirs.claims_every_zero):
        return f"one has `{(ours or theirs).key}`, which the other lacks"
    is_constant = ours is None or small.predictors["zero"].predictor.constant
    links = small.likelihood.zero_link.name, large.likelihood.zero_link.name
    if links[0] != links[1] and not is_constant:
        return f"the links of their zero parts differ ({links[0]} and {links[1]})"
    if not _within(small.predictors.get("zero"), large.predictors["zero"], small, at_limit=ours is None):
        return "the smaller's zero part is not within the larger's"
    return None


def _dispersion_obstacle(small: Block, large: Block) -> str | None:
    ours, theirs = small.predictors.get("dispersion"), large.predictors.get("dispersion")
    at_limit = small.family.name == large.family.limit and small.family.dispersion_part is None
    if (ours is None and theirs is None) or _within(ours, theirs, small, at_limit=at_limit):
        return None
    return "the smaller's `dispersion` is not within the larger's"


def _within(
    small: NamedPredictor | None, large: NamedPredictor | None, block: Block, *, at_limit: bool
) -> bool:
    """A part without a formula is a constant. One that `block` lacks is a constant `at_limit`."""
    designs = []
    masks = []
    for part in (small, large):
        design = part.design if part and part.design else Design(block.design.evaluator, (), intercept=True)
        designs.append(design)
        masks.append(design.mask_of(part.layout) if part and part.design else np.ones(1, bool))
    space = joint_space(*designs)
    spanned = space.spanned(masks[1][None])[0]
    same_offset = at_limit or space.offset is None or spanned[space.offset]
    return bool(same_offset and spanned[space.small[masks[0]]].all())
