"""A costly smooth function of one number, replaced by Chebyshev polynomials on short panels.

Trefethen (2013), Approximation Theory and Approximation Practice, chapters 4 and 8.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from glmflow.arrays import Array

DEGREE = 10  # a higher one serves wider panels, but a single model then pays for more of them than it needs
MOST_HALVINGS = 4  # a function that is still too rough for its panel is evaluated exactly
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))


class ChebyshevPanel(NamedTuple):
    middle: float
    half_width: float
    coefficients: Array  # (DEGREE + 1, entries)

    def at(self, t: Array) -> Array:
        return np.asarray(
            chebyshev.chebvander((t - self.middle) / self.half_width, DEGREE) @ self.coefficients
        )


class Interpolant:
    """Panels are made when first needed, at places that follow from the bounds alone.

    `is_accurate` judges a panel from the function's values at its nodes and from its last coefficient.
    """

    def __init__(
        self,
        function: Callable[[float], Array],
        bounds: tuple[float, float],
        width: float,
        is_accurate: Callable[[Array, Array], bool],
    ) -> None:
        self._function = function
        self._low = bounds[0]
        self._count = int(np.ceil((bounds[1] - bounds[0]) / width))
        self._width = (bounds[1] - bounds[0]) / self._count
        self._is_accurate = is_accurate
        self._panels: dict[tuple[int, int], ChebyshevPanel | None] = {}

    def near(self, t: Array, centres: Array) -> Array:
        """(points, entries). Each point takes its centre's panel, so that no difference spans a seam."""
        finest = self._count << MOST_HALVINGS
        places = np.clip((centres - self._low) / self._width * 2**MOST_HALVINGS, 0, finest - 1).astype(int)
        parts = []
        for place in np.unique(places).tolist():
            own = t[places == place]
            panel = self._panel_over(place)
            parts.append(
                np.array(list(map(self._function, own.tolist()))) if panel is None else panel.at(own)
            )
        return np.concatenate(parts)[np.argsort(np.argsort(places, kind="stable"))]

    def _panel_over(self, place: int) -> ChebyshevPanel | None:
        for halvings in range(MOST_HALVINGS + 1):
            key = halvings, place >> (MOST_HALVINGS - halvings)
            if key not in self._panels:
                self._panels[key] = self._made(*key)
            if self._panels[key] is not None:
                return self._panels[key]
        return None

    def _made(self, halvings: int, position: int) -> ChebyshevPanel | None:
        half_width = self._width / 2 ** (halvings + 1)
        middle = self._low + (2 * position + 1) * half_width
        # Rounded, the end that two panels share is one number, whose value the function may have kept.
        nodes = np.round(middle + half_width * NODES, 12)
        values = np.array([self._function(t) for t in nodes.tolist()])
        coefficients = TO_COEFFICIENTS @ values
        return (
            ChebyshevPanel(middle, half_width, coefficients)
            if self._is_accurate(values, coefficients[-1])
            else None
        )
