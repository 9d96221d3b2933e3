"""Whether residuals are alike where rows follow each other in time."""

from typing import NamedTuple

import numpy as np

from glmflow.checks import mends, structure_mends
from glmflow.checks.check import check
from glmflow.checks.finding import (
    HINT_LEVEL,
    WARN_LEVEL,
    Finding,
    Verdict,
    judge,
    passed,
    untested,
    upper_tail,
)
from glmflow.checks.fit import Fit, is_constant, shared
from glmflow.checks.series import FEWEST_STEPS, Series, all_series, apart_from_course, has_times
from glmflow.language.deparse import quote_name
from glmflow.language.values import Factor

SHARED_TREND = 2  # times the variance that independent rows would give to the sums at each time


class SerialTest(NamedTuple):
    """`correlation` is that of successive residuals, less its mean when they are put in random order."""

    series: Series
    correlation: float
    p_value: float


@shared
def _series(fit: Fit) -> list[Series]:
    return all_series(fit)


@shared
def _serial_test(fit: Fit) -> SerialTest | None:
    """That of the first series, unless another clearly objects. Its p-value allows for both."""
    testable = [
        own for own in _series(fit) if len(own.values) >= FEWEST_STEPS and not is_constant(own.values)
    ]
    tests = [_of_one(own) if own.runs is None else _of_several(own) for own in testable]
    tests = [test._replace(p_value=min(1.0, test.p_value * len(tests))) for test in tests]
    if not tests:
        return None
    clearest = min(tests, key=lambda test: test.p_value)
    return clearest if clearest.p_value < WARN_LEVEL else tests[0]


def series_of(fit: Fit) -> Series:
    """The one that the check reports."""
    test = _serial_test(fit)
    return _series(fit)[0] if test is None else test.series


@check(title="temporal independence", applies=has_times, symbol="d")
def autocorrelation(fit: Fit) -> Finding:
    """Durbin and Watson's d of the Pearson residuals: 2 if they are independent, and less if alike.

    One-sided, from moments under permutation, which is cautious where the model holds a trend.
    statsmodels has d for one series only, and without its test.
    Durbin & Watson (1950), Biometrika 37, 409-428.
    """
    if (test := _serial_test(fit)) is None:
        if len(series_of(fit).values) < FEWEST_STEPS:
            return untested(f"there are fewer than {FEWEST_STEPS} times")
        return untested("the residuals are the same at every time")
    series, correlation, p_value = test
    values = series.values
    steps = np.subtract(*series.pairs(1))
    statistic = float(steps @ steps / (values @ values))
    within = f" within each `{series.within}`" if series.within else ""
    if (verdict := judge(p_value, correlation, notable=0.05, grave=0.25)) == Verdict.OK:
        return passed(statistic, p_value, f"No sign that successive residuals are alike{within}.")
    meaning = (
        f"Each residual resembles the one before{within} (correlation {correlation:.2f}), so the rows hold "
        "less information than the model assumes: intervals are too narrow, and the ranking favours large "
        "models."
    )
    return Finding(statistic, p_value, verdict, meaning, _mend(fit, series))


def _of_one(series: Series) -> SerialTest:
    """The mean square successive difference: von Neumann (1941), Annals of Math. Statistics 12, 367-395."""
    values = series.values
    n = len(values)
    steps = np.diff(values)
    correlation = float(1 - steps @ steps / (2 * n * values.var()))
    spread = np.sqrt((n - 2) / (n**2 - 1))
    return SerialTest(series, correlation, _p_value(series, correlation / spread))


def _of_several(series: Series) -> SerialTest:
    """The sum of successive products, permuted within each series, whose own mean then plays no part.

    Wald & Wolfowitz (1943), Annals of Mathematical Statistics 14, 378-388, without the closing pair.
    """
    assert series.runs is not None
    squares = series.values**2
    length, s2, s4 = (np.bincount(series.runs, own) for own in (None, squares, squares**2))
    mean = -s2 / length
    variance = (s2**2 - s4) / length + (s2**2 - 2 * s4) / (length * (length - 1)) - mean**2
    excess = np.dot(*series.pairs(1)) - mean.sum()
    # To first order, a correlation of r adds r times `slope` to the sum.
    slope = np.sum(s2 * (length - 2) ** 2 * (length + 1) / (length**2 * (length - 1)))
    correlation = min(float(excess / slope), 1)
    return SerialTest(series, correlation, _p_value(series, excess / np.sqrt(variance.sum())))


def _p_value(series: Series, z: float) -> float:
    standard = (series.values - series.values.mean()) / series.values.std()
    skewness = np.mean(standard * standard * standard) ** 2 / np.sqrt(len(series.pairs(1)[0]))
    return upper_tail(z, float(skewness))


def _mend(fit: Fit, series: Series) -> str:
    """A series for each level of the factor, or one course that they all share, or both."""
    name = fit.study.spec.data.time or ""
    whole = next(own for own in _series(fit) if own.runs is None)
    is_shared = np.mean(whole.values**2) >= SHARED_TREND * np.mean(fit.comparable_residuals**2)
    groups = [""] if is_shared or not series.within else [series.within]
    if is_shared and (apart := apart_from_course(fit)) and not is_constant(apart.values):
        groups += [apart.within] if _of_several(apart).p_value < HINT_LEVEL else []
    time = quote_name(name)
    if isinstance(fit.frame.columns[name], Factor):
        course = f"(1 | {time})"
    else:
        course = f"poly({time}, 2)" if len(whole.values) < mends.FEWEST_FOR_SMOOTH else f"s({time})"
    return structure_mends.in_time(fit, name, groups, "" if groups[0] else mends.with_term(fit, course))
