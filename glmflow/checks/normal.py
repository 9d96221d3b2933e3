"""Checks of a normal response: constant variance, normal residuals, and the power that would suit it."""

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks import mends
from glmflow.checks.check import Coverage, check, tested_rows
from glmflow.checks.finding import (
    CROWDED,
    FEWEST_DF,
    HINT_LEVEL,
    TOO_FEW,
    WARN_LEVEL,
    Finding,
    Verdict,
    excused,
    judge,
    passed,
    untested,
)
from glmflow.checks.fit import Fit, Tested, is_constant
from glmflow.checks.leverage import FITTED_EXACTLY, orthonormal
from glmflow.checks.pattern import spread_follows
from glmflow.checks.spread import Sizes

MOST_VALUES = 5000  # the range of the approximation that gives Shapiro-Wilk its p-value
POWERS = np.linspace(-2, 2, 81)
NOTABLE_BEND, GRAVE_BEND = 0.005, 0.05  # 1 - W
NOTABLE_SHARE, GRAVE_SHARE = 0.005, 0.03  # R² of the squared residuals
UNEVEN = 0.2  # such a coefficient of variation adds 0.12 to the kurtosis


def _is_normal(fit: Fit) -> bool:
    return fit.residuals.normal_values is not None


@check(title="constant variance", applies=_is_normal, coverage=tested_rows, symbol="BP")
def breusch_pagan(fit: Fit) -> Finding:
    """n R² of the squared residuals on the model's columns. Agrees with `lmtest::bptest`.

    Koenker (1981), Journal of Econometrics 17, 107-112.
    """
    from statsmodels.stats.diagnostic import het_breuschpagan

    tested = fit.tested
    # statsmodels counts the df by the columns, so they must be independent.
    basis = orthonormal(tested.columns - tested.columns.mean(axis=1, keepdims=True))
    if tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW)
    if not len(basis):
        return untested("the model has no predictor")
    residuals = tested.residuals.standardised
    if is_constant(residuals**2):  # R² would be a ratio of rounding errors
        statistic, p_value = 0.0, 1.0
    else:
        statistic, p_value, _, _ = het_breuschpagan(residuals, np.column_stack([np.ones(tested.n), basis.T]))
    fair_p = p_value
    if p_value < HINT_LEVEL:
        squares = Sizes(tested, tested.unexplained(residuals), squared=True)
        fair_p = np.maximum(p_value, squares.along(basis * np.sqrt(tested.n))[0])
        if np.isnan(fair_p):
            return untested("too few rows lie behind each coefficient to judge by", statistic)
    if (verdict := judge(fair_p, statistic / tested.n, NOTABLE_SHARE, GRAVE_SHARE)) == Verdict.OK:
        if any(p_value < level <= fair_p for level in (HINT_LEVEL, WARN_LEVEL)):
            return excused(statistic, p_value, CROWDED)
        return passed(statistic, p_value, "No sign that it changes with the predictors.")
    meaning = "The variance changes with the predictors: some intervals are too narrow and others too wide."
    return Finding(statistic, p_value, verdict, meaning, mends.varying_spread(fit, spread_follows(fit)))


def _shapiro_rows(fit: Fit) -> Coverage:
    return Coverage(min(fit.tested.n, MOST_VALUES), fit.n)


@check(title="normality", applies=_is_normal, coverage=_shapiro_rows, symbol="W")
def shapiro_wilk(fit: Fit) -> Finding:
    """How straight the residuals' normal QQ plot is, from 0 to 1. Agrees with `shapiro.test`.

    A mixed model's are taken given the estimated effects, as by `lme4`'s `resid`.
    Shapiro & Wilk (1965), Biometrika 52, 591-611.
    """
    from scipy.stats import shapiro

    if fit.tested.df_residual < FEWEST_DF or fit.tested.n < 4:
        return untested(TOO_FEW)
    rows = some_rows(fit.tested.n, MOST_VALUES, fit.rng("shapiro_wilk"))
    residuals = fit.residuals.standardised[fit.tested.rows[rows]]
    if is_constant(residuals):
        return untested("the residuals are all the same")
    w, p_value = shapiro(residuals)
    if (verdict := judge(p_value, 1 - w, NOTABLE_BEND, GRAVE_BEND)) == Verdict.OK:
        return passed(w, p_value, "No sign of skew or heavy tails.")
    if excuse := _excuse(fit):
        scores = _studentised(fit.tested, rows) if _has_uneven_leverage(fit) else fit.tested.scores[rows]
        fair_w, fair_p = shapiro(scores)
        fair = judge(fair_p, 1 - fair_w, NOTABLE_BEND, GRAVE_BEND)
        if fair == Verdict.OK:
            return excused(w, p_value, excuse)
        verdict = fair if fit.rounding else verdict
    if fit.model.block.estimator.resists_outliers:
        return Finding(w, p_value, meaning="The residuals are not normal, which a robust fit does not need.")
    meaning = "The residuals are not normal, so intervals for single rows mislead, and the ranking may too."
    return Finding(w, p_value, verdict, meaning, mends.other_shape(fit))


def _excuse(fit: Fit) -> str:
    """What bends the plain residuals of a sound model, and not its quantile residuals."""
    if fit.rounding:
        return f"the rounding to steps of {fit.rounding.step:.3g}"
    # Small groups absorb more of their residuals, so that unequal groups alone give heavy tails.
    if fit.draws_effects:
        return "the uncertainty of each group's effect"
    return CROWDED if _has_uneven_leverage(fit) else ""


def _studentised(tested: Tested, rows: Index) -> Array:
    """The scores of those `rows` that fitting has left a residual."""
    rows = rows[tested.leverage[rows] < FITTED_EXACTLY]
    return np.asarray(tested.scores[rows] / np.sqrt(1 - tested.leverage[rows]))


def _has_uneven_leverage(fit: Fit) -> bool:
    """Whether the residuals' variances differ enough to give heavy tails of their own."""
    variances = 1 - fit.tested.leverage
    return bool(variances.std() > UNEVEN * variances.mean())


def box_cox(fit: Fit) -> Array | None:
    """The log-likelihood of each of `POWERS` of the response, less the greatest, for a linear model.

    Box & Cox (1964), JRSS B 26, 211-252.
    """
    block = fit.model.block
    tested = fit.tested
    transform = block.outcome.transform
    is_linear = block.problem.plain and block.likelihood.link.name == "identity" and not block.is_penalised
    if not is_linear or tested.residuals.normal_values is None or tested.df_residual < FEWEST_DF:
        return None
    if fit.model.candidate.terms.offsets or transform is None or transform.column is None:
        return None
    values = fit.frame.columns[transform.column]
    if not isinstance(values, np.ndarray) or values.min() <= 0:
        return None
    logged = np.log(values[tested.rows])
    logged -= logged.mean()  # which takes the place of the Jacobian
    powers = np.where(np.abs(POWERS) < 1e-8, 1e-8, POWERS)[:, None]
    left = tested.unexplained(np.expm1(powers * logged) / powers * tested.root_weights)
    profile = -tested.n / 2 * np.log(np.einsum("ji,ji->j", left, left))
    return profile - profile.max() if np.isfinite(profile).all() else None
