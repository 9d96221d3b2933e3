"""Score held-out predictions, every candidate of a set on the same rows.

Vehtari, Gelman & Gabry (2017), Statistics and Computing 27, 1413-1432, sections 2.3 and 5.
"""

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.model.study import Study
from glmflow.validation.cross_validation import KIND, rule_of, scored
from glmflow.validation.folds import dealt_units
from glmflow.validation.pieces import Outcomes, joined, of_kind

SCORES = ("elpd", "elpd_se", "elpd_diff", "elpd_diff_se", "rmse", "auc")
MOST_BLIND = 0.2  # the share of rows that one candidate may cost all the others


def held_out_scores(study: Study, outcomes: Outcomes) -> pd.DataFrame | None:
    """Indexed by the candidates' numbers. `kind` says what a `note` is about."""
    if not (parts := of_kind(outcomes, KIND)):
        return None
    numbers = scored(study)
    order = np.argsort(joined(parts, "rows"))
    density, mean, blind = (joined(parts, name)[order].T for name in ("density", "mean", "blind"))
    rule = rule_of(study)
    blocks = study.comparison.block_of(numbers)
    clusters = dealt_units(rule, study.comparison).codes
    columns = {name: np.full(len(numbers), np.nan) for name in (*SCORES, "rows_scored")}
    notes = np.full(len(numbers), None, object)
    for i in np.flatnonzero(past := np.sum([part["past_edge"] for part in parts], axis=0)):
        notes[i] = (
            f"Held at the edge of the link's range in {past[i]:,} of the rows, "
            "where a miss makes its elpd arbitrarily low."
        )
    for i in np.flatnonzero(separated := np.sum([part["separated"] for part in parts], axis=0)):
        notes[i] = f"Separated in {separated[i]:,} of the folds, where a miss makes its elpd arbitrarily low."
    cautions = notes.copy()
    for i in np.flatnonzero(too_blind := blind.mean(axis=1) > MOST_BLIND):
        notes[i] = f"Not scored: {blind[i].sum():,} rows need a level that only their own fold holds."
    for one in study.ranking.sets:
        own = np.flatnonzero(np.isin(blocks, one.about.blocks) & ~too_blind)
        rows = blind[own].sum(axis=0) == 0
        failed = (~np.isfinite(density[own][:, rows])).sum(axis=1)
        for i, count in zip(own[failed > 0], failed[failed > 0], strict=True):
            notes[i] = f"Not scored: its refits failed, or left the link's range, for {count:,} of the rows."
        if rows.sum() < 2:
            notes[own] = "Not scored: too few rows could be predicted by every candidate."
        elif len(own := own[failed == 0]):
            columns["rows_scored"][own] = rows.sum()
            found = _scores(study, numbers[own], density[own][:, rows], mean[own], rows, clusters[rows])
            for name, values in zip(SCORES, found, strict=True):
                columns[name][own] = values
    # Any later note, which takes the place of a caution, is a reason for having no score.
    kinds = np.where(notes == cautions, np.where(separated, "separated", "past_edge"), "unscored")
    notes_and_kinds = {"note": pd.array(notes, dtype="str"), "kind": np.where(pd.isna(notes), "", kinds)}
    return pd.DataFrame(columns | notes_and_kinds, index=numbers)


def _scores(study: Study, numbers: Index, density: Array, mean: Array, rows: Mask, clusters: Index) -> Array:
    scores = np.full((len(SCORES), len(numbers)), np.nan)
    elpd, elpd_se, difference, difference_se, rmse, auc = scores
    for index, members, at in study.comparison.by_block(numbers):
        block = study.comparison.blocks[index]
        weights = np.ones(rows.sum()) if block.problem.weights is None else block.problem.weights[rows]
        density[at] *= weights if block.family.has_likelihood else np.nan
        if (
            block.family.support.is_numeric
            and not block.problem.y.is_censored.any()
            and block.family.has_row_distribution
        ):
            rmse[at] = _rmse(block, mean[at][:, rows], rows, weights)
        if block.family.weights_are == "trials":
            y = block.problem.y.take(rows)
            # With no terms, a held-out success lowers its own prediction, and nothing else varies.
            for i in at[~block.without_terms[members] | (not block.rows_are_independent)]:
                auc[i] = _auc(mean[i, rows], weights * y.values, weights * (y.size - y.values))
    elpd[:] = density.sum(axis=1)
    elpd_se[:] = np.sqrt(rows.sum() * density.var(axis=1, ddof=1))
    if not np.isnan(elpd).all():
        gaps = density - density[np.nanargmax(elpd)]
        difference[:] = gaps.sum(axis=1)
        difference_se[:] = _sum_error(gaps, clusters)
    return scores


def _sum_error(values: Array, clusters: Index) -> Array:
    """The standard error of each row's sum, where values in one cluster may be alike."""
    order = np.argsort(clusters, kind="stable")
    firsts = np.unique(clusters[order], return_index=True)[1]
    if len(firsts) < 2:
        return np.full(len(values), np.nan)
    sums = np.add.reduceat((values - values.mean(axis=1, keepdims=True))[:, order], firsts, axis=1)
    return np.asarray(np.sqrt(np.sum(sums**2, axis=1) * len(firsts) / (len(firsts) - 1)))


def _rmse(block: Block, mean: Array, rows: Mask, weights: Array) -> Array:
    """In the units of the data's column, where the left side is a transform of one."""
    observed = block.problem.y.observed[rows]
    transform = block.outcome.transform
    if transform is not None and transform.log_jacobian is not None:
        observed = transform.inverse(observed)
        mean = transform.inverse(mean)
    with np.errstate(over="ignore", invalid="ignore"):
        rmse = np.sqrt((mean - observed) ** 2 @ weights / weights.sum())
    return np.where(np.isfinite(rmse), rmse, np.nan)


def _auc(predicted: Array, successes: Array, failures: Array) -> float:
    """The chance that a success has a higher prediction than a failure, with ties counted as half."""
    place = np.unique(predicted.round(9), return_inverse=True)[1]
    hits = np.bincount(place, successes)
    misses = np.bincount(place, failures)
    pairs = hits.sum() * misses.sum()
    return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan
