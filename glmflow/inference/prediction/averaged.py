"""Expected values averaged over candidates, on the scale of the response."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.candidates.block import Block
from glmflow.engine.problem import Predictor
from glmflow.families.links import LINKS, Link
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Estimate, linked
from glmflow.model.fitted import uncertainty_of, with_roots
from glmflow.model.study import Study
from glmflow.model.wald import critical_value
from glmflow.selection.averaging import Averaged

AVERAGED = "averaged"  # its name among the models of a table
NEGLIGIBLE = 1e-9  # candidates that weigh this little between them are not fitted again for their covariances
CELLS_AT_ONCE = 2**22

PredictorsOf = Callable[[Block, Index], Sequence[Predictor]]


def weighty(averaged: Averaged) -> tuple[Index, Array]:
    order = np.argsort(averaged.weights, kind="stable")
    kept = np.sort(order[averaged.weights[order].cumsum() > NEGLIGIBLE])
    return averaged.numbers[kept], averaged.weights[kept] / averaged.weights[kept].sum()


@np.errstate(all="ignore")  # a row far from the data may have an infinite mean
def averaged_estimate(
    study: Study, averaged: Averaged, predictors_of: PredictorsOf, evaluator: Evaluator | None = None
) -> Estimate:
    """`predictors_of(block, members)` gives their predictors in the rows wanted, and `evaluator` any trials.

    The variance adds the spread between candidates to that within them. A candidate whose estimate is at
    a limit, and so has no standard error, adds only the first.
    """
    numbers, weights = weighty(averaged)
    origin = np.zeros(0)
    totals = np.zeros((3, 1))
    for positions, values, errors in _moments_in_batches(study, numbers, predictors_of, evaluator):
        origin = origin if len(origin) else values[0]  # sums about it lose no digits
        shifts = values - origin
        terms = [shifts, shifts**2 + np.nan_to_num(errors) ** 2, np.isnan(errors)]
        totals = totals + np.array([weights[positions] @ term for term in terms])
    shift, squares, weight_unknown = totals
    std_error = np.where(weight_unknown > 0.5, np.nan, np.sqrt(np.maximum(squares - shift**2, 0)))
    best = study.comparison.blocks[study.comparison.locate(int(numbers[0]))[0]]
    return _with_limits(best, origin + shift, std_error, study.spec.confidence)


def _moments_in_batches(
    study: Study, numbers: Index, predictors_of: PredictorsOf, evaluator: Evaluator | None
) -> Iterator[tuple[Index, Array, Array]]:
    """Some positions in `numbers`, and those candidates' (candidates, rows) estimates and standard errors."""
    for index, members, positions in study.comparison.by_block(numbers):
        block = study.comparison.blocks[index]
        predictors = predictors_of(block, members)
        points = uncertainty_of(block, study.ranking.fits[index]).points
        width = max(points.shape[1:])
        cells = width * (width + predictors[0].columns.values.shape[1])
        for run in slices(len(members), CELLS_AT_ONCE // cells):
            uncertainty = uncertainty_of(block, with_roots(study.ranking, index, members[run]))
            values, errors = linked(uncertainty, members[run], predictors, evaluator=evaluator).moments()
            yield positions[run], values, errors


def _with_limits(best: Block, estimate: Array, std_error: Array, confidence: float) -> Estimate:
    link = _link_for_limits(best)
    lowest, highest = best.family.mean_bounds or (0, 1)
    width = highest - lowest
    eta = link.forward((estimate - lowest) / width)
    margin = critical_value(confidence, np.inf) * std_error / (width * link.slope(eta))
    low, high = lowest + width * link.inverse(np.array([eta - margin, eta + margin]))
    return Estimate(estimate, std_error, low, high)


def _link_for_limits(best: Block) -> Link:
    """The logit or the log, where the best candidate keeps its mean in such a range."""
    family = best.family
    if family.mean_bounds is not None:
        return LINKS["logit"]
    transform = best.outcome.transform
    is_logged = "log" in (family.scale, best.likelihood.link.name) or (transform and transform.is_log)
    return LINKS["log" if is_logged or not family.support.has_negatives else "identity"]
