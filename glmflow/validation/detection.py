"""Test each term of a model on simulated data, as the tables of a real analysis would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.reported import allows_for_variances, conventions_of
from glmflow.engine.fits import Fits
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.correction import corrected, has_working_model
from glmflow.estimators.ml import maximum_likelihood
from glmflow.inference.hypotheses import Hypothesis, f_test, selecting
from glmflow.language.terms import Term
from glmflow.model.fitted import FittedModel, uncertainty_of
from glmflow.validation.ledger import Ledger
from glmflow.validation.smooths import smooth_p_values


class SoughtTerm(NamedTuple):
    part: str
    term: Term
    label: str  # with any part but the mean before it, as under `power.coefficients`
    slots: Index


def _parametric(model: FittedModel) -> list[SoughtTerm]:
    """The terms of every part that have a coefficient."""
    found = []
    for part, named in model.block.predictors.items():
        for coded in model.layout if part == "mean" else named.layout:
            slots = named.slots.start + coded.columns
            if coded.term and coded.is_parametric and model.mask[slots].any():
                label = coded.label if part == "mean" else f"{part}: {coded.label}"
                found.append(SoughtTerm(part, coded.term, label, slots))
    return found


def tested_labels(model: FittedModel) -> list[str]:
    smooths = [smooth.label for coded in model.layout for smooth, _ in coded.smooths]
    return [one.label for one in _parametric(model)] + smooths


def p_values(
    model: FittedModel, pool: Problem, taken: Mask, responses: Array, start: Array, ledger: Ledger
) -> Array:
    """(data sets, terms), NaN where there is no test. Each data set takes some rows of `pool`."""
    found = []
    count = len(taken)
    if _parametric(model):
        masks, (larger, smaller) = _comparisons(model)
        draws, which = np.divmod(np.arange(count * len(masks)), len(masks))
        batch = Batch(masks[which], start=np.repeat(start, len(draws), axis=0))
        if count == 1:
            pool = replace(pool, y=pool.y.with_values(responses[0]))
        else:
            batch = replace(batch, weights=taken[draws].astype(float), responses=responses[draws])
        fits = maximum_likelihood(pool, batch, errors=False)
        ledger.note_fits(np.full(len(fits), model.number), fits)
        firsts = np.arange(count)[:, None] * len(masks)
        if allows_for_variances(model.block):
            found.append(_f_tests(model.block, pool, batch, fits, firsts + larger, firsts + smaller))
        else:
            found.append(_ratio_tests(model.block, pool, batch, fits, firsts + larger, firsts + smaller))
    if not model.block.is_parametric(model.member):
        own = (
            replace(pool, y=pool.y.with_values(values)).take(np.flatnonzero(rows))
            for rows, values in zip(taken, responses, strict=True)
        )
        found.append(np.array([smooth_p_values(model, problem, ledger) for problem in own]))
    return np.hstack(found)


def _comparisons(model: FittedModel) -> tuple[Mask, Index]:
    """Distinct models, and the two that test each term: with and without it, less the terms above it."""
    masks = []
    terms = _parametric(model)
    for one in terms:
        larger = model.mask.copy()
        for other in terms:
            if other.part == one.part and other.term.key > one.term.key:
                larger[other.slots] = False
        smaller = larger.copy()
        smaller[one.slots] = False
        masks += [larger, smaller]
    distinct, position = np.unique(masks, axis=0, return_inverse=True)
    return distinct, position.reshape(-1, 2).T


def _tested_df(fits: Fits, larger: Index, smaller: Index) -> Array:
    """NaN with no test."""
    df = fits.masks[larger].sum(axis=-1) - fits.masks[smaller].sum(axis=-1)
    return np.where(fits.usable[larger] & fits.usable[smaller] & (df > 0), df, np.nan)


def _ratio_tests(
    block: Block, problem: Problem, batch: Batch, fits: Fits, larger: Index, smaller: Index
) -> Array:
    """F where a GLM estimates its dispersion, else the likelihood ratio."""
    df = _tested_df(fits, larger, smaller)
    if not problem.estimates_dispersion:
        return np.asarray(chdtrc(df, np.maximum(2 * (fits.loglik[larger] - fits.loglik[smaller]), 0)))
    objective = Objective(problem, batch)
    likelihood, everyone = problem.likelihood, np.arange(len(fits))
    spare = objective.rows_used - fits.mean_df(problem.mean.slots)
    with np.errstate(all="ignore"):
        scatter = deviance = objective.total(likelihood.unit_deviance, fits.coefficients, everyone)
        if conventions_of(block).small_sample:
            scatter = objective.total(lambda *row: likelihood.pearson(*row) ** 2, fits.coefficients, everyone)
        f = np.maximum(deviance[smaller] - deviance[larger], 0) / df / (scatter / spare)[larger]
        return np.asarray(fdtrc(df, spare[larger], f))


def _f_tests(
    block: Block, problem: Problem, batch: Batch, fits: Fits, larger: Index, smaller: Index
) -> Array:
    """Where a variance is estimated, the larger models are corrected for small samples."""
    df = _tested_df(fits, larger, smaller)
    chisq = np.maximum(2 * (fits.loglik[larger] - fits.loglik[smaller]), 0)
    members, places = np.unique(larger, return_inverse=True)
    rows = replace(batch.take(members), start=np.nan_to_num(fits.coefficients[members]))
    found = fits.take(members)
    if has_working_model(problem):
        found = corrected(problem, rows, maximum_likelihood(problem, rows, roots=True), conventions_of(block))
    p_values = np.full(df.shape, np.nan)
    for at in zip(*np.nonzero(np.isfinite(df)), strict=True):
        lacks = fits.masks[larger[at]] & ~fits.masks[smaller[at]]
        is_of_mean = lacks[block.mean].sum() == lacks.sum() == df[at]
        hypothesis = Hypothesis(lacks, df[at], chisq[at], selecting(lacks) if is_of_mean else None)
        place = int(places[at])
        test = f_test(problem, rows.take(np.r_[place]), uncertainty_of(block, found, place), hypothesis)
        p_values[at] = test.p_value
    return p_values
