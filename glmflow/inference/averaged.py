"""Expected values averaged over candidates, on the scale of the response."""

from collections.abc import Callable, Sequence

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.candidates.block import Block
from glmflow.engine.problem import Predictor
from glmflow.families.links import LINKS
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Estimate, linked
from glmflow.model.fitted import uncertainty_of, with_roots
from glmflow.model.study import Study
from glmflow.model.wald import critical_value
from glmflow.selection.averaging import Averaged

NEGLIGIBLE = 1e-9  # candidates that weigh this little between them are not fitted again for their covariances
CELLS_AT_ONCE = 2**22

Rows = Callable[[Block, Index], Sequence[Predictor]]


def weighty(averaged: Averaged) -> tuple[Index, Array]:
    order = np.argsort(averaged.weights, kind="stable")
    kept = np.sort(order[averaged.weights[order].cumsum() > NEGLIGIBLE])
    return averaged.numbers[kept], averaged.weights[kept] / averaged.weights[kept].sum()


@np.errstate(all="ignore")  # a row far from the data may have an infinite mean
def averaged_estimate(
    study: Study, averaged: Averaged, rows: Rows, evaluator: Evaluator | None = None
) -> Estimate:
    """`rows(block, members)` gives those members' predictors in the rows wanted, and `evaluator` any trials.

    The variance adds the spread between candidates to that within them. A candidate whose estimate is at
    a limit, and so has no standard error, adds only the first.
    """
    numbers, weights = weighty(averaged)
    origin, totals = np.zeros(0), np.zeros((3, 1))
    for index, members, positions in study.comparison.by_block(numbers):
        block = study.comparison.blocks[index]
        predictors = rows(block, members)
        width = max(block.problem.size, uncertainty_of(block, study.ranking.fits[index]).points.shape[1])
        cells = width * (width + predictors[0].columns.values.shape[1])
        for run in slices(len(members), CELLS_AT_ONCE // cells):
            some, shares = members[run], weights[positions[run]]
            uncertainty = uncertainty_of(block, with_roots(study.ranking, index, some))
            values, errors = linked(uncertainty, some, predictors, evaluator=evaluator).moments()
            origin = origin if len(origin) else values[0]  # sums about it lose no digits
            sums = [values - origin, (values - origin) ** 2 + np.nan_to_num(errors) ** 2, np.isnan(errors)]
            totals = totals + np.array([shares @ part for part in sums])
    shift, squares, unknown = totals
    std_error = np.where(unknown > 0.5, np.nan, np.sqrt(np.maximum(squares - shift**2, 0)))
    best = study.comparison.blocks[study.comparison.locate(int(numbers[0]))[0]]
    return _with_limits(best, origin + shift, std_error, study.spec.confidence)


def _with_limits(best: Block, estimate: Array, std_error: Array, confidence: float) -> Estimate:
    """On the log or logit scale where the best candidate keeps its mean in such a range."""
    family, transform = best.family, best.outcome.transform
    logged = family.scale == "log" or best.likelihood.link.name == "log" or not family.support.has_negatives
    link = LINKS["log" if logged or (transform and transform.is_log) else "identity"]
    if family.scale == "logit" or family.has_thresholds:
        link = LINKS["logit"]
    lowest, width = (1, len(family.parameters)) if family.has_thresholds else (0, 1)
    eta = link.forward((estimate - lowest) / width)
    reach = critical_value(confidence, np.inf) * std_error / (width * link.slope(eta))
    return Estimate(
        estimate, std_error, *(lowest + width * link.inverse(np.array([eta - reach, eta + reach])))
    )
