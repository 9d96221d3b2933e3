"""A guess, from sizes alone, at what a fit with correlated residuals costs."""

import numpy as np

from glmflow.engine.correlation import DenseCorrelation
from glmflow.engine.problem import Problem

PASSES = 25  # over the rows: a scan, and a panel or two
PASS_SECONDS = 3e-4
CELL_SECONDS = 5e-9  # for each row and column, or each entry of a dense block
FLOP_SECONDS = 3e-11
POINT_SECONDS = 3e-6  # for a member's own least squares
ROUNDS = 6  # of Newton's method
ROUND_SECONDS = 1e-3


def gls_seconds(problem: Problem, sharing: int) -> float:
    """For one of `sharing` members that have the same rows. They share no pass under a dispersion formula."""
    assert problem.correlation is not None
    structure = problem.correlation.structure
    whitening = PASS_SECONDS + CELL_SECONDS * len(problem.y) * problem.size
    factorising = 0.0
    if isinstance(structure, DenseCorrelation):
        sizes = np.bincount(structure.blocks).astype(float)
        factorising = float(np.sum(2 * CELL_SECONDS * sizes**2 + FLOP_SECONDS * sizes**3 / 3))
    searched = problem.size - len(problem.mean.columns) + len(problem.penalties) - 1
    points = ROUNDS * (searched**2 + searched + 1)
    effects = sum(effect.levels * len(effect.columns) for effect in problem.random)
    seconds = points * (POINT_SECONDS + 4 * CELL_SECONDS * problem.size * (effects + problem.size))
    seconds += (PASSES * (whitening + factorising) + ROUNDS * ROUND_SECONDS) / sharing
    if structure.is_rough or len(problem.predictors[1].columns) > 1:
        seconds += points * whitening + 3 * ROUNDS * factorising
    return seconds
