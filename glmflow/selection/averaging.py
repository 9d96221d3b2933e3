"""Which candidates of a set are averaged, and with what weights."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.language.transform import unwrapped
from glmflow.selection.criteria import akaike_weights
from glmflow.selection.ranking import RankedSet, Ranking
from glmflow.selection.stack import Stack
from glmflow.spec.schema import Average


@dataclass(frozen=True, eq=False)
class Averaged:
    """The candidates of a set that are averaged, best first, with weights that sum to 1.

    `alike` marks those, of any family, whose coefficients mean the same as the best one's.
    """

    set: int
    numbers: Index  # a search's sample follows those that are listed
    weights: Array
    alike: Mask
    log_weights: Array  # up to a constant; they tell apart the weights that underflow


def choose_averaged(ranking: Ranking, ranked: RankedSet, extends: Index, rule: Average) -> Averaged:
    searched = ranking.comparison.searched
    numbers = ranked.ranked
    if searched is not None and rule.takes_all:
        numbers = np.r_[numbers, ranked.sampled]
    elif searched is not None:  # a rule chooses among those that are proved to be the best
        numbers = numbers[searched.kept[numbers]]
    if rule.delta is not None:
        numbers = numbers[ranking.delta[numbers] < rule.delta]
    if rule.cum_weight is not None:
        numbers = numbers[: np.searchsorted(ranking.weight[numbers].cumsum(), rule.cum_weight - 1e-12) + 1]
    if rule.nested == "drop":
        numbers = numbers[extends[numbers] < 0]
    weights = ranking.weight[numbers]
    logs = ranked.about.scoring.log_weights(weights, ranking.delta[numbers])
    if searched is not None:
        logs = logs + np.log(searched.stands_for[numbers])
    weights = akaike_weights(2 * (logs.max() - logs))
    comparison = ranking.comparison
    scales = [_scale_of(block) for block in comparison.blocks]
    blocks = comparison.block_of(numbers)
    on_scale = np.array([scale == scales[blocks[0]] for scale in scales])[blocks]
    return Averaged(
        set=ranked.about.number,
        numbers=numbers,
        weights=weights,
        alike=_alike(ranking, numbers, on_scale),
        log_weights=logs,
    )


def _scale_of(block: Block) -> tuple[object, ...]:
    one = block.candidate
    return (
        "log" if block.family.models_logarithm else one.likelihood.link.name,
        block.family.intercepts,
        unwrapped(one.left),
        frozenset(one.terms.offsets),
        one.coefficient_meaning,
    )


def _alike(ranking: Ranking, numbers: Index, on_scale: Mask) -> Mask:
    """Each term keeps the coding that it has in the best candidate that holds it."""
    comparison = ranking.comparison
    if len(comparison.blocks) == 1 and comparison.blocks[0].members.coded_alike:
        return on_scale
    alike = on_scale.copy()
    has_intercept = np.zeros(len(numbers), bool)
    holders: dict[object, dict[frozenset[Hashable], list[Index]]] = {}
    for index, members, positions in comparison.by_block(numbers):
        block = comparison.blocks[index]
        keys = list(block.design.keys)
        for coded, uses in zip(block.members.coded, block.members.uses(members).T, strict=True):
            if coded.term is None:
                has_intercept[positions] = uses
            else:
                coding = frozenset(keys[j] for j in coded.columns)
                holders.setdefault(coded.term.key, {}).setdefault(coding, []).append(positions[uses])
    alike &= has_intercept == has_intercept[0]
    for codings in (codings for codings in holders.values() if len(codings) > 1):
        users = [np.concatenate(parts) for parts in codings.values()]
        for others in sorted(users, key=lambda at: at[alike[at]].min(initial=len(numbers)))[1:]:
            alike[others] = False
    return alike


@dataclass(frozen=True, eq=False)
class Pooled:
    """Chosen candidates of several averages, end to end. `owners` gives each one's average."""

    cases: Index  # of each average
    sets: Index
    numbers: Index  # in the stack
    owners: Index
    log_weights: Array  # each average's weights sum to 1

    @staticmethod
    def of(
        stack: Stack, averages: Sequence[Sequence[Averaged]], chosen: Callable[[Averaged], Mask]
    ) -> "Pooled":
        flat = [(case, one) for case, own in enumerate(averages) for one in own]
        numbers = [one.numbers[chosen(one)] + case * len(stack.comparison) for case, one in flat]
        logs = [one.log_weights[chosen(one)] for _, one in flat]
        return Pooled(
            cases=np.array([case for case, _ in flat]),
            sets=np.array([one.set for _, one in flat]),
            numbers=np.concatenate(numbers),
            owners=np.repeat(np.arange(len(flat)), [len(own) for own in numbers]),
            log_weights=np.concatenate([log_softmax(own) for own in logs]),
        )

    def total(self, positions: Index, values: Array | None = None) -> Array:
        """(averages,): the sum of `values` over each average's `positions`, or else their count."""
        if len(self.cases) == 1:  # as in a large dredge, where a plain sum is several times faster
            return np.array([len(positions) if values is None else values.sum()], dtype=float)
        return np.asarray(np.bincount(self.owners[positions], values, len(self.cases)), dtype=float)

    def log_weight(self, positions: Index) -> Array:
        """(averages,): the log of the weight of `positions`, which stays finite where weights underflow."""
        logs = self.log_weights[positions]
        top = np.full(len(self.cases), -np.inf)
        np.maximum.at(top, self.owners[positions], logs)
        with np.errstate(divide="ignore"):
            total = self.total(positions, np.exp(logs - top[self.owners[positions]]))
            return np.asarray(top + np.log(total))
