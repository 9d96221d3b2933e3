"""Guesses at what fitting costs on one core. They cut work into shards, and choose no test or limit."""

import numpy as np

from glmflow.candidates.block import Block
from glmflow.engine.groups import rough_seconds

PENALISED_ROW_SECONDS = 7e-7  # for each random effect or smooth
CORRELATED_EVALUATIONS = 25  # of the likelihood, in a fit with a structure in its formula
FACTORED_SAVING = 6  # how many times narrower a model matrix is within its groups of rows
BATCH_SECONDS = 0.003  # to set up one call of a solver
TABLE_SECONDS = 0.005  # to make one table of one model, however few its rows
TABLE_ROW_SECONDS = 5e-8


def member_seconds(block: Block, own_rows: bool = False) -> float:
    """A guess from sizes alone, never from a clock, at what one member of a large batch costs."""
    problem, sampled = block.problem, np.linspace(0, len(block) - 1, 9).astype(np.intp)
    masks = block.masks(sampled)
    width = min(problem.size, 2 * int(masks.sum(axis=1).max()))
    # Against a GLM, several maxima take several starts, and other densities take longer to work out.
    hardness = 6 if not problem.unimodal else 1 if block.family.has_deviance else 3
    # A member pays for its own penalties, and not for those of the whole pool.
    penalties = masks[:, [columns[0] for columns in problem.penalised]].sum(axis=1).mean()
    if problem.penalties and block.rows_are_independent and problem.mean.columns.is_factored:
        width, penalties = width // FACTORED_SAVING, np.sqrt(penalties) / 2
    seconds = hardness * rough_seconds(problem, width, own_rows)
    terms = len(problem.random) + penalties
    seconds += PENALISED_ROW_SECONDS * len(problem.y) * terms * len(problem.predictors) ** 1.5
    for correlation in filter(None, (effect.correlation for effect in problem.random)):
        seconds += CORRELATED_EVALUATIONS * correlation.seconds
    seconds += block.mean_seconds
    if problem.correlation:
        from glmflow.engine.gls.costs import gls_seconds

        seconds = gls_seconds(problem, 1 if own_rows else len(block))
    return block.estimator.seconds(seconds)


def refit_seconds(block: Block, members: int, batches: int = 1) -> float:
    return batches * (BATCH_SECONDS + members * member_seconds(block))


def table_seconds(models: int, rows: int) -> float:
    """To describe `models` fitted models in one way, such as by their checks or their means."""
    return models * (TABLE_SECONDS + rows * TABLE_ROW_SECONDS)
