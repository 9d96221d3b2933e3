"""What the figures of the data show: the response's distribution, what goes with what, and the gaps."""

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.candidates.survival import censoring_of
from glmflow.checks.figures.records import (
    CategoryCounts,
    ColumnGaps,
    CullenFrey,
    DataFigures,
    Histogram,
    MissingValues,
    PredictorCorrelations,
    ResponseFigures,
    Rootogram,
    Scatter,
)
from glmflow.checks.figures.scatter import BINNED_MEANS, BINNED_QUARTILES, MOST_POINTS, scatter
from glmflow.checks.fit import MOST_TESTED, Fit
from glmflow.data.sample import MISSING, Sample
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call
from glmflow.language.transform import unwrapped
from glmflow.language.values import Column

MOST_RESPONSES = 2
MOST_PREDICTORS = 12
MOST_CORRELATED = 20
MOST_BARS = 40
MOST_ROOTOGRAMS = 3
MOST_MISSING = 20
SMALL_COUNT = 5
STRETCHES = 100
RESAMPLES = 100
RESAMPLED_CELLS = 100_000


def data_figures(fits: list[Fit]) -> DataFigures:
    first = fits[0]
    rows = some_rows(first.n, MOST_TESTED, first.rng("rows"))
    predictors = {name: column for fit in fits for name, column in fit.predictors.items()}
    drawn = dict(list(predictors.items())[:MOST_PREDICTORS])
    of_counts = [fit for fit in fits if fit.residuals.is_count and fit.has_distribution][:MOST_ROOTOGRAMS]
    by_response: dict[str, Fit] = {}
    for fit in fits:
        by_response.setdefault(_response(fit)[0], fit)
    described = list(by_response.values())[:MOST_RESPONSES]
    return DataFigures(
        rows=first.n,
        sampled_rows=len(rows),
        predictors=len(predictors),
        responses=tuple(_response_figures(fit, drawn, rows, of_counts) for fit in described),
        correlations=_correlations(predictors, rows),
        missing=_missing(first.study.comparison.sample),
    )


def _response(fit: Fit) -> tuple[str, Array]:
    """Its name and its values, before any transformation."""
    outcome = fit.model.block.outcome
    name = outcome.transform.column if outcome.transform else None
    if name and isinstance(column := fit.frame.columns[name], np.ndarray):
        return name, column
    censoring = censoring_of(unwrapped(fit.model.candidate.left))
    return deparse(censoring.value) if censoring else outcome.label, outcome.y.observed


def _response_figures(
    fit: Fit, predictors: dict[str, Column], rows: Index, of_counts: list[Fit]
) -> ResponseFigures:
    name, values = _response(fit)
    categories = _categories(fit, values)
    is_measurement = not (
        fit.family.is_categorical or fit.residuals.is_count or fit.residuals.y.is_censored.any()
    )
    left = fit.model.candidate.left
    return ResponseFigures(
        name=name,
        is_share_of_trials=not categories and isinstance(left, Call) and left.function == "cbind",
        categories=categories,
        histogram=None if categories else _histogram(values),
        cullen_frey=_cullen_frey(values, fit.rng("resamples")) if is_measurement else None,
        rootograms=tuple(_rootogram(other) for other in of_counts if _response(other)[0] == name),
        by_predictor=_relations(fit, predictors, rows),
    )


def _categories(fit: Fit, values: Array) -> CategoryCounts | None:
    classes = fit.model.block.classes
    if not classes:
        return None
    first_code = min(classes)
    counts = np.bincount(values.astype(np.intp) - first_code, fit.model.problem.weights, len(classes))
    return CategoryCounts(tuple(classes.values()), counts.astype(float), first_code)


def _histogram(values: Array) -> Histogram:
    edges = _edges(values, int(np.clip(2 * len(values) ** 0.4, 5, MOST_BARS)))
    counts = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))[0]
    return Histogram(edges, counts.astype(float))


def _edges(values: Array, most: int) -> Array:
    """Even bins. Those of whole numbers each hold as many of them."""
    low, high = values.min(), values.max()
    if (values == np.round(values)).all():
        width = 1 if high - low < MOST_BARS else np.ceil((high - low + 1) / most)
        return np.asarray(low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1))
    return np.linspace(low, high, most + 1) if high > low else low + np.array([-0.5, 0.5])


def _cullen_frey(values: Array, rng: np.random.Generator) -> CullenFrey | None:
    """Cullen & Frey (1999), Probabilistic Techniques in Exposure Assessment."""
    n = len(values)
    if n <= 3 or np.ptp(values) == 0:
        return None
    count = min(RESAMPLES, RESAMPLED_CELLS // n)
    if count <= RESAMPLES // 10:
        count = 0
    squared_skewness, kurtosis = _shape(values)
    resamples = values[rng.integers(n, size=(count, n))]
    return CullenFrey(float(squared_skewness), float(kurtosis), *_shape(resamples))


def _shape(values: Array) -> tuple[Array, Array]:
    """Squared skewness, and kurtosis, along the last axis."""
    centred = values - values.mean(axis=-1, keepdims=True)
    squares = centred * centred
    variance = squares.mean(axis=-1)
    third = (squares * centred).mean(axis=-1)
    fourth = (squares * squares).mean(axis=-1)
    return third**2 / variance**3, fourth / variance**2


def _relations(fit: Fit, predictors: dict[str, Column], rows: Index) -> tuple[Scatter, ...]:
    values = _response(fit)[1]
    thinned = some_rows(len(rows), MOST_POINTS, fit.rng("shown"))
    # The quartiles of small counts hardly move, whatever their mean does.
    are_few = fit.residuals.is_count and np.median(values[rows]) < SMALL_COUNT
    smoother = BINNED_MEANS if fit.family.is_categorical or are_few else BINNED_QUARTILES
    scatters = []
    for name, column in predictors.items():
        is_thinned = len(thinned) < fit.n
        extremes = np.setdiff1d(_extremes(values, column), rows[thinned]) if is_thinned else rows[:0]
        used = np.append(rows, extremes).astype(np.intp)
        shown = np.append(thinned, np.arange(len(rows), len(used)))
        numbers = fit.frame.rows[used]
        scatters.append(
            scatter(name, column[used], values[used], numbers, shown, smoother, is_date=fit.is_date(name))
        )
    return tuple(scatters)


def _extremes(*columns: Column) -> list[np.intp]:
    numeric = (column for column in columns if isinstance(column, np.ndarray))
    return [row for column in numeric for row in (column.argmin(), column.argmax())]


def _rootogram(fit: Fit) -> Rootogram:
    """Zeros have a bar of their own. Kleiber & Zeileis (2016), The American Statistician 70, 296-303."""
    seen = fit.tested.residuals.y.values
    top = max(np.sort(seen)[int(0.99 * len(seen))], 3)
    width = np.ceil(top / (MOST_BARS * 3 // 4))
    bars = int(np.ceil(top / width)) + 1

    def rows_by_bar(counts: Array) -> Array:
        bar = np.ceil(np.minimum(counts.ravel() / width, bars)).astype(np.intp)
        return np.bincount(bar, minlength=bars)[:bars].astype(float)

    simulated = fit.tested.simulated
    return Rootogram(fit.model.name, width, rows_by_bar(seen), rows_by_bar(simulated) / len(simulated))


def _correlations(predictors: dict[str, Column], rows: Index) -> PredictorCorrelations | None:
    numeric = {name: own[rows] for name, own in predictors.items() if isinstance(own, np.ndarray)}
    numeric = {name: own for name, own in numeric.items() if np.ptp(own) > 0}
    if len(numeric) < 2:
        return None
    names = list(numeric)
    matrix = np.corrcoef(list(numeric.values()))
    closest = np.abs(matrix - np.eye(len(matrix))).max(axis=1)
    kept = np.sort(np.argsort(-closest, kind="stable")[:MOST_CORRELATED])
    down, across = np.tril_indices(len(kept), -1)
    return PredictorCorrelations(tuple(names[j] for j in kept), len(names), matrix[kept[down], kept[across]])


def _missing(sample: Sample) -> MissingValues | None:
    """The share that is missing in each stretch of the file, for the columns that cost most rows."""
    gaps = sorted((one for one in sample.dropped if one.reason == MISSING), key=lambda one: -len(one.rows))
    if not gaps:
        return None
    dropped = np.unique(np.concatenate([one.rows for one in sample.dropped]))
    eligible = np.concatenate([sample.frame.rows, dropped])
    first, last = eligible.min(), eligible.max()
    width = int(np.ceil((last - first + 1) / STRETCHES))
    totals = np.bincount((eligible - first) // width)
    columns = []
    for gap in gaps[:MOST_MISSING]:
        counts = np.bincount((gap.rows - first) // width)
        found = np.flatnonzero(counts)
        starts = first - 0.5 + width * found
        stops = np.minimum(starts + width, last + 0.5)
        columns.append(ColumnGaps(gap.column, len(gap.rows), starts, stops, counts[found] / totals[found]))
    return MissingValues(sample.eligible, first, last, tuple(columns))
