"""Whether one block's models can be nested in another's, judged by all but the columns of their means."""

from dataclasses import dataclass

import numpy as np

from glmflow.candidates.block import Block, Part
from glmflow.language.deparse import deparse
from glmflow.language.transform import unwrapped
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
    if a.family.name not in (b.family.name, b.family.limit):
        return Relation(f"the {a.family.name} family is not a special case of the {b.family.name}")
    if a.family.support.measure != b.family.support.measure:
        return Relation("only one of them gives zero a probability of its own")
    if a.likelihood.link.name != b.likelihood.link.name:
        return Relation(f"their links differ ({a.likelihood.link.name} and {b.likelihood.link.name})")
    ours, theirs = ((o.weights, o.y.precision, o.y.trials) for o in (small.outcome, large.outcome))
    if not all(map(same_values, ours, theirs)):
        return Relation("their weights differ")
    obstacle, adds_variance = random_obstacle(small.random, large.random)
    obstacle = obstacle or _zero_obstacle(small, large) or _dispersion_obstacle(small, large)
    adds_constant_zero = a.zero_kind != b.zero_kind and large.problem.predictors[-1].constant
    return Relation(obstacle, boundary=adds_variance or adds_constant_zero or a.family.name != b.family.name)


def _zero_obstacle(small: Block, large: Block) -> str | None:
    ours, theirs = small.candidate.zero_kind, large.candidate.zero_kind
    if ours is None and theirs is None:
        return None
    if ours != theirs and (ours, theirs) != (None, "zero_inflation"):
        return f"one has `{ours or theirs}`, which the other lacks"
    is_constant = ours is None or small.problem.predictors[-1].constant
    links = small.likelihood.zero_link.name, large.likelihood.zero_link.name
    if links[0] != links[1] and not is_constant:
        return f"the links of their zero parts differ ({links[0]} and {links[1]})"
    if not _within(small.parts[-1] if ours else None, large.parts[-1], small.design):
        return "the smaller's zero part is not within the larger's"
    return None


def _dispersion_obstacle(small: Block, large: Block) -> str | None:
    if not any("dispersion" in block.candidate.parts for block in (small, large)):
        return None
    if _within(_dispersion(small) if small.family.parameters else None, _dispersion(large), small.design):
        return None
    return "the smaller's `dispersion` is not within the larger's"


def _dispersion(block: Block) -> Part:
    return next((part for part in block.parts if part.name == "dispersion"), Part("dispersion"))


def _within(small: Part | None, large: Part, mean: Design) -> bool:
    """A part without a formula is a constant. One that is absent is a constant at its limit."""
    designs, masks = [], []
    for part in (small, large):
        design = part.design if part and part.design else Design(mean.evaluator, (), intercept=True)
        designs.append(design)
        masks.append(design.mask_of(part.layout) if part and part.design else np.ones(1, bool))
    space = joint_space(*designs)
    spanned = space.spanned(masks[1][None])[0]
    same_offset = small is None or space.offset is None or spanned[space.offset]
    return bool(same_offset and spanned[space.small[masks[0]]].all())
