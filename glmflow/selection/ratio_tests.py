"""Likelihood-ratio and F tests of nested candidates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.goodness import deviance, pearson_dispersion, residual_df
from glmflow.candidates.reported import conventions_of
from glmflow.errors import Faults, located, refusal
from glmflow.selection.nesting import Nesting, neighbours
from glmflow.selection.ranking import Ranking
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.spec.schema import Spec

LEAST_DF = 0.1
Pair = tuple[int, int]  # the numbers of the reduced and the full candidate


def requested_pairs(spec: Spec, comparison: Comparison, nesting: Nesting, faults: Faults) -> list[Pair]:
    """The spec's pairs, smaller model first. One that is not nested adds to `faults`."""
    pairs = []
    for position, names in enumerate(spec.tests):
        if any(map(comparison.was_refused, names)):
            continue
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
    return pairs


def tested_pairs(ranking: Ranking, nesting: Nesting, requested: list[Pair]) -> list[Pair]:
    """Those requested, the nested neighbours among the named, and those of the best dredged candidate."""
    comparison = ranking.comparison
    named = np.array(list(comparison.named.values()), dtype=np.intp)
    pairs = [*requested, *_neighbouring(ranking, nesting, named)]
    for one in ranking.sets:
        dredged = one.ranked[one.ranked >= len(named)]
        for best in dict.fromkeys([*one.ranked[:1], *dredged[:1]]) if len(dredged) else ():
            near = np.r_[named, _a_term_apart(comparison, best)]
            pairs += [pair for pair in _neighbouring(ranking, nesting, near) if best in pair]
    return list(dict.fromkeys(pairs))


def _a_term_apart(comparison: Comparison, number: int) -> Index:
    """The listed subsets, of any cell, that differ from a candidate in one term at most."""
    index, member = comparison.locate(number)
    formulas = comparison.blocks[index].members.candidate(member).formulas
    held = {(part, term.key) for part, formula in formulas.items() for term in formula.terms}
    near = []
    for scope, blocks in comparison.cells.items():
        mean, others = np.split(np.array([one.key in held for one in scope.terms], bool), [scope.in_mean])
        for index in blocks:
            subsets = subsets_of(comparison.blocks[index])
            if (spare := 1 - np.count_nonzero(subsets.others != others)) >= 0:
                is_near = np.count_nonzero(subsets.present != mean, axis=1) <= spare
                near.append(comparison.starts[index] + np.flatnonzero(is_near))
    numbers = np.concatenate([np.zeros(0, np.intp), *near])
    return np.asarray(numbers[comparison.listed[numbers]])


def _neighbouring(ranking: Ranking, nesting: Nesting, numbers: Index) -> list[Pair]:
    numbers = numbers[ranking.usable[numbers]]
    full, reduced = np.nonzero(neighbours(nesting.inside(numbers, numbers)).T)
    return list(zip(numbers[reduced].tolist(), numbers[full].tolist(), strict=True))


def tests_table(stack: Stack, nesting: Nesting, pairs: Index) -> Cells:
    """`pairs` is (tests, 2), with numbers in the stack."""
    comparison = stack.comparison
    reduced, full = pairs.T
    small, large = stack.blocks(reduced), stack.blocks(full)
    parameters = stack.gathered(lambda ranking: ranking.parameters)
    loglik = stack.gathered(lambda ranking: ranking.loglik)
    df = parameters[full] - parameters[reduced]
    if any(block.is_penalised for block in comparison.blocks):
        # A curve may stiffen as other parameters are added, which must not hide them from the test.
        added = _unpenalised(stack, full) - _unpenalised(stack, reduced)
        df = np.where(added >= 1, np.maximum(df, added), df)
        # Each curve was fitted as wiggly as helped it most. On its effective df alone, idle ones pass.
        chosen = np.maximum(_smoothing_parameters(stack, full) - _smoothing_parameters(stack, reduced), 0)
        df = np.where(chosen > 0, np.maximum(df, 0) + chosen, df)
    # Smooths can leave the larger model with no more effective parameters than the smaller.
    fitted = stack.usable[reduced] & stack.usable[full] & (df > LEAST_DF)
    has_ratio = np.array(
        [b.family.has_likelihood or not b.problem.estimates_dispersion for b in comparison.blocks]
    )
    gain = np.maximum(2 * (loglik[full] - loglik[reduced] - _unshared_correction(stack, reduced, full)), 0)
    chisq = np.where(fitted & has_ratio[large], gain / stack.variance_factor, np.nan)
    boundary = np.array(
        [nesting.relation(*blocks).boundary for blocks in zip(small, large, strict=True)], dtype=bool
    )
    estimates = np.array([block.problem.estimates_dispersion for block in comparison.blocks])
    by_f = estimates[small] & estimates[large]
    f, df_denominator = np.full((2, len(df)), np.nan)
    has_f = by_f & fitted
    f[has_f], df_denominator[has_f] = _f_tests(stack, reduced[has_f], full[has_f], df[has_f])
    p_f = fdtrc(df, df_denominator, f)
    p_chisq = chdtrc(df, chisq)
    columns: dict[str, Any] = {
        CASE: stack.cases(full),
        "reduced": stack.names(reduced),
        "full": stack.names(full),
        "df": df,
        "chisq": chisq,
        "p_chisq": p_chisq,
        "f": f,
        "p_f": p_f,
        "boundary": boundary,
        "p_value": np.where(by_f, p_f, np.where(boundary, boundary_p_value(chisq, df), p_chisq)),
        "test": pd.array(np.where(by_f, "F", np.where(boundary, "boundary", "chi-square")), dtype="str"),
        "df_denominator": df_denominator,
    }
    return columns


def _unpenalised(stack: Stack, numbers: Index) -> Index:
    counts = np.zeros(len(numbers), np.intp)
    for block, _, fits, positions in stack.runs(numbers):
        penalised = fits.masks[:, np.flatnonzero(block.design.shrunk)]
        counts[positions] = fits.masks.sum(axis=1) - penalised.sum(axis=1)
    return counts


def _smoothing_parameters(stack: Stack, numbers: Index) -> Index:
    """Those that a test counts: none under `inference: asymptotic`."""
    counts = np.zeros(len(numbers), np.intp)
    for block, _, fits, positions in stack.runs(numbers):
        if conventions_of(block).small_sample:
            counts[positions] = fits.masks[:, [columns[0] for columns in block.problem.penalised]].sum(axis=1)
    return counts


def _unshared_correction(stack: Stack, reduced: Index, full: Index) -> Array:
    """What to take from each gain, so that both models are by Laplace's approximation where one has to be."""
    fits = [own for ranking in stack.rankings for own in ranking.fits]
    is_laplace = np.concatenate([own.is_laplace for own in fits])
    correction = np.concatenate([own.laplace_correction for own in fits])
    return np.where(is_laplace[reduced] | is_laplace[full], correction[full] - correction[reduced], 0)


def boundary_p_value(chisq: Array, df: Array) -> Array:
    """An even mixture of chi-squares on df - 1 and df (Self & Liang 1987). On 0 df, all mass is at 0."""
    fewer = np.where(df > 1, chdtrc(np.maximum(df - 1, 1e-9), chisq), chisq < 1e-6)
    return np.asarray((fewer + chdtrc(df, chisq)) / 2)


def _f_tests(stack: Stack, reduced: Index, full: Index, df: Array) -> tuple[Array, Array]:
    """Each pair's F, the fall in deviance per df over the full model's dispersion, and that one's df."""
    numbers, position = np.unique(np.r_[reduced, full], return_inverse=True)
    deviances, dispersions, df_residual = np.zeros((3, len(numbers)))
    for block, _, fits, at in stack.runs(numbers):
        deviances[at] = deviance(block, fits)
        dispersions[at] = pearson_dispersion(block, fits)
        df_residual[at] = residual_df(block, fits)
    low, high = position.reshape(2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a model may fit every row exactly
        f = np.maximum(deviances[low] - deviances[high], 0) / df / dispersions[high]
    return f, df_residual[high]
