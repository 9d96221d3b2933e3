"""Whether counts scatter as much as their family says. Every verdict on dispersion is made here."""

import numpy as np

from glmflow.checks import mends
from glmflow.checks.check import check, tested_rows
from glmflow.checks.finding import FEWEST_DF, TOO_FEW, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit
from glmflow.checks.moments import moment_test
from glmflow.families import FAMILIES
from glmflow.families.base import COUNTS

# Of the variance seen to the family's.
NOTABLY_LOW = 0.8
NOTABLY_HIGH = 1.1
GRAVELY_HIGH = 1.5


def is_overdispersed(family_name: str, pearson_ratio: float) -> bool:
    """The verdict where only the ratio is known: whether it is large enough to fail the check.

    The ratio is trusted alone only for counts whose mean fixes their variance.
    """
    family = FAMILIES[family_name]
    return family.support is COUNTS and not family.parameters and pearson_ratio > GRAVELY_HIGH


def _is_counted(fit: Fit) -> bool:
    """Counts, or successes in several trials."""
    return fit.residuals.is_count or (fit.family.weights_are == "trials" and not fit.residuals.is_binary)


@check(applies=_is_counted, coverage=tested_rows, symbol="ratio")
def dispersion(fit: Fit) -> Finding:
    """Pearson's chi-square over the residual df, which is near 1 if the family has the scatter right.

    Its test gives less say to rows with tiny expected counts, whose Pearson residuals are wild.
    McCullagh & Nelder (1989), Generalized Linear Models, 2nd ed., sections 4.5 and 6.2.
    """
    ratio = fit.pearson_ratio
    tested = fit.tested
    if not fit.has_distribution:
        allowed = f"{fit.residuals.inflation:.3g}"
        return Finding(ratio, meaning=f"The standard errors allow for {allowed} times the family's variance.")
    if tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW, ratio)
    own = tested.residuals
    mean = own.mean * own.y.size
    variance = own.variance * own.y.size**2
    p_value, is_excess = moment_test(tested, lambda y: ((y - mean) ** 2 - variance) / (variance + 1))
    seen = np.sum((own.y.values - mean) ** 2 / (variance + 1))
    factor = float(seen / np.sum(variance * (1 - tested.leverage) / (variance + 1)))
    if is_excess:
        verdict = judge(p_value, factor, notable=NOTABLY_HIGH, grave=GRAVELY_HIGH)
    else:
        verdict = judge(p_value, -factor, notable=-NOTABLY_LOW, grave=np.inf)
    if verdict == Verdict.OK:
        return passed(ratio, p_value, "No sign of too much or too little scatter.")
    if not is_excess:
        meaning = "There is less scatter than the family assumes, so intervals are wider than they need be."
        return Finding(ratio, p_value, verdict, meaning, mends.less_scatter(fit))
    times = "The scatter exceeds the model's"
    if ratio > NOTABLY_HIGH:
        times = f"The variance is {ratio:.1f} times the model's"
    meaning = f"{times}, so intervals are too narrow, p-values too small, and large models rank too high."
    return Finding(ratio, p_value, verdict, meaning, mends.more_scatter(fit))
