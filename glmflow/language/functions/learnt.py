"""Functions that learn from the rows fitted, and keep what they learnt for new rows."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array
from glmflow.language.deparse import deparse
from glmflow.language.functions.arithmetic import ONE, ZERO
from glmflow.language.functions.site import Site, taught
from glmflow.language.functions.summaries import mean
from glmflow.language.syntax import Expression, Logical
from glmflow.language.values import Factor, Matrix
from glmflow.number_text import number_label

HIGHEST_DEGREE = 25
TRUE = Logical(True)


def _present(site: Site, numbers: Array) -> Array:
    learnt_from = taught(site.scope, numbers)
    return learnt_from[~np.isnan(learnt_from)]


def rank(site: Site, x: Expression) -> Array:
    """Ties share their mean rank. A new value lies half way between the ranks of its neighbours."""
    numbers = site.numbers(x)
    ordered = site.learn(lambda: np.sort(_present(site, numbers)))
    places = np.searchsorted(ordered, numbers, "left") + np.searchsorted(ordered, numbers, "right")
    return np.where(np.isnan(numbers), np.nan, (places + 1) / 2)


def scale(site: Site, x: Expression, center: Expression = TRUE, scale: Expression = TRUE) -> Array:
    numbers = site.numbers(x)

    def setting(given: Expression, estimate: Callable[[], float], neutral: float) -> float:
        if isinstance(site.constant(given), Factor):
            return estimate() if site.number(given) else neutral
        return site.number(given)

    def centre_and_spread() -> tuple[float, float]:
        present = _present(site, numbers)
        centre = setting(center, lambda: mean(present) if len(present) else np.nan, 0.0)
        squares = np.sum((present - centre) ** 2)
        return centre, setting(scale, lambda: float(np.sqrt(squares / max(len(present) - 1, 1))), 1.0)

    centre, spread = site.learn(centre_and_spread)
    if spread == 0:
        site.flag(~np.isnan(numbers), x, "as in every row used, so it cannot be scaled.", "Leave it out.")
    return (numbers - centre) / spread


def squeeze(site: Site, y: Expression, low: Expression = ZERO, high: Expression = ONE) -> Array:
    """Move a bounded value just inside (0, 1). Smithson & Verkuilen (2006), Psychological Methods 11, 54."""
    numbers = site.numbers(y)
    least = site.numbers(low)
    most = site.numbers(high)
    if len(least) == len(most) == 1 and least[0] >= most[0]:
        cause = (
            f"`squeeze` needs `low` below `high`, not {number_label(least[0])} and {number_label(most[0])}."
        )
        raise site.refusal(cause)
    outside = f"outside the limits of `squeeze`, {deparse(low)} to {deparse(high)}."
    site.flag((numbers < least) | (numbers > most), y, outside, "Correct the value, or the limits.")
    n = site.scope.n_fitted
    return ((numbers - least) / (most - least) * (n - 1) + 0.5) / n


def recurrence(x: Array, degree: int) -> list[tuple[float, float]]:
    """The shift and the norm of each step in the three-term recurrence of polynomials orthonormal over x.

    Kennedy & Gentle (1980), Statistical Computing, pp. 343-344.
    """
    steps: list[tuple[float, float]] = []
    before = np.zeros_like(x)
    current = np.full_like(x, len(x) ** -0.5)
    norm = 0.0
    for _ in range(degree):
        shift = float(x @ current**2)
        following = (x - shift) * current - norm * before
        norm = float(np.linalg.norm(following))
        before, current = current, following / norm
        steps.append((shift, norm))
    return steps


def poly(site: Site, x: Expression, degree: Expression = ONE, *, raw: bool = False) -> Matrix:
    numbers = site.numbers(x)
    order = site.whole(degree, "the degree of `poly`", 1, HIGHEST_DEGREE)
    suffixes = tuple(str(power + 1) for power in range(order)) if order > 1 else ("",)
    if raw:
        return Matrix(np.stack([numbers ** (power + 1) for power in range(order)]), suffixes)

    def lesson() -> tuple[float, int, list[tuple[float, float]]]:
        present = _present(site, numbers)
        distinct = len(np.unique(present[:1000]))
        if distinct <= order:
            distinct = len(np.unique(present))
        if not distinct:
            return np.nan, 1, [(np.nan, np.nan)] * order
        if distinct <= order and not site.scope.outcome(x).flaws:
            cause = f"`{deparse(site.call)}` needs {order + 1} different values of `{deparse(x)}`"
            raise site.refusal(f"{cause}, but the rows used have {distinct}.", "Lower the degree.")
        centre = mean(present)
        return centre, len(present), recurrence(present - centre, order)

    centre, count, steps = site.learn(lesson)
    centred = numbers - centre
    columns = [np.zeros_like(numbers), np.full_like(numbers, count**-0.5)]
    previous_norm = 0.0
    for shift, norm in steps:
        columns.append(((centred - shift) * columns[-1] - previous_norm * columns[-2]) / norm)
        previous_norm = norm
    return Matrix(np.stack(columns[2:]), suffixes)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "rank": rank,
    "scale": scale,
    "squeeze": squeeze,
    "poly": poly,
}
