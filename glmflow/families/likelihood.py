"""A family joined to its links: each row's log density as a function of the linear predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.links import LINKS, Curve, Link, Power, Scale, from_scale
from glmflow.families.response import Response

AT_LIMIT = 100  # a dispersion formula may carry some rows so far that the parameter would overflow


@dataclass(frozen=True)
class Likelihood:
    """The mean's predictor passes through `link`, and a zero part's through `zero_link`.

    The own parameters' are already on their working scale. A family with thresholds applies `link` itself.
    """

    family: Family
    link: Link
    zero_link: Link = LINKS["logit"]

    @cached_property
    def _chained(self) -> dict[int, tuple[Link, Scale]]:
        """The predictors whose link is not the working scale itself."""
        family = self.family
        links = {0: (self.link, family.scale)} if family.takes_linked_mean else {}
        if "zero" in family.parts:
            links[family.position("zero")] = (self.zero_link, "logit")
        return {k: (link, scale) for k, (link, scale) in links.items() if link.name != scale}

    @property
    def side(self) -> int:
        """The sign that the mean's predictor must keep; 0 if it is free."""
        return self.link.side(self.family.scale)

    def inside(self, eta: Array, y: Response) -> Array:
        """The mean's predictor, held just within the link's range."""
        side = self.side
        return side * np.maximum(side * eta, 1e-8 * self.unit(y)) if side else eta

    def scales(self, *eta: Array) -> list[Array]:
        """The predictors on the family's working scales, as its methods take them."""
        return self._convert(eta)[0]

    def _convert(self, eta: tuple[Array, ...]) -> tuple[list[Array], dict[int, Curve]]:
        curves = {k: link.to_scale(scale, eta[k]) for k, (link, scale) in self._chained.items()}
        s = [curves[k][0] if k in curves else x for k, x in enumerate(eta)]
        if s[self.family.own] and np.shape(s[1])[-1:] > (1,):
            s[1] = np.clip(s[1], -AT_LIMIT, AT_LIMIT)
        return s, curves

    def derivatives(self, y: Response, *eta: Array) -> Derivatives:
        s, curves = self._convert(eta)
        loglik, first, second = self.family.derivatives(y, *s)
        for k, (_, slope, curvature) in curves.items():
            for pair in second:
                for _ in range(pair.count(k)):
                    second[pair] = second[pair] * slope
            second[k, k] = second[k, k] + first[k] * curvature
            first[k] = first[k] * slope
        return Derivatives(loglik, first, second)

    def expected(self, y: Response, *eta: Array) -> Derivatives:
        """As `derivatives`, with the expected curvature in the mean, from which `glm` takes its errors.

        A family without an expected information gives the observed.
        """
        is_canonical = not (self._chained or self.family.parts)  # so the two are the same
        if is_canonical or not self.family.has_deviance:
            return self.derivatives(y, *eta)
        s, curves = self._convert(eta)
        loglik, first, second = self.family.derivatives(y, *s)
        curvature = -self.family.information(y, *s)
        if curves:
            slope = curves[0][1]
            first[0] = first[0] * slope
            curvature = curvature * slope**2
        own = {pair: value for pair, value in second.items() if 0 not in pair}
        return Derivatives(loglik, first, {(0, 0): curvature, **own})

    def pearson(self, y: Response, *eta: Array) -> Array:
        """A GLM's Pearson residuals, at a dispersion of 1."""
        s = self.scales(*eta)
        information = np.maximum(self.family.information(y, *s), np.finfo(float).tiny)
        return np.asarray(
            self.family.derivatives(y, *s).first[0] * np.sqrt(self.family.dispersion(*s[1:]) / information)
        )

    def unit_deviance(self, y: Response, *eta: Array) -> Array:
        return self.family.unit_deviance(y, *self.scales(*eta))

    def along(self, name: str, quantity: Quantity) -> Callable[[Array], Array]:
        """`quantity` as a function of the predictor `name`, with the others at zero."""

        def value(eta: Array) -> Array:
            etas = [np.zeros(1)] * (1 + len(self.family.parts))
            etas[self.family.position(name)] = eta
            return quantity.of(*self.scales(*etas))

        return value

    @property
    def boundary_parts(self) -> tuple[str, ...]:
        """The predictors at whose boundary, where the family is a simpler one, a second maximum may lie."""
        if self.unimodal:
            return ()
        at_limit = self.family.limit_at[0] if self.family.limit_at else None
        return tuple(name for name in self.family.parts if name in ("zero", at_limit))

    def starts(self, y: Response) -> list[list[Array]]:
        """Guesses at the predictors' values, the safest first. Each broadcasts to (members, rows)."""
        if not self.family.takes_linked_mean:
            return [[np.zeros(1), *self.family.own_starts(y)]]
        means = self.family.rough_means(y)
        size = np.abs(means).mean(axis=-1, keepdims=True)
        if self.family.scale == "identity" and self.link.name != "identity":
            # A link needs a mean in its range, but the response may stray outside it.
            is_negative = (means.sum(axis=-1, keepdims=True) < 0) & (self.link.name == "inverse")
            sign = np.where(is_negative, -1, 1)
            means = sign * np.maximum(sign * means, size / 100)
        guesses = self.family.starts(y, means)
        for guess in guesses:
            guess[0] = self.link.forward(guess[0])
            if "zero" in self.family.parts:
                guess[-1] = self.zero_link.forward(from_scale("logit", guess[-1]))
        return guesses

    @property
    def unimodal(self) -> bool:
        return self.link.name in self.family.unimodal_links

    def is_normal(self, y: Response) -> bool:
        """Whether the log density is quadratic in the mean's predictor."""
        return self.link.name == "identity" and self.family.least_squares_target(y) is not None

    def unit(self, y: Response) -> float:
        """The size of a large change in the mean's predictor, which power links leave in the data's units."""
        if not isinstance(self.link, Power):
            return 1.0
        means = self.family.rough_means(y)
        size = means.std() if self.link.name == self.family.scale else self.link.forward(np.abs(means).mean())
        return float(size) if 0 < size < np.inf else 1.0
