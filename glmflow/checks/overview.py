"""The data before any model: each variable, the response's distribution, and what goes with what."""

from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.fit import MOST_TESTED, Fit
from glmflow.checks.sheet import MOST_POINTS, Sheet
from glmflow.data.dates import iso_labels
from glmflow.data.sample import MISSING
from glmflow.language.values import Column, Factor
from glmflow.model.study import Study

MOST_RESPONSES = 2
MOST_PREDICTORS = 12
MOST_CORRELATED = 20
MOST_BARS = 40
MOST_ROOTOGRAMS = 3
MOST_MISSING = 20
STRETCHES = 100
RESAMPLES = 100
RESAMPLED_CELLS = 100_000
LEVELS_NAMED = 3


def variables(study: Study) -> pd.DataFrame:
    """A row for each column in use. `missing` counts among the rows that passed the filter."""
    sample = study.comparison.sample
    dropped = {one.column: len(one.rows) for one in sample.dropped if one.reason == MISSING}
    rows = []
    for name, column in sample.frame.columns.items():
        if name != study.spec.data.id:
            described = (
                _levels(column)
                if isinstance(column, Factor)
                else _numbers(column, sample.dataset.is_date(name))
            )
            rows.append(
                {"variable": name, **described, "missing": described["missing"] + dropped.get(name, 0)}
            )
    return pd.DataFrame(rows)


def _blank(missing: int) -> dict[str, Any]:
    numbers = dict.fromkeys(("levels", "mean", "sd", "min", "max", "zeros"), np.nan)
    return {"missing": missing, "values": "", **numbers}


def _levels(factor: Factor) -> dict[str, Any]:
    missing, *counts = np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1).tolist()
    used = np.flatnonzero(counts)
    named = used[:LEVELS_NAMED] if len(used) > 2 * LEVELS_NAMED else used
    words = ", ".join(f"{factor.levels[j]} ({counts[j]:,})" for j in named)
    words += f" and {len(used) - len(named):,} more" if len(used) > len(named) else ""
    return _blank(missing) | {"values": words, "levels": float(len(used))}


def _numbers(column: Array, dates: bool) -> dict[str, Any]:
    values = column if np.isfinite(column.sum()) else column[np.isfinite(column)]
    described = _blank(len(column) - len(values))
    if not len(values):
        return described
    low, high, mean = values.min(), values.max(), values.mean()
    if dates:
        return described | {"values": " to ".join(iso_labels(np.array([low, high])))}
    centred = values - mean
    sd = np.sqrt(centred @ centred / (len(values) - 1))
    return described | {"mean": mean, "sd": sd, "min": low, "max": high, "zeros": float(np.sum(values == 0))}


def add_data_figures(sheet: Sheet, fits: list[Fit]) -> None:
    first = fits[0]
    rows = some_rows(first.n, MOST_TESTED, first.rng("rows"))
    predictors = {name: column for fit in fits for name, column in fit.predictors.items()}
    by_response: dict[str, Fit] = {}
    for fit in fits:
        by_response.setdefault(_response(fit)[0], fit)
    for fit in list(by_response.values())[:MOST_RESPONSES]:
        _add_distribution(sheet, fit)
        _add_relations(sheet, fit, dict(list(predictors.items())[:MOST_PREDICTORS]), rows)
    sheet.add(("", "about", ""), "counts", first.n, len(rows), len(predictors))
    for fit in [fit for fit in fits if fit.residuals.is_count and not fit.is_quasi][:MOST_ROOTOGRAMS]:
        _add_rootogram(sheet, fit)
    _add_correlations(sheet, predictors, rows)
    _add_missing(sheet, first.study)


def _response(fit: Fit) -> tuple[str, Array]:
    """Its name and its values, before any transformation."""
    outcome = fit.model.block.outcome
    name = outcome.transform.column if outcome.transform else None
    if name and isinstance(column := fit.frame.columns[name], np.ndarray):
        return name, column
    return outcome.label, outcome.y.observed


def _add_distribution(sheet: Sheet, fit: Fit) -> None:
    (name, values), levels = _response(fit), fit.model.block.outcome.levels
    key, weights = (name, "histogram", ""), fit.model.problem.weights
    if fit.residuals.is_binary or fit.family.has_thresholds:
        levels = levels or (
            ("0", "1") if fit.residuals.is_binary else tuple(f"{k + 1}" for k in range(int(values.max())))
        )
        counts = np.bincount(values.astype(np.intp) - fit.family.has_thresholds, weights, len(levels))
        sheet.add(key, "levels", np.arange(len(counts)), counts, labels=levels)
        return
    edges = _edges(values, int(np.clip(2 * len(values) ** 0.4, 5, MOST_BARS)))
    counts = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))[0]
    sheet.add(key, "bars", edges[:-1], counts, edges[:-1], edges[1:])
    if fit.family.weights_are == "trials":
        sheet.add(key, "proportions", 0)
    elif not fit.residuals.is_count and len(values) > 3 and np.ptp(values) > 0:
        sheet.add((name, "moments", ""), "observed", *_shape(values))
        count = min(RESAMPLES, RESAMPLED_CELLS // len(values))
        if count > RESAMPLES // 10:
            resamples = values[fit.rng("resamples").integers(len(values), size=(count, len(values)))]
            sheet.add((name, "moments", ""), "resampled", *_shape(resamples))


def _edges(values: Array, most: int) -> Array:
    """Even bins. Those of whole numbers each hold as many of them."""
    low, high = values.min(), values.max()
    if (values == np.round(values)).all():
        width = 1 if high - low < MOST_BARS else np.ceil((high - low + 1) / most)
        return np.asarray(low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1))
    return np.linspace(low, high, most + 1) if high > low else low + np.array([-0.5, 0.5])


def _shape(values: Array) -> tuple[Array, Array]:
    """Squared skewness, and kurtosis.

    Cullen & Frey (1999), Probabilistic Techniques in Exposure Assessment.
    """
    centred = values - values.mean(axis=-1, keepdims=True)
    squares = centred * centred
    variance = squares.mean(axis=-1)
    return (squares * centred).mean(axis=-1) ** 2 / variance**3, (squares * squares).mean(
        axis=-1
    ) / variance**2


def _add_relations(sheet: Sheet, fit: Fit, predictors: dict[str, Column], rows: Index) -> None:
    name, values = _response(fit)
    thinned = some_rows(len(rows), MOST_POINTS, fit.rng("shown"))
    means = fit.family.weights_are == "trials" or fit.family.has_thresholds
    ends = [values.argmin(), values.argmax()] if len(thinned) < fit.n else []
    for variable, column in predictors.items():
        extremes = (
            [*ends, column.argmin(), column.argmax()] if ends and isinstance(column, np.ndarray) else ends
        )
        used = np.append(rows, extremes).astype(np.intp)
        shown = np.append(thinned, np.arange(len(rows), len(used)))
        sheet.add_scatter((name, "relations", variable), column[used], values[used], shown, means)


def _add_rootogram(sheet: Sheet, fit: Fit) -> None:
    """Zeros have a bar of their own. Kleiber & Zeileis (2016), The American Statistician 70, 296-303."""
    seen, simulated = fit.tested.residuals.y.values, fit.tested.simulated
    top = max(np.sort(seen)[int(0.99 * len(seen))], 3)
    width = np.ceil(top / (MOST_BARS * 3 // 4))
    bars = int(np.ceil(top / width)) + 1
    observed, expected = (
        np.bincount(np.ceil(np.minimum(counts.ravel() / width, bars)).astype(np.intp), minlength=bars)[:bars]
        for counts in (seen, simulated)
    )
    highest = width * np.arange(bars)
    sheet.add(
        (fit.model.name, "rootogram", _response(fit)[0]), "bars", highest, observed, expected / len(simulated)
    )


def _add_correlations(sheet: Sheet, predictors: dict[str, Column], rows: Index) -> None:
    numeric = {name: own[rows] for name, own in predictors.items() if isinstance(own, np.ndarray)}
    numeric = {name: own for name, own in numeric.items() if np.ptp(own) > 0}
    if len(numeric) < 2:
        return
    names, matrix = list(numeric), np.corrcoef(list(numeric.values()))
    closest = np.abs(matrix - np.eye(len(matrix))).max(axis=1)
    kept = np.sort(np.argsort(-closest, kind="stable")[:MOST_CORRELATED])
    key, (down, across) = ("", "correlations", ""), np.tril_indices(len(kept), -1)
    sheet.add(key, "levels", kept, len(names), labels=[names[j] for j in kept])
    sheet.add(key, "cells", across, down, matrix[kept[down], kept[across]])


def _add_missing(sheet: Sheet, study: Study) -> None:
    """The share that is missing in each stretch of the file, for the columns that cost most rows."""
    sample = study.comparison.sample
    gaps = sorted((one for one in sample.dropped if one.reason == MISSING), key=lambda one: -len(one.rows))
    if not gaps:
        return
    eligible = np.concatenate(
        [sample.frame.rows, np.unique(np.concatenate([one.rows for one in sample.dropped]))]
    )
    first, last = eligible.min(), eligible.max()
    width = int(np.ceil((last - first + 1) / STRETCHES))
    totals = np.bincount((eligible - first) // width)
    for one in gaps[:MOST_MISSING]:
        counts = np.bincount((one.rows - first) // width)
        found = np.flatnonzero(counts)
        starts = first - 0.5 + width * found
        key = ("", "missing", one.column)
        sheet.add(
            key,
            "stretches",
            starts,
            counts[found] / totals[found],
            starts,
            np.minimum(starts + width, last + 0.5),
        )
        sheet.add(key, "counts", len(one.rows), sample.eligible, first, last)
