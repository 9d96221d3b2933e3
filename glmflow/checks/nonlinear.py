"""Whether a parameter of a nonlinear mean differs among groups that the model gives the same one."""

import numpy as np
from scipy.special import fdtrc

from glmflow.arrays import Array
from glmflow.checks import mends
from glmflow.checks.check import check
from glmflow.checks.finding import FEWEST_DF, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit, normal_scores
from glmflow.checks.leverage import mean_df
from glmflow.checks.slopes import GRAVE_RATIO, NOTABLE_RATIO, grouped_samples, sampled_rows, within_groups


def _has_curves(fit: Fit) -> bool:
    return not fit.model.block.effects_add


@check(title="random parameters", applies=_has_curves, coverage=sampled_rows, symbol="F")
def random_parameters(fit: Fit) -> Finding:
    """The test of `random_slopes`, in which a parameter's slope is the mean's derivative by it."""
    block = fit.model.block
    varying = {part.predictor for part in block.random}
    common = (name for name in block.candidate.mean_parts if name not in varying)
    tests = {name: test for name in common if (test := _test(fit, name))}
    if not tests:
        return untested("every parameter varies already, or the groups have too few rows")
    name = min(tests, key=lambda name: (tests[name][0], -tests[name][1]))
    p_value, ratio = min(1.0, tests[name][0] * len(tests)), tests[name][1]
    if (verdict := judge(p_value, ratio, NOTABLE_RATIO, GRAVE_RATIO)) == Verdict.OK:
        return passed(ratio, p_value, "No sign that another parameter differs among the groups.")
    group = block.random[0].group
    meaning = (
        f"`{name}` differs among the levels of `{group}` more than the model allows, so its intervals are "
        "too narrow and its p-values too small."
    )
    formulas = block.candidate.parameter_formulas
    formulas[name] += f" + (1 | {group})"
    entries = (f"{mends.flow_text(name)}: {mends.flow_text(text)}" for name, text in formulas.items())
    return Finding(ratio, p_value, verdict, meaning, f"parameters: {{{', '.join(entries)}}}")


def _test(fit: Fit, name: str) -> tuple[float, float] | None:
    """The p-value, and the variance among the groups' own estimates over what chance would give."""
    ((part, rows),) = grouped_samples(fit)
    own = fit.independent.take(rows)
    scores = normal_scores(fit.quantiles[rows]) if fit.has_distribution else own.standardised
    codes = np.unique(part.effect.codes[rows], return_inverse=True)[1]
    columns = np.vstack([*(effect.columns for effect in fit.model.problem.random), _slope(fit, name)])
    explained, ranks = within_groups(
        columns[:, rows], np.sqrt(own.working_weights), scores, codes, centre=False
    )
    df = ranks[-1] - 1
    df_residual = len(rows) - ranks.sum() - max(mean_df(fit.model) - len(columns), 0)
    left = scores @ scores - explained.sum()
    if df < 1 or df_residual < FEWEST_DF or not left > 0:
        return None
    ratio = float(explained[-1] / df / (left / df_residual))
    return float(fdtrc(df, df_residual, ratio)), ratio


def _slope(fit: Fit, name: str) -> Array:
    """The tangent's columns of a parameter are that derivative times the parameter's own columns."""
    named = fit.model.block.predictors[name]
    own, tangent = named.predictor.columns.values, fit.model.problem.mean.columns.values[named.slots]
    return np.asarray(
        np.sum(own * tangent, axis=0) / np.maximum(np.sum(own**2, axis=0), np.finfo(float).tiny)
    )
