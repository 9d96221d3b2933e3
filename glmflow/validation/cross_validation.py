"""Predict each fold's rows from a fit to the others."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.shards import Arrays
from glmflow.engine.fits import Ending
from glmflow.model.study import Study, Tables
from glmflow.spec.validation_keys import CrossValidation
from glmflow.validation import influence
from glmflow.validation.choosing import contest_of
from glmflow.validation.costs import draw_seconds, fold_seconds
from glmflow.validation.estimable import unpredictable_rows
from glmflow.validation.folds import dealt_units, fold_count, folds_of
from glmflow.validation.held_out import held_out, rows_past_edge
from glmflow.validation.ledger import ledger_tables
from glmflow.validation.mixed import held_out_in_groups
from glmflow.validation.pieces import Outcomes, Refit, contest_width, contested, cut, of_kind, refittable
from glmflow.validation.refitter import Refitted, Refitter
from glmflow.validation.units import units_of

KIND = "cross_validation"
MOST_PREDICTIONS = 20_000_000  # candidates times rows


def rule_of(study: Study) -> CrossValidation:
    assert study.spec.validation is not None and study.spec.validation.cross_validation is not None
    return study.spec.validation.cross_validation


def scored(study: Study) -> Index:
    """The named candidates, and as many of the best dredged as the longer tables and the limit allow."""
    numbers = refittable(study, study.tabled)
    named = numbers < len(study.comparison.named)
    room = max(1, MOST_PREDICTIONS // study.comparison.n - int(named.sum()))
    return numbers[named | (np.cumsum(~named) <= room)]


def plan(study: Study, cases: int) -> Iterator[Refit]:
    asked = study.spec.validation
    comparison = study.comparison
    if asked is None or asked.cross_validation is None or not len(numbers := scored(study)):
        return
    each = draw_seconds(comparison.n)
    for index, members, _ in comparison.by_block(numbers):
        each += fold_seconds(comparison.blocks[index], len(members))
    width = max(contest_width(comparison), 16 * len(numbers))
    yield from cut(KIND, fold_count(asked.cross_validation, comparison), each, width)


def run(study: Study, piece: Refit) -> Arrays:
    """`density` and `mean` are (rows, candidates), and `blind` marks where a fold lacked what a row needs."""
    folds = folds_of(rule_of(study), study)
    numbers = scored(study)
    counts = (folds != np.array(piece.draws)[:, None]).astype(np.intp)
    refitter = Refitter(study, counts, units_of(study.comparison.blocks))
    contests = (
        [contest_of(refitter, one) for one in contested(study)] if influence.shares_folds(study) else []
    )
    rows = np.flatnonzero((folds >= piece.first) & (folds < piece.stop))
    shape = (len(rows), len(numbers))
    arrays = {
        "rows": rows,
        "density": np.zeros(shape),
        "mean": np.zeros(shape),
        "blind": np.zeros(shape, bool),
    }
    arrays["separated"] = separated = np.zeros(len(numbers), np.intp)
    arrays["past_edge"] = np.zeros(len(numbers), np.intp)
    draws, places = np.divmod(np.arange(len(counts) * len(numbers)), len(numbers))
    for found in refitter.candidates(draws, numbers[places]):
        _predict(refitter, draws[found.at], places[found.at], found, arrays)
        np.add.at(separated, places[found.at], found.fits.endings == Ending.SEPARATED)
        for contest in contests:
            contest.record(draws[found.at], found)
    return arrays | influence.without_each(refitter, contests) | refitter.ledger.arrays()


def _predict(refitter: Refitter, draws: Index, places: Index, found: Refitted, arrays: Arrays) -> None:
    block = refitter.study.comparison.blocks[found.block]
    rows = arrays["rows"]
    jacobian = np.broadcast_to(block.outcome.log_jacobian, block.design.rows)
    for own in np.split(np.arange(len(draws)), np.flatnonzero(np.diff(draws)) + 1):
        counts = refitter.counts[draws[own[0]]]
        fits = found.fits.take(own)
        seen, unseen = np.flatnonzero(counts), np.flatnonzero(counts == 0)
        with np.errstate(all="ignore"):
            if block.rows_are_independent:
                density, mean = held_out(block.problem, fits, unseen)
                arrays["past_edge"][places[own]] += rows_past_edge(block.problem, fits, unseen)
            elif block.correlation:
                from glmflow.validation.correlated import held_out_kriged

                density, mean = held_out_kriged(block.problem, fits, seen, unseen)
            else:
                density, mean = held_out_in_groups(block.problem, fits, seen, unseen)
        cells = np.searchsorted(rows, unseen), places[own, None]
        arrays["density"][cells] = np.where(fits.usable[:, None], density + jacobian[unseen], np.nan)
        arrays["mean"][cells] = np.where(fits.usable[:, None], mean, np.nan)
        arrays["blind"][cells] |= block.unestimable_rows(seen, unseen)
    for i, blind in unpredictable_rows(refitter, draws, found):
        arrays["blind"][:, places[i]] |= blind[rows]


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if parts := of_kind(outcomes, KIND):
        rule = rule_of(study)
        folds = fold_count(rule, study.comparison)
        facts = dealt_units(rule, study.comparison).facts
        yield ledger_tables(study, KIND, parts, folds, **facts, rows=study.comparison.n)
