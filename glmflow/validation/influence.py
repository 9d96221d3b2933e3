"""The rows that decide the conclusion: leave each out, and rank again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.shards import Arrays
from glmflow.language.factors import to_factor
from glmflow.model.study import Study, Tables
from glmflow.selection.ranking import RankedSet
from glmflow.terms.design import INTERCEPT
from glmflow.validation.choosing import choosing_seconds, contest_of
from glmflow.validation.contest import Contest
from glmflow.validation.estimable import estimates, limiting
from glmflow.validation.folds import leaves_out_each_row
from glmflow.validation.ledger import ledger_tables
from glmflow.validation.pieces import Outcomes, Refit, contest_width, contested, cut, joined, of_kind
from glmflow.validation.refitter import Refitter
from glmflow.validation.units import units_of

KIND = "influence"
NO_SIGN = 1e-6  # standard errors: an estimate this near zero is zero but for rounding


def shares_folds(study: Study) -> bool:
    """Whether leave-one-out cross-validation makes the fits. A search is made again only if asked."""
    asked = study.spec.validation
    return bool(
        asked
        and (asked.influence if study.comparison.searched else asked.influence is not False)
        and asked.cross_validation
        and leaves_out_each_row(asked.cross_validation, study.comparison)
    )


def plan(study: Study, cases: int) -> Iterator[Refit]:
    asked = study.spec.validation
    comparison = study.comparison
    if asked and asked.influence and contested(study) and not shares_folds(study):
        width = contest_width(comparison)
        yield from cut(KIND, comparison.n, choosing_seconds(comparison), width)


def run(study: Study, piece: Refit) -> Arrays:
    counts = (np.arange(study.comparison.n) != np.array(piece.draws)[:, None]).astype(np.intp)
    refitter = Refitter(study, counts, units_of(study.comparison.blocks))
    arrays = without_each(refitter, [contest_of(refitter, one) for one in contested(study)])
    return arrays | refitter.ledger.arrays()


def _reported(study: Study, ranked: RankedSet) -> tuple[list[str], list[str], Index]:
    index, member = study.comparison.locate(int(ranked.ranked[0]))
    return study.comparison.blocks[index].reported(member)


def without_each(refitter: Refitter, contests: Sequence[Contest]) -> Arrays:
    """For each set and draw: the winner, its lead, and the estimates of the full data's winner."""
    arrays = Arrays()
    draws = np.arange(len(refitter.counts))
    for contest in contests:
        number = contest.ranked.about.number
        slots = _reported(refitter.study, contest.ranked)[2]
        winners, arrays[f"delta{number}"] = contest.decide()
        arrays |= {f"winners{number}": winners, f"names{number}": contest.names(winners)}
        (found,) = refitter.candidates(draws, np.full(len(draws), contest.numbers[0]), as_reported=True)
        arrays[f"effects{number}"] = estimates(refitter, draws, found)[:, slots]
    return arrays


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if parts := of_kind(outcomes, KIND):
        yield ledger_tables(study, KIND, parts, study.comparison.n)
    elif shares_folds(study):
        parts = of_kind(outcomes, "cross_validation")
    for one in contested(study) if parts else ():
        yield _set_tables(study, one, parts)


def _set_tables(study: Study, ranked: RankedSet, parts: Sequence[Arrays]) -> Tables:
    comparison = study.comparison
    number = ranked.about.number
    best = int(ranked.ranked[0])
    winners, delta, without = (joined(parts, f"{name}{number}") for name in ("winners", "delta", "effects"))
    index, member = comparison.locate(best)
    frame = comparison.sample.frame
    fit = study.ranking.fits[index].take(np.array([member]))
    kinds, terms, slots = _reported(study, ranked)
    estimate = np.where(fit.masks, limiting(fit), np.nan)[0, slots]
    slopes = _are_slopes(comparison.blocks[index], terms, slots)
    flipped = slopes & _change_sign(estimate, without, fit.variances[0, slots])
    labels = _row_labels(study)
    table = pd.DataFrame(
        {
            "set": number,
            "row": frame.rows,
            **labels,
            "best_model": pd.Series(joined(parts, f"names{number}"), dtype="str").where(winners >= 0),
            "delta": delta,
            "changes_winner": (winners != best) & (winners >= 0),
            "signs_flipped": flipped.sum(axis=1),
        }
    )
    decisive = (table["changes_winner"].to_numpy() | flipped.any(axis=1))[:, None]
    rows, places = np.nonzero(decisive & ~np.isnan(estimate))
    effects = table.loc[rows, ["set", "row", *labels]].assign(
        model=comparison.name_of(best),
        part=pd.array(kinds, dtype="str").take(places),
        term=pd.array(terms, dtype="str").take(places),
        estimate=np.where(np.isfinite(estimate), estimate, np.nan)[places],
        estimate_without=np.where(np.isfinite(without), without, np.nan)[rows, places],
        flips=flipped[rows, places],
    )
    listed = {"influence_effects": effects.reset_index(drop=True)} if len(effects) else {}
    return Tables({"influence": table} | listed)


def _are_slopes(block: Block, terms: list[str], slots: Index) -> Mask:
    """Only a slope's sign says something: not an intercept's, nor a threshold's."""
    constants = [predictor.first for predictor in block.problem.predictors if predictor.constant]
    return np.asarray((np.array(terms, dtype=object) != INTERCEPT) & ~np.isin(slots, constants))


def _change_sign(estimate: Array, without: Array, variance: Array) -> Mask:
    least = NO_SIGN * np.sqrt(np.where(np.isfinite(variance), variance, 0))
    signs, signs_without = (np.sign(own) * (np.abs(own) > least) for own in (estimate, without))
    return np.asarray(signs * signs_without < 0)


def _row_labels(study: Study) -> dict[str, pd.api.extensions.ExtensionArray]:
    """The column `id`, if the spec names one."""
    if not study.spec.data.id:
        return {}
    ids = to_factor(study.comparison.sample.frame.columns[study.spec.data.id])
    return {"id": pd.array(ids.levels, dtype="str").take(ids.codes, allow_fill=True)}
