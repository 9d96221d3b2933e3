"""Checks of a normal response: constant variance, normal residuals, and the power that would suit it."""

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, some_rows
from glmflow.checks import mends
from glmflow.checks.distribution import FEWEST_DF, TOO_FEW
from glmflow.checks.finding import WARN_LEVEL, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit
from glmflow.checks.leverage import orthonormal
from glmflow.checks.pattern import Pattern, spread_follows
from glmflow.checks.shapiro import MOST_VALUES, shapiro_wilk_test

POWERS = np.linspace(-2, 2, 81)
NOTABLE_BEND, GRAVE_BEND = 0.005, 0.05  # 1 - W


def breusch_pagan(fit: Fit, patterns: list[Pattern]) -> Finding:
    """n R² of the squared residuals on the model's columns. Agrees with `lmtest::bptest`.

    Koenker (1981), Journal of Econometrics 17, 107-112.
    """
    tested = fit.tested
    basis = orthonormal(tested.columns - tested.columns.mean(axis=1, keepdims=True))
    if tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW)
    if not len(basis):
        return untested("the model has no predictor")
    squares = tested.residuals.standardised**2
    centred = squares - squares.mean()
    share = float(np.sum((basis @ centred) ** 2) / max(centred @ centred, 1e-12))
    statistic = tested.n * share
    p_value = float(chdtrc(len(basis), statistic))
    if (verdict := judge(p_value, share, 0.005, 0.03)) == Verdict.OK:
        return passed(statistic, p_value, "No sign that it changes with the predictors.")
    meaning = "The variance changes with the predictors, so some limits are too narrow and others too wide."
    return Finding(statistic, p_value, verdict, meaning, mends.varying_spread(fit, spread_follows(patterns)))


def shapiro_wilk(fit: Fit) -> Finding:
    """How straight the residuals' normal QQ plot is, from 0 to 1. Agrees with `shapiro.test`.

    A mixed model's are taken given the estimated effects, as by `lme4`'s `resid`.
    Shapiro & Wilk (1965), Biometrika 52, 591-611.
    """
    if fit.tested.df_residual < FEWEST_DF or fit.tested.n < 4:
        return untested(TOO_FEW)
    rows = some_rows(fit.tested.n, MOST_VALUES, fit.rng("shapiro_wilk"))
    w, p_value = shapiro_wilk_test(fit.residuals.standardised[fit.tested.rows[rows]])
    if (verdict := judge(p_value, 1 - w, NOTABLE_BEND, GRAVE_BEND)) == Verdict.OK:
        return passed(w, p_value, "No sign of skew or heavy tails.")
    if fit.is_mixed:
        # Small groups absorb more of their residuals, so that unequal groups alone give heavy tails.
        drawn_w, drawn_p = shapiro_wilk_test(fit.tested.residuals.standardised[rows])
        if drawn_p >= WARN_LEVEL or 1 - drawn_w < NOTABLE_BEND:
            meaning = "The departure fades once the uncertainty of each group's effect is allowed for."
            return Finding(w, p_value, meaning=meaning)
    if fit.model.block.method == "robust":
        return Finding(w, p_value, meaning="The residuals are not normal, which a robust fit does not need.")
    meaning = "The residuals are not normal, so limits for single rows mislead, and the ranking may too."
    return Finding(w, p_value, verdict, meaning, mends.other_shape(fit))


def box_cox(fit: Fit) -> Array | None:
    """The log-likelihood of each of `POWERS` of the response, less the greatest, for a linear model.

    Box & Cox (1964), JRSS B 26, 211-252.
    """
    problem, tested, transform = fit.model.problem, fit.tested, fit.model.block.outcome.transform
    is_linear = problem.plain and problem.likelihood.link.name == "identity" and not problem.penalised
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
