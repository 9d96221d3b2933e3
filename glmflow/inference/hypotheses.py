"""The one test of a hypothesis where variances are estimated: for `terms`, `tests` and power."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from glmflow.arrays import Array, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.correction import has_working_model
from glmflow.engine.small_sample.design_df import design_df
from glmflow.model.gaps import Gap
from glmflow.model.uncertainty import Uncertainty

# Near separation Wald's statistic falls as the effect grows (Hauck & Donner 1977). It is taken to have
# failed when it is under this share of the likelihood ratio's F, and that is not small itself.
LEAST_WALD_SHARE = 0.5
SMALL_F = 2


class FTest(NamedTuple):
    """The fields are named as the tables' columns."""

    f: float
    df_denominator: float
    p_value: float
    test: str


class Hypothesis(NamedTuple):
    """What the smaller of two models lacks."""

    lacks: Mask  # the larger's coefficients that it has no column for
    df: float
    chisq: float  # the likelihood ratio
    weights: Array | None  # (df, coefficients): the combinations that it sets to zero, if all are the mean's


def selecting(lacks: Mask) -> Array:
    """(lacking, coefficients): the weights that pick out each of them."""
    return np.eye(len(lacks))[lacks]


def undefined_statistic(block: Block, fit: Fits) -> Gap:
    """Why a test has no value, though both of its models were fitted. `fit` is the larger's."""
    if np.isinf(fit.variances).any():
        return Gap.INFINITE
    return Gap.NO_ROWS_TO_SPARE if fit.df[0] >= block.design.rows else Gap.NONE


def f_test(problem: Problem, rows: Batch, larger: Uncertainty, hypothesis: Hypothesis) -> FTest:
    """Wald's F on Satterthwaite's df, where there is a working model and it holds; else the ratio's.

    `larger` is of one fit, to the `rows` of `problem`.
    """
    fit = larger.fits.take(np.r_[larger.position])
    if hypothesis.weights is None or not has_working_model(problem) or fit.endings[0] == Ending.EDGE:
        return ratio_f_test(*_replication(problem, rows, larger, hypothesis.lacks), hypothesis)
    joint = larger.joint_test(hypothesis.weights)
    wald = FTest(joint.f, joint.df_denominator, joint.p_value, "F")
    if np.isfinite(wald.f) and problem.likelihood.is_normal(problem.y):
        return wald
    ratio = ratio_f_test(*_replication(problem, rows, larger, hypothesis.lacks), hypothesis)
    has_failed = np.isnan(wald.f) or ratio.f > max(SMALL_F, wald.f / LEAST_WALD_SHARE)
    return ratio if has_failed else wald


def ratio_f_test(units: float, df_denominator: float, hypothesis: Hypothesis) -> FTest:
    """The F that a linear model of so many `units` would have, at this likelihood ratio."""
    with np.errstate(all="ignore"):
        f = np.expm1(np.float64(hypothesis.chisq) / units) * df_denominator / hypothesis.df
    return FTest(f, df_denominator, fdtrc(hypothesis.df, df_denominator, f), "likelihood-ratio F")


def _replication(problem: Problem, rows: Batch, larger: Uncertainty, lacks: Mask) -> tuple[float, float]:
    """The units and the df of the worst replicated of the coefficients `lacks`."""
    units, df = design_df(problem, rows, larger.fits.take(np.r_[larger.position]))
    worst = np.argmin(np.where(lacks, df[0], np.inf))
    return units[0, worst], df[0, worst]
