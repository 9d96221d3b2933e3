"""How large a result of the refits must be before it means something."""

from collections.abc import Sequence
from itertools import takewhile

CLEAR_ERRORS = 2
SMALL_GAP = 4  # of elpd; below this its standard error is unreliable (Sivula et al. 2020, arXiv:2008.10296)
ENOUGH_POWER = 0.8


def predicts_clearly_worse(elpd_diff: float, std_error: float | None) -> bool:
    """`elpd_diff` is the difference from the best predictor, and so at most zero."""
    return -elpd_diff >= max(SMALL_GAP, CLEAR_ERRORS * (std_error or 0))


def share_margin(draws: int) -> float:
    """Two standard errors of a share of draws, at one half, where they are largest."""
    return float(draws**-0.5)


def size_needed(sizes: Sequence[int], powers: Sequence[float]) -> int | None:
    """The least of the rising `sizes` from which power stays at `ENOUGH_POWER` or more."""
    from_largest = zip(reversed(sizes), reversed(powers), strict=True)
    enough = takewhile(lambda point: point[1] >= ENOUGH_POWER, from_largest)
    return min((size for size, _ in enough), default=None)
