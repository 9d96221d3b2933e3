"""The `averaged` table (Burnham & Anderson 2002, sections 4.3.2 and 4.3.3; 2004, equation 4)."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.inference.partial_sds import partial_sds
from glmflow.language.terms import Term
from glmflow.model.wald import coefficient_df, critical_value, two_sided_p
from glmflow.selection.averaging import Pooled
from glmflow.selection.importance import terms_held
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.terms.design import INTERCEPT
from glmflow.terms.smooths.variables import columns_read, curved_columns

KINDS = ("full", "conditional")
NOTES = (None, "infinite", "replaced")
NEGLIGIBLE_WEIGHT = 0.01


class Holders(NamedTuple):
    """The pooled candidates that estimate a coefficient. Each array has an entry for each."""

    positions: Index
    estimates: Array
    variances: Array
    widened: Array  # the variances that give z the limits of each one's own t


@dataclass
class SharedCoefficient:
    part: str
    name: str
    term: Term | None
    by_block: list[Holders] = field(default_factory=list)


class AveragedMoments(NamedTuple):
    """Each is (kinds, averages), but for the last two, which hold for both kinds."""

    estimate: Array
    variance: Array
    adjusted_variance: Array
    is_held: Mask
    is_replaced: Mask


def averaged_table(stack: Stack, pooled: Pooled, confidence: float, *, by_partial_sd: bool = False) -> Cells:
    """The full average counts an absent coefficient as zero; the conditional one leaves that model out."""
    coefficients = _shared_coefficients(stack, pooled, confidence, by_partial_sd)
    curves = CurvedTerms(stack, pooled)
    alike_in_dispersion = _alike_in_dispersion(stack, pooled)
    shape = (len(pooled.cases), len(KINDS), len(coefficients))
    values = np.zeros((3, *shape))
    is_held, is_replaced = np.zeros((2, *shape), bool)
    for j, coefficient in enumerate(coefficients):
        eligible = alike_in_dispersion if coefficient.part == "dispersion" else None
        moments = _averaged(pooled, coefficient, eligible, curves.replacing(coefficient))
        values[..., j] = np.swapaxes(moments[:3], 1, 2)
        is_held[..., j] = moments.is_held[:, None]
        is_replaced[..., j] = moments.is_replaced[:, None]
    owner, kind, term = np.nonzero(is_held)
    estimate, variance, adjusted_variance = np.where(is_replaced, np.nan, values)[:, is_held]
    adjusted_se = np.sqrt(adjusted_variance)
    half_width = critical_value(confidence, np.inf) * adjusted_se
    is_tested = np.where(_is_sampled(stack, pooled)[owner] | (adjusted_se == 0), np.nan, 1)
    statistic = estimate / (adjusted_se * is_tested)
    return {
        CASE: pooled.cases[owner],
        "set": pooled.sets[owner],
        "kind": pd.array(KINDS, dtype="str").take(kind),
        "part": pd.array([one.part for one in coefficients], dtype="str").take(term),
        "term": pd.array([one.name for one in coefficients], dtype="str").take(term),
        "estimate": estimate,
        "std_error": np.sqrt(variance),
        "adjusted_se": adjusted_se,
        "statistic": statistic,
        "p_value": two_sided_p(statistic, np.inf),
        "conf_low": estimate - half_width,
        "conf_high": estimate + half_width,
        "note": pd.array(NOTES, dtype="str").take(np.where(is_replaced[is_held], 2, np.isnan(estimate))),
    }


def _shared_coefficients(
    stack: Stack, pooled: Pooled, confidence: float, by_partial_sd: bool
) -> list[SharedCoefficient]:
    """The mean's come first. An intercept has no partial sd, and so is left out of an average by those."""
    found: dict[Hashable, SharedCoefficient] = {}
    has_dispersion = any("dispersion" in block.candidate.parts for block in stack.comparison.blocks)
    for index, _, rows, positions in stack.rows(pooled.numbers):
        block = stack.comparison.blocks[index]
        fits = stack.fits[index]
        df = coefficient_df(block, fits)
        order = np.argsort(rows)
        rows = rows[order]  # so that memory is read in order
        positions = positions[order]
        sds = partial_sds(block, fits.masks[rows]) if by_partial_sd else None
        for key, slot, coefficient in _coefficients_of(block, has_dispersion):
            if by_partial_sd and coefficient.term is None:
                continue
            if len(holds := np.flatnonzero(fits.masks[:, slot][rows])):
                own = rows[holds]
                variances = fits.variances[:, slot][own] * stack.variance_factor
                widening = critical_value(confidence, df[:, slot][own]) / critical_value(confidence, np.inf)
                estimates = np.where(np.isinf(variances), np.nan, fits.coefficients[:, slot][own])
                if sds is not None:
                    estimates, variances = estimates * sds[holds, slot], variances * sds[holds, slot] ** 2
                holders = Holders(positions[holds], estimates, variances, variances * widening**2)
                found.setdefault((coefficient.part, key), coefficient).by_block.append(holders)
    return sorted(found.values(), key=lambda coefficient: coefficient.part != "mean")


def _coefficients_of(block: Block, has_dispersion: bool) -> Iterator[tuple[Hashable, int, SharedCoefficient]]:
    """Each that has a meaning of its own: what tells it apart within its part, its slot, and its names."""
    for named in block.predictors.values():
        if named.design is not None:
            parametric = (coded for coded in named.layout if coded.is_parametric)
            terms = {column: coded.term for coded in parametric for column in coded.columns.tolist()}
            for key, column in named.design.keys.items():
                if column in terms:
                    coefficient = SharedCoefficient(named.name, named.design.names[column], terms[column])
                    yield key, named.slots.start + column, coefficient
        elif has_dispersion and named.name == block.family.dispersion_part:
            # A constant dispersion is the intercept of a formula that has no terms.
            yield INTERCEPT, named.slots.start, SharedCoefficient("dispersion", INTERCEPT, None)


def _alike_in_dispersion(stack: Stack, pooled: Pooled) -> Mask:
    """In each average, the candidates of the family of the best one with a dispersion formula, if any."""
    blocks = stack.comparison.blocks
    of_block = stack.blocks(pooled.numbers)
    families = np.unique([block.family.name for block in blocks], return_inverse=True)[1][of_block]
    modelled = np.flatnonzero(np.array(["dispersion" in block.candidate.parts for block in blocks])[of_block])
    owners, firsts = np.unique(pooled.owners[modelled], return_index=True)
    leading = np.full(len(pooled.cases), -1)
    leading[owners] = families[modelled[firsts]]
    return np.asarray(families == leading[pooled.owners])


def _is_sampled(stack: Stack, pooled: Pooled) -> Mask:
    """(averages,): whether its estimates are posterior means, which have no p-values."""
    bests = pooled.numbers[np.searchsorted(pooled.owners, np.arange(len(pooled.cases)))]
    samples = np.array([block.estimator.samples for block in stack.comparison.blocks])
    return np.asarray(samples[stack.blocks(bests)])


class CurvedTerms:
    """Finds the candidates that have a term's effect in another form, where either form is a curve."""

    def __init__(self, stack: Stack, pooled: Pooled) -> None:
        self.size = len(pooled.numbers)
        self.held: list[tuple[str, Term, Index]] = []
        blocks = stack.comparison.blocks
        terms = (term for block in blocks for _, term, _ in terms_held(block, np.zeros(0, np.intp)))
        if any(curved_columns(variable) for term in terms for variable in term.variables):
            for index, members, _, positions in stack.rows(pooled.numbers):
                own = terms_held(blocks[index], members)
                self.held += [(part, term, positions[holds]) for part, term, holds in own]

    def replacing(self, coefficient: SharedCoefficient) -> Mask | None:
        """Over the pooled candidates; None if there is none."""
        found = [
            positions
            for part, term, positions in self.held
            if part == coefficient.part and coefficient.term and replaces(term, coefficient.term)
        ]
        return np.bincount(np.concatenate(found), minlength=self.size) > 0 if found else None


def replaces(other: Term, term: Term) -> bool:
    """As `s(x)` or `s(x, z)` does `x`, and as `x` does `poly(x, 2)`."""
    if not set(columns_read(term.variables)) <= set(columns_read(other.variables)):
        return False
    ours = term.key - other.key
    theirs = other.key - term.key
    shared = set(columns_read(ours)) & set(columns_read(theirs))
    return any(shared.intersection(curved_columns(variable)) for variable in ours | theirs)


@np.errstate(invalid="ignore")  # an average without the coefficient has weights of log 0
def _averaged(
    pooled: Pooled, coefficient: SharedCoefficient, eligible: Mask | None, replacing: Mask | None
) -> AveragedMoments:
    """Over the `eligible`, or all, less those that hold a replacement and not the coefficient itself."""
    holders = Holders._make(map(np.concatenate, zip(*coefficient.by_block, strict=True)))
    log_total: Array | float = 0.0
    is_replaced = np.zeros(len(pooled.cases), bool)
    if eligible is not None:
        holders = Holders._make(column[eligible[holders.positions]] for column in holders)
        log_total = pooled.log_weight(np.flatnonzero(eligible))
    if replacing is not None:
        counted = np.ones_like(replacing) if eligible is None else eligible
        replacing = replacing & counted
        replacing[holders.positions] = False
        is_replaced = pooled.log_weight(np.flatnonzero(replacing)) - log_total > np.log(NEGLIGIBLE_WEIGHT)
        log_total = pooled.log_weight(np.flatnonzero(counted & ~replacing))
    at = holders.positions
    log_held = pooled.log_weight(at)
    shares = np.exp(pooled.log_weights[at] - log_held[pooled.owners[at]])
    mean = pooled.total(at, shares * holders.estimates)
    between_models = pooled.total(at, shares * (holders.estimates - mean[pooled.owners[at]]) ** 2)
    weight = np.minimum(np.exp(log_held - log_total), 1)

    def variances(within_models: Array) -> Array:
        conditional = between_models + pooled.total(at, shares * within_models)
        return np.array([weight * conditional + weight * (1 - weight) * mean**2, conditional])

    return AveragedMoments(
        estimate=np.array([weight * mean, mean]),
        variance=variances(holders.variances),
        adjusted_variance=variances(holders.widened),
        is_held=np.isfinite(log_held),
        is_replaced=is_replaced,
    )
