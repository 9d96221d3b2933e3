"""Model averaging (Burnham & Anderson 2002, section 4.3; 2004, equation 4)."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.language.transform import unwrapped
from glmflow.selection.criteria import akaike_weights
from glmflow.selection.ranking import RankedSet, Ranking
from glmflow.spec.schema import Average


@dataclass(frozen=True, eq=False)
class Averaged:
    """The candidates of a set that are averaged, best first, with weights that sum to 1.

    `alike` marks those whose coefficients mean what the best one's mean.
    """

    set: int
    numbers: Index
    weights: Array
    alike: Mask


def choose_averaged(ranking: Ranking, ranked: RankedSet, extends: Index, rule: Average) -> Averaged:
    numbers = ranked.ranked
    if rule.delta is not None:
        numbers = numbers[ranking.delta[numbers] < rule.delta]
    if rule.cum_weight is not None:
        numbers = numbers[: np.searchsorted(ranking.weight[numbers].cumsum(), rule.cum_weight - 1e-12) + 1]
    if rule.nested == "drop":
        numbers = numbers[extends[numbers] < 0]
    weights = ranking.weight[numbers]
    return Averaged(ranked.about.number, numbers, weights / weights.sum(), _alike(ranking, numbers))


def _scale_of(block: Block) -> tuple[object, ...]:
    one = block.candidate
    return (
        block.family.name,
        one.likelihood.link.name,
        unwrapped(one.left),
        frozenset(one.terms.offsets),
        one.zero_kind,
    )


def _alike(ranking: Ranking, numbers: Index) -> Mask:
    """Each term keeps the coding that it has in the best candidate that holds it."""
    comparison = ranking.comparison
    best = comparison.blocks[comparison.locate(int(numbers[0]))[0]]
    alike, has_intercept = np.zeros(len(numbers), bool), np.zeros(len(numbers), bool)
    holders: dict[object, dict[frozenset[Hashable], list[Index]]] = {}
    for index, members, positions in comparison.by_block(numbers):
        block = comparison.blocks[index]
        alike[positions], keys = _scale_of(block) == _scale_of(best), list(block.design.keys)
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


def averaged_table(ranking: Ranking, averaged: Averaged, confidence: float) -> pd.DataFrame:
    """The full average counts an absent coefficient as zero; the conditional one leaves that model out."""
    names, (held, centre, spread) = _moments(ranking, averaged)
    full_spread = held * spread + held * np.maximum(1 - held, 0) * centre**2
    estimate, std_error = np.r_[held * centre, centre], np.sqrt(np.r_[full_spread, spread])
    reach = ndtri((1 + confidence) / 2) * std_error
    return pd.DataFrame(
        {
            "set": averaged.set,
            "kind": pd.array(np.repeat(["full", "conditional"], len(names)), dtype="str"),
            "term": pd.array(names * 2, dtype="str"),
            "estimate": estimate,
            "std_error": std_error,
            "conf_low": estimate - reach,
            "conf_high": estimate + reach,
        }
    )


def _moments(ranking: Ranking, averaged: Averaged) -> tuple[list[str], Array]:
    """For each coefficient: the weight of its holders, and its mean and whole variance among them."""
    numbers, comparison = averaged.numbers[averaged.alike], ranking.comparison
    weights = averaged.weights[averaged.alike]
    # A term that only hopeless models hold still has a conditional average, though their weights underflow.
    log_weights = np.where(weights > 1e-300, np.log(np.maximum(weights, 1e-300)), -ranking.delta[numbers] / 2)
    found: dict[Hashable, tuple[str, list[tuple[Array, Array, Array]]]] = {}
    for index, members, positions in comparison.by_block(numbers):
        block, fits = comparison.blocks[index], ranking.fits[index]
        order = np.argsort(members)  # memory is read in order
        members, own_weights = members[order], log_weights[positions[order]]
        smooth = {j for coded in block.members.coded if coded.smooths for j in coded.columns}
        for key, j in block.design.keys.items():
            holds = fits.masks[members, j]
            if j not in smooth and holds.any():
                part = (
                    own_weights[holds],
                    fits.coefficients[members[holds], j],
                    fits.variances[members[holds], j],
                )
                found.setdefault(key, (block.design.names[j], []))[1].append(part)
    moments, total = np.full((3, len(found)), np.nan), np.logaddexp.reduce(log_weights)
    for column, (_, parts) in zip(moments.T, found.values(), strict=True):
        logs, estimates, variances = map(np.concatenate, zip(*parts, strict=True))
        shares = akaike_weights(2 * (logs.max() - logs))
        column[0] = np.exp(logs - total).sum()
        if not np.isinf(variances).any():
            column[1] = shares @ estimates
            column[2] = shares @ (variances * ranking.variance_factor + (estimates - column[1]) ** 2)
    return [name for name, _ in found.values()], moments


def importance_table(ranking: Ranking, averaged: Averaged) -> pd.DataFrame:
    """Over the candidates whose coefficients are averaged."""
    rows: dict[object, tuple[str, float, int]] = {}
    weights = averaged.weights[averaged.alike] / averaged.weights[averaged.alike].sum()
    for index, members, positions in ranking.comparison.by_block(averaged.numbers[averaged.alike]):
        own = ranking.comparison.blocks[index].members
        for term, held in zip(own.terms, np.ascontiguousarray(own.present[members].T), strict=True):
            label, weight, count = rows.get(term.key, (term.label, 0.0, 0))
            rows[term.key] = (
                label,
                weight + weights[positions] @ held,
                count + int(np.count_nonzero(held)),
            )
    kept = sorted((row for row in rows.values() if row[2]), key=lambda row: -round(row[1], 9))
    table = pd.DataFrame(
        [(label, min(weight, 1), count) for label, weight, count in kept],
        columns=["term", "sum_of_weights", "n_models"],
    )
    table.insert(0, "set", averaged.set)
    return table.astype({"term": "str", "sum_of_weights": float, "n_models": "int64"})
