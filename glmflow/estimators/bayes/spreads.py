"""A covariance's Cholesky factor, from values without bounds."""

from math import cosh, exp, tanh

Entries = list[tuple[int, int]]  # of a lower triangle by rows, or of a diagonal


def cholesky_entries(spread: list[float], entries: Entries) -> list[float]:
    """From log standard deviations, on the diagonal, and inverse tanhs of partial correlations, below it."""
    factor = []
    row = []
    left = 1.0
    for value, (k, j) in zip(spread, entries, strict=True):
        if j < k:
            row.append(left * tanh(value))
            left /= cosh(value)
        else:
            factor += [exp(value) * entry for entry in (*row, left)]
            row = []
            left = 1.0
    return factor


def by_spread(
    spread: list[float], entries: Entries, factor: list[float], by_factor: list[float]
) -> list[float]:
    """The chain rule through `cholesky_entries`."""
    slopes: list[float] = []
    products = [entry * slope for entry, slope in zip(factor, by_factor, strict=True)]
    for last in (at for at, (k, j) in enumerate(entries) if k == j):
        first = len(slopes)
        left = exp(spread[last])
        for at in range(first, last):
            later = sum(products[at + 1 : last + 1])
            slopes.append(by_factor[at] * left / cosh(spread[at]) ** 2 - tanh(spread[at]) * later)
            left /= cosh(spread[at])
        slopes.append(sum(products[first : last + 1]))
    return slopes
