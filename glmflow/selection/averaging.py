"""Model averaging (Burnham & Anderson 2002, section 4.3; 2004, equation 4)."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax, ndtri

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.language.transform import unwrapped
from glmflow.selection.criteria import akaike_weights
from glmflow.selection.ranking import RankedSet, Ranking
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.spec.schema import Average


@dataclass(frozen=True, eq=False)
class Averaged:
    """The candidates of a set that are averaged, best first, with weights that sum to 1.

    `on_scale` marks those with the best one's family, link, left side, offset, kind of zero part and unit.
    `alike` marks those of them whose coefficients also mean the same.
    """

    set: int
    numbers: Index
    weights: Array
    on_scale: Mask
    alike: Mask
    log_weights: Array  # up to a constant; they tell apart the weights that underflow


def choose_averaged(ranking: Ranking, ranked: RankedSet, extends: Index, rule: Average) -> Averaged:
    numbers = ranked.ranked
    if rule.delta is not None:
        numbers = numbers[ranking.delta[numbers] < rule.delta]
    if rule.cum_weight is not None:
        numbers = numbers[: np.searchsorted(ranking.weight[numbers].cumsum(), rule.cum_weight - 1e-12) + 1]
    if rule.nested == "drop":
        numbers = numbers[extends[numbers] < 0]
    weights = ranking.weight[numbers]
    logs = ranked.about.scoring.log_weights(weights, ranking.delta[numbers])
    weights = akaike_weights(2 * (logs.max() - logs))
    comparison = ranking.comparison
    scales = [_scale_of(block) for block in comparison.blocks]
    blocks = comparison.block_of(numbers)
    on_scale = np.array([scale == scales[blocks[0]] for scale in scales])[blocks]
    return Averaged(
        set=ranked.about.number,
        numbers=numbers,
        weights=weights,
        on_scale=on_scale,
        alike=_alike(ranking, numbers, on_scale),
        log_weights=logs,
    )


def _scale_of(block: Block) -> tuple[object, ...]:
    one = block.candidate
    return (
        block.family.name,
        one.likelihood.link.name,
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
        return np.asarray(np.bincount(self.owners[positions], values, len(self.cases)), dtype=float)


def averaged_table(stack: Stack, pooled: Pooled, confidence: float) -> Cells:
    """The full average counts an absent coefficient as zero; the conditional one leaves that model out."""
    holders = _coefficient_holders(stack, pooled)
    moments = np.zeros((4, len(pooled.cases), len(holders)))  # each is (averages, coefficients)
    for j, (_, parts) in enumerate(holders):
        positions, estimates, variances = map(np.concatenate, zip(*parts, strict=True))
        moments[:, :, j] = _moments(stack, pooled, positions, estimates, variances)
    count, weight, mean, variance = moments
    full_mean = weight * mean
    full_variance = weight * variance + weight * np.maximum(1 - weight, 0) * mean**2
    owner, kind, term = np.nonzero(np.stack([count, count], axis=1))
    estimate = np.stack([full_mean, mean], axis=1)[owner, kind, term]
    std_error = np.sqrt(np.stack([full_variance, variance], axis=1)[owner, kind, term])
    half_width = ndtri((1 + confidence) / 2) * std_error
    return {
        CASE: pooled.cases[owner],
        "set": pooled.sets[owner],
        "kind": pd.array(["full", "conditional"], dtype="str").take(kind),
        "term": pd.array([name for name, _ in holders], dtype="str").take(term),
        "estimate": estimate,
        "std_error": std_error,
        "conf_low": estimate - half_width,
        "conf_high": estimate + half_width,
    }


def _coefficient_holders(stack: Stack, pooled: Pooled) -> list[tuple[str, list[tuple[Index, Array, Array]]]]:
    """Each coefficient's name and, block by block, the positions, estimates and variances of its holders."""
    found: dict[Hashable, tuple[str, list[tuple[Index, Array, Array]]]] = {}
    for index, _, rows, positions in stack.rows(pooled.numbers):
        block = stack.comparison.blocks[index]
        fits = stack.fits[index]
        order = np.argsort(rows)
        rows = rows[order]  # so that memory is read in order
        positions = positions[order]
        for key, j in block.design.keys.items():
            if block.parametric_columns[j] and len(holds := np.flatnonzero(fits.masks[:, j][rows])):
                own = rows[holds]
                part = positions[holds], fits.coefficients[:, j][own], fits.variances[:, j][own]
                found.setdefault(key, (block.design.names[j], []))[1].append(part)
    return list(found.values())


def _moments(stack: Stack, pooled: Pooled, at: Index, estimates: Array, variances: Array) -> list[Array]:
    """In each average: the number and weight of a coefficient's holders, and its mean and variance."""
    logs = pooled.log_weights[at]
    owners = pooled.owners[at]
    # A term that only hopeless models hold still has a conditional average, though their weights underflow.
    top = np.full(len(pooled.cases), -np.inf)
    np.maximum.at(top, owners, logs)
    shares = np.exp(logs - top[owners])
    total = pooled.total(at, shares)
    shares /= total[owners]
    estimates = np.where(np.isinf(variances), np.nan, estimates)
    mean = pooled.total(at, shares * estimates)
    between_models = (estimates - mean[owners]) ** 2
    within_models = np.nan_to_num(variances, nan=np.nan, posinf=0) * stack.variance_factor
    variance = pooled.total(at, shares * (between_models + within_models))
    return [pooled.total(at), total * np.exp(top), mean, variance]


def importance_table(stack: Stack, pooled: Pooled) -> Cells:
    """For each term of each average: the summed weight and the number of the candidates that hold it."""
    sums: dict[object, tuple[str, Array]] = {}
    weights = np.exp(pooled.log_weights)
    for index, members, _, positions in stack.rows(pooled.numbers):
        own = stack.comparison.blocks[index].members
        for known, held in zip(own.terms, np.ascontiguousarray(own.present[members].T), strict=True):
            if known.key not in sums:
                sums[known.key] = (known.label, np.zeros((2, len(pooled.cases))))
            _, totals = sums[known.key]
            at = positions[held]
            totals += [pooled.total(at, weights[at]), pooled.total(at)]
    by_term = np.reshape([totals for _, totals in sums.values()], (len(sums), 2, len(pooled.cases)))
    weight, count = by_term.transpose(1, 2, 0)  # each is (averages, terms)
    owner, term = np.nonzero(count)
    order = np.lexsort((-weight[owner, term].round(9), owner))
    owner = owner[order]
    term = term[order]
    return {
        CASE: pooled.cases[owner],
        "set": pooled.sets[owner],
        "term": pd.array([label for label, _ in sums.values()], dtype="str").take(term),
        "sum_of_weights": np.minimum(weight[owner, term], 1),
        "n_models": count[owner, term].astype(np.int64),
    }
