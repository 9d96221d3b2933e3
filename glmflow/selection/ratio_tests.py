"""Likelihood-ratio and F tests of nested candidates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.goodness import deviance, pearson_dispersion, residual_df
from glmflow.candidates.subsets import Subsets
from glmflow.errors import Faults, located, refusal
from glmflow.selection.nesting import Nesting, neighbours
from glmflow.selection.ranking import Ranking
from glmflow.spec.schema import Spec

LEAST_DF = 0.1
Pair = tuple[int, int]  # the numbers of the reduced and the full candidate


def requested_pairs(spec: Spec, comparison: Comparison, nesting: Nesting) -> list[Pair]:
    """The spec's pairs, smaller model first. One that is not nested is refused."""
    faults, pairs = Faults(), []
    for position, names in enumerate(spec.tests):
        with faults.gathering():
            with located(spec.place("tests", position), "`tests`"):
                numbers = np.array([comparison.require(name) for name in names])
            inside = nesting.inside(numbers, numbers)
            if not inside.any():
                raise refusal(
                    f"`{names[0]}` and `{names[1]}` are not nested, so they cannot be tested: "
                    f"{nesting.obstacle(*numbers)}.",
                    "Remove the pair from `tests`. The ranking compares models that are not nested.",
                    spec.place("tests", position),
                )
            reduced, full = numbers if inside[0, 1] else numbers[::-1]
            pairs.append((int(reduced), int(full)))
    faults.raise_any()
    return pairs


def tested_pairs(ranking: Ranking, nesting: Nesting, requested: list[Pair]) -> list[Pair]:
    """Those requested, the nested neighbours among the named, and those of the best dredged candidate."""
    comparison = ranking.comparison
    named = np.array(list(comparison.named.values()), dtype=np.intp)
    pairs = [*requested, *_neighbouring(ranking, nesting, named)]
    if isinstance(subsets := comparison.blocks[-1].members, Subsets):
        first = int(comparison.starts[-2])
        ranked = ranking.set_of(first).ranked
        for best in dict.fromkeys([*ranked[:1], *ranked[ranked >= first][:1]]):
            terms = (
                comparison.blocks[comparison.locate(best)[0]]
                .members.candidate(comparison.locate(best)[1])
                .terms.terms
            )
            own = np.array([term.key in {held.key for held in terms} for term in subsets.terms], dtype=bool)
            near = first + np.flatnonzero(np.count_nonzero(subsets.present != own, axis=1) <= 1)
            pairs += [pair for pair in _neighbouring(ranking, nesting, np.r_[named, near]) if best in pair]
    return list(dict.fromkeys(pairs))


def _neighbouring(ranking: Ranking, nesting: Nesting, numbers: Index) -> list[Pair]:
    numbers = numbers[ranking.usable[numbers]]
    full, reduced = np.nonzero(neighbours(nesting.inside(numbers, numbers)).T)
    return list(zip(numbers[reduced].tolist(), numbers[full].tolist(), strict=True))


def tests_table(ranking: Ranking, nesting: Nesting, pairs: list[Pair]) -> pd.DataFrame:
    comparison = ranking.comparison
    reduced, full = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    small, large = comparison.block_of(reduced), comparison.block_of(full)
    df = ranking.parameters[full] - ranking.parameters[reduced]
    # Smooths can leave the larger model with no more effective parameters than the smaller.
    fitted = ranking.usable[reduced] & ranking.usable[full] & (df > LEAST_DF)
    has_ratio = np.array(
        [not (b.candidate.family.quasi and b.problem.estimates_dispersion) for b in comparison.blocks]
    )
    gain = np.maximum(2 * (ranking.loglik[full] - ranking.loglik[reduced]), 0)
    chisq = np.where(fitted & has_ratio[large], gain / ranking.variance_factor, np.nan)
    boundary = np.array(
        [nesting.relation(*blocks).boundary for blocks in zip(small, large, strict=True)], dtype=bool
    )
    estimates = np.array([block.problem.estimates_dispersion for block in comparison.blocks])
    by_f = estimates[small] & estimates[large]
    f, p_f = np.full(len(df), np.nan), np.full(len(df), np.nan)
    f[by_f & fitted], p_f[by_f & fitted] = _f_tests(
        ranking, reduced[by_f & fitted], full[by_f & fitted], df[by_f & fitted]
    )
    p_chisq = chdtrc(df, chisq)
    columns: dict[str, Any] = {
        "reduced": comparison.names(reduced),
        "full": comparison.names(full),
        "df": df,
        "chisq": chisq,
        "p_chisq": p_chisq,
        "f": f,
        "p_f": p_f,
        "boundary": boundary,
        "p_value": np.where(by_f, p_f, np.where(boundary, boundary_p_value(chisq, df), p_chisq)),
        "test": pd.array(np.where(by_f, "F", np.where(boundary, "boundary", "chi-square")), dtype="str"),
    }
    return pd.DataFrame(columns)


def boundary_p_value(chisq: Array, df: Array) -> Array:
    """An even mixture of chi-squares on df - 1 and df (Self & Liang 1987). On 0 df, all mass is at 0."""
    fewer = np.where(df > 1, chdtrc(np.maximum(df - 1, 1e-9), chisq), chisq < 1e-6)
    return np.asarray((fewer + chdtrc(df, chisq)) / 2)


def _f_tests(ranking: Ranking, reduced: Index, full: Index, df: Array) -> tuple[Array, Array]:
    numbers, position = np.unique(np.r_[reduced, full], return_inverse=True)
    deviances, dispersions, spare = np.zeros((3, len(numbers)))
    for index, members, at in ranking.comparison.by_block(numbers):
        block, fits = ranking.comparison.blocks[index], ranking.fits[index].take(members)
        deviances[at], dispersions[at], spare[at] = (
            deviance(block, fits),
            pearson_dispersion(block, fits),
            residual_df(block, fits),
        )
    low, high = position.reshape(2, -1)
    f = np.maximum(deviances[low] - deviances[high], 0) / df / dispersions[high]
    return f, fdtrc(df, spare[high], f)
