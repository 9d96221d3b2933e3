"""Which candidates may be ranked against each other, and by what."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.searched import Searched, SearchedCell
from glmflow.errors import refusal
from glmflow.selection.scoring import Scoring, scoring_named
from glmflow.spec.schema import Spec
from glmflow.spec.subset_keys import SearchKind

QUASI_CRITERIA = {None: "QAICc", "AICc": "QAICc", "QAICc": "QAICc", "AIC": "QAIC", "QAIC": "QAIC"}


@dataclass(frozen=True)
class ModelSet:
    """`rivals` are those of its `blocks` that have a criterion. `reason` says why it stands apart."""

    number: int
    blocks: tuple[int, ...]
    rivals: tuple[int, ...]
    response: str
    kind: str
    criterion: str
    reason: str | None
    search: SearchKind = "all"  # of the dredge, if it has candidates here

    @property
    def has_weights(self) -> bool:
        """A stepwise path is no fair sample of the subsets, so its weights would mean nothing."""
        return self.search != "stepwise"

    @property
    def scoring(self) -> Scoring:
        return scoring_named(self.criterion)


def find_sets(comparison: Comparison, spec: Spec) -> list[ModelSet]:
    """Numbered from 1, in the order of the spec."""
    blocks = comparison.blocks
    grouped: list[list[int]] = []
    for index, block in enumerate(blocks):
        home = next((group for group in grouped if not difference(blocks[group[0]], block)), None)
        if home is None:
            grouped.append([index])
        else:
            home.append(index)
    sets = []
    for number, group in enumerate(grouped, 1):
        first = blocks[group[0]]
        scored = [index for index in group if blocks[index].estimator.score is not None]
        likelihoods = [index for index in scored if blocks[index].family.has_likelihood]
        kind = first.candidate.family.support.measure
        quasi = bool(scored and not likelihoods)
        criterion = first.estimator.own_criterion or _criterion(spec, kind, quasi)
        reason = f"{text[0].upper()}{text[1:]}." if (text := difference(blocks[0], first)) else None
        rivals = tuple(likelihoods or scored)
        is_searched = any(not blocks[index].members.named for index in group)
        is_searched |= bool(comparison.searched and cells_beside(comparison.searched, first))
        sets.append(
            ModelSet(
                number=number,
                blocks=tuple(group),
                rivals=rivals,
                response=first.outcome.label,
                kind=kind,
                criterion=criterion,
                reason=reason,
                search=comparison.dredged.search if is_searched else "all",
            )
        )
    if spec.rank.criterion == "LOO" and all(one.criterion != "LOO" for one in sets):
        mend = "Add `method: bayes`, or score these models with `validate: {cross_validation: {folds: loo}}`."
        raise refusal("LOO ranks Bayesian fits, and there is none.", mend, spec.place("rank", "criterion"))
    return sets


def cells_beside(searched: Searched, block: Block) -> list[SearchedCell]:
    """The cells of a search that are in the same set as `block`."""
    return [cell for cell in searched.cells if not difference(block, cell.whole)]


def difference(first: Block, other: Block) -> str | None:
    """Why the likelihood of `other` cannot be compared with that of `first`, if it cannot."""
    a, b = first.outcome, other.outcome
    if a.label != b.label:
        for outcome in (b, a):
            if outcome.transform is not None and outcome.transform.column and outcome.transform.note:
                return f"the left side {outcome.transform.note.rstrip('.')}"
        return f"the response is `{b.label}`, not `{a.label}`"
    if first.estimator.own_criterion != other.estimator.own_criterion:
        return "Bayesian fits are ranked by LOO, and the others by their likelihood"
    if obstacle := first.family.support.obstacle_to_comparing(other.family.support):
        return obstacle
    if not same_values(a.y.strata, b.y.strata):
        return "the strata differ, so the likelihoods set each event against other rows"
    if not (same_values(_multipliers(first), _multipliers(other)) and same_values(a.y.trials, b.y.trials)):
        return "the rows carry other weights, so the likelihoods are not of the same data"
    return None


def _multipliers(block: Block) -> Array | None:
    """A quasi-likelihood has no constant to offset its precisions, so they only multiply it."""
    outcome = block.outcome
    return (
        outcome.weights if block.family.has_likelihood or outcome.y.precision is None else outcome.y.precision
    )


def same_values(a: Array | Index | None, b: Array | Index | None) -> bool:
    return a is b or (a is not None and b is not None and np.allclose(a, b, rtol=1e-12, atol=0))


def _criterion(spec: Spec, kind: str, quasi: bool) -> str:
    asked = None if spec.rank.criterion == "LOO" else spec.rank.criterion
    c_hat = spec.rank.c_hat
    place = spec.place("rank", "criterion" if asked else "c_hat")
    if quasi:
        if asked not in QUASI_CRITERIA:
            cause = f"quasi families have no likelihood, and so no {asked}."
            raise refusal(
                cause, "Write `criterion: QAICc`, or use `family: negbin` or `betabinomial`.", place
            )
        return QUASI_CRITERIA[asked]
    criterion = asked or ("AICc" if c_hat is None else "QAICc")
    if c_hat is not None and not criterion.startswith("Q"):
        raise refusal(
            f"`c_hat` has no part in {criterion}.", "Write `criterion: QAICc`, or remove `c_hat`.", place
        )
    if criterion.startswith("Q") and kind != "probability":
        cause = (
            f"{criterion} allows for overdispersed counts, but some candidates estimate their own variance."
        )
        raise refusal(cause, "Remove `rank`, so that they are ranked by AICc.", place)
    return criterion
