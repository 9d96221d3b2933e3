"""What makes a function a check."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isnan
from typing import NamedTuple

from glmflow.checks.amending import is_worth_trying
from glmflow.checks.finding import Finding
from glmflow.checks.fit import Fit

Examine = Callable[[Fit], Finding | list[Finding]]


class Coverage(NamedTuple):
    """How much of the data a test looked at."""

    used: int
    total: int
    unit: str = "rows"


def every_row(fit: Fit) -> Coverage:
    return Coverage(fit.n, fit.n)


def tested_rows(fit: Fit) -> Coverage:
    return Coverage(fit.tested.n, fit.n)


@dataclass(frozen=True)
class Check:
    """Made by `check`, which explains the fields."""

    name: str
    title: str
    examine: Examine
    applies: Callable[[Fit], bool]
    coverage: Callable[[Fit], Coverage]
    symbol: str
    counts: str | None
    upsets_others: bool

    def findings(self, fit: Fit) -> list[Finding]:
        """Its rows of the `checks` table for one model. A test that used a sample says so."""
        if not self.applies(fit):
            return []
        found = self.examine(fit)
        coverage = self.coverage(fit)
        noted = [_noting(coverage, one) for one in (found if isinstance(found, list) else [found])]
        return [one if is_worth_trying(fit, one.mend) else replace(one, mend="") for one in noted]


def check(
    *,
    title: str = "",
    applies: Callable[[Fit], bool] = lambda fit: True,
    coverage: Callable[[Fit], Coverage] = every_row,
    symbol: str = "",
    counts: str | None = None,
    upsets_others: bool = False,
) -> Callable[[Examine], Check]:
    """Declare a check, which the `checks` table calls by the name of its function.

    The report calls it by `title`, and writes `symbol` before its statistic. A statistic that is a whole
    number has `counts`: the noun to write after it, or "" for none. Where one that `upsets_others` fails,
    the rest of that model's findings are its symptoms, and give no mend.
    """

    def declare(examine: Examine) -> Check:
        name = examine.__name__
        return Check(
            name=name,
            title=title or name.replace("_", " "),
            examine=examine,
            applies=applies,
            coverage=coverage,
            symbol=symbol,
            counts=counts,
            upsets_others=upsets_others,
        )

    return declare


def _noting(coverage: Coverage, finding: Finding) -> Finding:
    if coverage.used == coverage.total or isnan(finding.p_value):
        return finding
    sample = f"Tested in a random {coverage.used:,} of the {coverage.total:,} {coverage.unit}."
    return replace(finding, meaning=f"{finding.meaning} {sample}")
