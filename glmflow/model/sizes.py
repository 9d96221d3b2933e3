"""The trials or the precision of rows that were not fitted."""

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.families.response import Response
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression, names_in
from glmflow.language.transform import unwrapped
from glmflow.language.values import Matrix


def blank_response(block: Block, evaluator: Evaluator, typical: bool) -> Response | None:
    """Zeros, with each row's size. Without a column for it, the data's median if `typical`, and else None."""
    candidate = block.candidate
    rows = len(evaluator.frame)
    if block.typical_size is None:
        return Response(np.zeros(rows))
    has_trials = block.outcome.y.trials is not None
    in_left = has_trials and isinstance(block.design.evaluator.value(candidate.left), Matrix)
    expression = _trials_of(candidate.left) if in_left else candidate.weights
    assert expression is not None
    if all(name.name in evaluator.frame.columns for name in names_in(expression)):
        value = evaluator.value(expression)
        sizes = value.values.sum(axis=0) if isinstance(value, Matrix) else evaluator.numbers(expression)
        return _with_sizes(block, np.where(sizes > 0, sizes, np.nan))
    return typical_response(block, rows) if typical else None


def typical_response(block: Block, rows: int) -> Response:
    """Zeros, each with the data's median size."""
    if block.typical_size is None:
        return Response(np.zeros(rows))
    return _with_sizes(block, np.full(rows, block.typical_size))


def _with_sizes(block: Block, sizes: Array) -> Response:
    zeros = np.zeros(len(sizes))
    return (
        Response(zeros, precision=sizes) if block.outcome.y.trials is None else Response(zeros, trials=sizes)
    )


def _trials_of(left: Expression) -> Expression:
    """Of `cbind(y, n - y)`, only `n` is needed, as a new row has no `y`."""
    if isinstance(left, Call) and left.function == "cbind" and len(left.arguments) == 2:
        successes, failures = map(unwrapped, left.arguments)
        match failures:
            case Call("-", (trials, less)) if unwrapped(less) == successes:
                return trials
    return left
