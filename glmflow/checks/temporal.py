"""Whether residuals are alike where rows follow each other in time."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.checks import mends
from glmflow.checks.check import check
from glmflow.checks.finding import Finding, Verdict, judge, passed, untested, upper_tail
from glmflow.checks.fit import Fit, is_constant, normal_scores, shared
from glmflow.language.deparse import quote_name
from glmflow.language.values import Factor

FEWEST_STEPS = 5
MOST_LAGS = 20


@dataclass(frozen=True, eq=False)
class Series:
    """Residuals in order of time. Where `runs` is given, each of its values is a series of its own."""

    values: Array
    runs: Index | None = None
    within: str = ""

    def products(self, lag: int) -> Array:
        products = self.values[lag:] * self.values[:-lag]
        return products if self.runs is None else products[self.runs[lag:] == self.runs[:-lag]]

    def correlations(self) -> tuple[Array, Array]:
        """The correlation at each lag from 1 on, and the pairs that it rests on."""
        found = []
        variance = np.mean(self.values**2)
        for lag in range(1, min(MOST_LAGS, max(len(self.values) // 3, 1)) + 1):
            if len(products := self.products(lag)) >= FEWEST_STEPS - 1:
                found.append((products.mean() / variance, len(products)))
        correlations, pairs = np.reshape(found, (-1, 2)).T
        return np.clip(correlations, -1, 1), pairs


def has_times(fit: Fit) -> bool:
    return bool(fit.study.spec.data.time)


@shared
def series_of(fit: Fit) -> Series:
    """Rows that share a time are followed within the groups of a random effect, or else pooled."""
    column = fit.frame.columns[fit.study.spec.data.time or ""]
    times = np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Factor) else column
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    is_new = np.diff(times[order], prepend=-np.inf) > 0
    if is_new.all():
        return Series(fit.comparable_residuals[order])
    for part in sorted(fit.model.block.random, key=lambda part: part.effect.levels):
        rows = order[np.argsort(part.effect.codes[order], kind="stable")]
        runs = part.effect.codes[rows]
        follows = np.diff(runs) == 0
        if follows.sum() >= len(rows) / 3 and (np.diff(times[rows])[follows] > 0).all():
            # Estimated effects would leave the residuals of one group negatively correlated.
            own = fit.independent.standardised
            values = own if own.any() else normal_scores(fit.quantiles)
            return Series(values[rows], runs, part.term.group_label)
    steps = np.cumsum(is_new) - 1
    sums = np.bincount(steps, fit.comparable_residuals[order])
    return Series(sums / np.sqrt(np.bincount(steps)))


@check(title="temporal independence", applies=has_times, symbol="d")
def autocorrelation(fit: Fit) -> Finding:
    """Durbin and Watson's d of the Pearson residuals: 2 if they are independent, and less if alike.

    One-sided, from the moments of d under permutation, which is cautious where the model holds a trend.
    statsmodels has d for one series only, and without its test.
    Durbin & Watson (1950), Biometrika 37, 409-428; von Neumann (1941), Annals of Mathematical
    Statistics 12, 367-395.
    """
    series = series_of(fit)
    values = series.values
    n = len(values)
    if n < FEWEST_STEPS:
        return untested(f"there are fewer than {FEWEST_STEPS} times")
    if is_constant(values):
        return untested("the residuals are the same at every time")
    steps = np.diff(values) if series.runs is None else np.diff(values)[np.diff(series.runs) == 0]
    pairs = len(steps)
    statistic = float(steps @ steps / (values @ values) * (n - 1) / pairs)
    centred = (values - values.mean()) / values.std()
    excess = 1 - steps @ steps / values.var() * (n - 1) / (2 * pairs * n)
    cubes = centred * centred * centred
    # The first and last row of each series enter one step, not two, which matters in many short series.
    ends = (n - pairs - 1) * (2 * pairs - n + 1) / n * (np.mean(cubes * centred) - 1) / (2 * pairs**2)
    spread = np.sqrt((n - 2) * (n - 1) / (n**2 - 1) / pairs + max(ends, 0))
    p_value = upper_tail(excess / spread, float(cubes.mean() ** 2 / np.sqrt(pairs)))
    within = f" within each `{series.within}`" if series.within else ""
    if (verdict := judge(p_value, excess, notable=0.05, grave=0.25)) == Verdict.OK:
        return passed(statistic, p_value, f"No sign that successive residuals are alike{within}.")
    meaning = (
        f"Each residual resembles the one before{within} (correlation {excess:.2f}), so the rows hold less "
        "information than the model assumes: limits are too narrow, and the ranking favours large models."
    )
    return Finding(statistic, p_value, verdict, meaning, _mend(fit, series))


def _mend(fit: Fit, series: Series) -> str:
    name = fit.study.spec.data.time or ""
    time = quote_name(name)
    if isinstance(fit.frame.columns[name], Factor):
        return mends.with_term(fit, f"(1 | {time})")
    if series.within:
        return (
            mends.with_term(fit, f"(0 + {time} | {series.within})")
            if f"{time} |" not in fit.model.candidate.formula
            else ""
        )
    if len(series.values) < mends.FEWEST_FOR_SMOOTH:
        return mends.with_term(fit, f"poly({time}, 2)")
    return mends.with_term(fit, f"s({time})")
