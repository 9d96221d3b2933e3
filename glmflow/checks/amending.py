"""A model with one line of its spec changed, by which a mend is tried before it is given."""

from dataclasses import replace
from functools import partial
from typing import Any

import yaml

from glmflow.candidates.block import Block
from glmflow.candidates.building import build_block
from glmflow.candidates.candidate import Candidate, parse_candidate
from glmflow.candidates.members import Named
from glmflow.checks.fit import Fit, shared
from glmflow.errors import GlmflowError
from glmflow.language.deparse import deparse
from glmflow.spec.schema import Model
from glmflow.spec.subset_keys import SubsetKeys


def amended(fit: Fit, **settings: Any) -> Block | None:
    """The model with these keys set, on the same rows. None if glmflow would refuse it."""
    own = fit.model.candidate
    model = replace(own.spec, **{"formula": own.formula, **settings})
    try:
        candidate = parse_candidate(model, fit.study.spec, fit.model.sample.dataset, deparse(own.left))
        return build_block([candidate], fit.model.block.context, partial(Named, [candidate]))
    except GlmflowError:
        return None


def is_worth_trying(fit: Fit, mend: str) -> bool:
    """Whether a line for a model gives one that can be fitted, and that the spec does not name already."""
    key = mend.partition(": ")[0]
    if key in SubsetKeys.model_fields:  # a condition, which would forbid steps to start from the global model
        dredge = fit.study.spec.dredge
        return dredge is not None and (dredge.search != "stepwise" or dredge.direction == "forward")
    if key not in Model.model_fields:
        return True  # a term
    if mend.startswith("formula: ") and fit.model.candidate.mean_form is not None:
        return False  # what would add or drop a term is arithmetic there
    tried = _tried(fit)
    if mend not in tried:
        block = amended(fit, **yaml.safe_load(mend))
        tried[mend] = block is not None and _can_join(fit, block)
    return tried[mend]


def _can_join(fit: Fit, block: Block) -> bool:
    """Beside a likelihood a quasi family is not ranked, and so cannot be searched."""
    is_searched = fit.is_dredged and fit.study.comparison.searched is not None
    if is_searched and block.family.has_likelihood and not fit.family.has_likelihood:
        return False
    return _identity(block.candidate) not in _listed(fit)


@shared
def _tried(fit: Fit) -> dict[str, bool]:
    return {}


def _listed(fit: Fit) -> list[object]:
    blocks = (block for block in fit.study.comparison.blocks if block.members.named)
    named = (block.members.candidate(member) for block in blocks for member in range(len(block)))
    return [_identity(candidate) for candidate in (fit.model.candidate, *named)]


def _identity(candidate: Candidate) -> object:
    return candidate.kind, candidate.terms.key
