"""P-values of likelihood ratios, by simulating from the reduced model.

Davison & Hinkley (1997), Bootstrap Methods and their Application, section 4.2.3.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from glmflow.candidates.block import Block
from glmflow.candidates.reported import as_ranked
from glmflow.candidates.shards import Arrays
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.study import Study, Tables
from glmflow.selection.ratio_tests import LEAST_DF
from glmflow.validation.costs import draw_seconds, fits_seconds
from glmflow.validation.ledger import Ledger, ledger_tables
from glmflow.validation.pieces import Outcomes, Refit, cut, joined, of_kind, refittable
from glmflow.validation.refitter import warm_start
from glmflow.validation.simulation import can_simulate

KIND = "p_bootstrap"
MOST_COUNTED_ROWS = 100_000
TIE = 1e-6


def _rows(block: Block) -> int | None:
    """A weight that counts like rows is simulated as so many rows. Other weights describe no distribution."""
    weights = block.problem.weights
    if weights is None:
        return block.design.rows
    are_counts = (weights == np.round(weights)).all() and weights.sum() <= MOST_COUNTED_ROWS
    return int(weights.sum()) if are_counts else None


def _counted_out(problem: Problem) -> Problem:
    if problem.weights is None:
        return problem
    rows = np.repeat(np.arange(len(problem.y)), problem.weights.astype(np.intp))
    return replace(problem.take(rows), weights=None)


def _block(study: Study, number: int) -> Block:
    return study.comparison.blocks[study.comparison.locate(number)[0]]


def _tests(study: Study) -> dict[int, list[int]]:
    """For each reduced model that can be simulated, those that it is tested against."""
    tests: dict[int, list[int]] = {}
    ranking = study.ranking
    for reduced, full in study.pairs:
        block = _block(study, reduced)
        if (
            len(refittable(study, np.array([reduced, full]))) == 2
            and ranking.parameters[full] - ranking.parameters[reduced] > LEAST_DF
            and _rows(block)
            and can_simulate(block, ranking.set_of(reduced).about.criterion)
        ):
            tests.setdefault(reduced, []).append(full)
    return tests


def plan(study: Study, cases: int) -> Iterator[Refit]:
    asked = study.spec.validation
    if asked is None or not asked.bootstrap:
        return
    for reduced, fulls in _tests(study).items():
        rows = _rows(_block(study, reduced)) or 0
        each = sum(fits_seconds(_block(study, number), 1) for number in (reduced, *fulls))
        each = each * rows / study.comparison.n + 3 * draw_seconds(rows)
        yield from cut(KIND, asked.bootstrap, each, rows, reduced)


def run(study: Study, piece: Refit) -> Arrays:
    model = study.model(piece.target)
    ledger = Ledger()
    logliks = []
    source = model.on(_counted_out(model.problem))
    responses = np.concatenate([source.simulate(study.rng(KIND, model.name, i), 1) for i in piece.draws])
    for number in (piece.target, *_tests(study)[piece.target]):
        index, member = study.comparison.locate(number)
        whole = study.ranking.fits[index].take(np.full(len(responses), member))
        batch = Batch(whole.masks, start=warm_start(whole), responses=responses)
        block = study.comparison.blocks[index]
        problem = _counted_out(block.problem)
        fits = as_ranked(block, problem, batch, maximum_likelihood(problem, batch, errors=False))
        ledger.note_fits(np.full(len(fits), number), fits)
        logliks.append(np.where(fits.usable, fits.ranked_loglik, np.nan))
    return {"gains": np.transpose(logliks[1:]) - logliks[0][:, None]} | ledger.arrays()


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if not (parts := of_kind(outcomes, KIND)):
        return
    rows = []
    loglik = study.ranking.loglik
    name = study.comparison.name_of
    for reduced, fulls in _tests(study).items():
        gains = joined(of_kind(outcomes, KIND, reduced), "gains")
        for full, own in zip(fulls, np.maximum(gains.T, 0), strict=True):
            as_large = np.sum(own >= loglik[full] - loglik[reduced] - TIE)
            valid = np.sum(~np.isnan(own))
            rows.append((name(reduced), name(full), (1 + as_large) / (1 + valid) if valid else np.nan, valid))
    yield ledger_tables(study, KIND, parts, len(gains))
    yield Tables(columns={"tests": pd.DataFrame(rows, columns=["reduced", "full", KIND, "simulations"])})
