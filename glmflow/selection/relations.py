"""Whether one block's models can be nested in another's, judged by all but the columns of their means."""

from dataclasses import dataclass

from glmflow.candidates.block import Block
from glmflow.candidates.random_effects import random_obstacle
from glmflow.language.deparse import deparse
from glmflow.language.transform import unwrapped
from glmflow.selection.sets import same_values


@dataclass(frozen=True)
class Relation:
    """`obstacle` says why the smaller cannot be nested. With `boundary`, it lies on the larger's edge."""

    obstacle: str | None = None
    boundary: bool = False


def relation(small: Block, large: Block) -> Relation:
    a, b = small.candidate, large.candidate
    if unwrapped(a.left) != unwrapped(b.left):
        return Relation(f"their left sides differ (`{deparse(a.left)}` and `{deparse(b.left)}`)")
    if a.spec.method != "ml" or b.spec.method != "ml":
        return Relation("only maximum-likelihood fits have a likelihood ratio")
    if a.family.name not in (b.family.name, b.family.limit):
        return Relation(f"the {a.family.name} family is not a special case of the {b.family.name}")
    if a.likelihood.link.name != b.likelihood.link.name:
        return Relation(f"their links differ ({a.likelihood.link.name} and {b.likelihood.link.name})")
    ours, theirs = ((o.weights, o.y.precision, o.y.trials) for o in (small.outcome, large.outcome))
    if not all(map(same_values, ours, theirs)):
        return Relation("their weights differ")
    obstacle, adds_variance = random_obstacle(small.random, large.random)
    return Relation(obstacle, boundary=adds_variance or a.family.name != b.family.name)
