"""When candidates may be ranked by the restricted likelihood.

It is the likelihood of what the fixed terms leave, so other terms make it that of other data.
Verbeke & Molenberghs (2000), Linear Mixed Models for Longitudinal Data, section 6.2.5.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.errors import refusal
from glmflow.selection.sets import ModelSet, same_values
from glmflow.spec.schema import Spec


def check_restricted_ranking(spec: Spec, comparison: Comparison, sets: Sequence[ModelSet]) -> None:
    if spec.rank.likelihood != "reml":
        return
    for cause in _obstacles(comparison, sets):
        raise refusal(
            f"`likelihood: reml` ranks normal linear models with the same fixed terms, but {cause}.",
            "Remove it: maximum likelihood, the default, ranks any of them.",
            spec.place("rank", "likelihood"),
        )


def _obstacles(comparison: Comparison, sets: Sequence[ModelSet]) -> Iterator[str]:
    blocks = comparison.blocks
    names = [comparison.name_of(int(number)) for number in comparison.starts[:-1]]
    for block, name in zip(blocks, names, strict=True):
        if not (block.candidate.is_normal_linear and block.estimator.maximises_likelihood):
            yield f"`{name}` is no such model"
        if block.is_penalised:
            yield "a smooth has no fixed form"
    for index, block in enumerate(blocks):
        # Past the first two, a dredge's subsets need no look: no two of them have the same terms.
        for member in range(len(block) if block.members.named else min(len(block), 2)):
            if _fixed_terms(block, member) != _fixed_terms(blocks[0], 0):
                other = comparison.name_of(int(comparison.starts[index]) + member)
                yield f"those of `{names[0]}` and `{other}` differ"
    for first, *others in (one.blocks for one in sets):
        for index in others:
            targets = (
                own.family.least_squares_target(own.outcome.y) for own in (blocks[first], blocks[index])
            )
            if not same_values(*targets):
                yield f"`{names[first]}` and `{names[index]}` take the response on different scales"


def _fixed_terms(block: Block, member: int) -> object:
    members = block.members
    terms = frozenset(members.terms[j].key for j in np.flatnonzero(members.present[member]))
    has_intercept = any(coded.term is None for coded in members.layout(member))
    return terms, has_intercept, frozenset(block.candidate.terms.offsets)
