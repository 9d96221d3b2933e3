"""Links, each able to carry a linear predictor to the scale on which a family works."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

from glmflow.arrays import Array

Scale = Literal["identity", "log", "logit"]
Curve = tuple[Array, Array, Array]  # a value and its first two derivatives


class Link(ABC):
    name: str

    @abstractmethod
    def forward(self, mu: Array) -> Array: ...

    @abstractmethod
    def to_scale(self, scale: Scale, eta: Array) -> Curve:
        """The mean on `scale`, and its derivatives by `eta`. NaN outside the link's range."""

    def side(self, scale: Scale) -> int:
        """The sign that `eta` must keep for a mean on `scale` to exist; 0 if it is free."""
        return 0

    def inverse(self, eta: Array) -> Array:
        return self.to_scale("identity", eta)[0]

    def slope(self, eta: Array) -> Array:
        return self.to_scale("identity", eta)[1]


@dataclass(frozen=True)
class Power(Link):
    """mu = eta ** exponent."""

    name: str
    exponent: float

    def forward(self, mu: Array) -> Array:
        return np.power(mu, 1 / self.exponent)

    def to_scale(self, scale: Scale, eta: Array) -> Curve:
        k = self.exponent
        if scale == "log":
            return k * np.log(eta), k / eta, -k / eta**2
        if k == 1:
            return eta, np.ones_like(eta), np.zeros_like(eta)
        if self.side(scale):
            eta = np.where(eta < 0, np.nan, eta)
        return eta**k, k * eta ** (k - 1), k * (k - 1) * eta ** (k - 2)

    def side(self, scale: Scale) -> int:
        return int(scale == "log" or abs(self.exponent) != 1)


class Probability(Link):
    """A link whose inverse is a distribution function F, with density f."""

    @abstractmethod
    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        """log F and log(1 - F)."""

    @abstractmethod
    def log_density(self, eta: Array) -> tuple[Array, Array]:
        """log f and its derivative."""

    def to_scale(self, scale: Scale, eta: Array) -> Curve:
        lower, upper = self.log_tails(eta)
        log_f, log_f_slope = self.log_density(eta)
        if scale == "identity":
            f = np.exp(log_f)
            return np.exp(lower), f, f * log_f_slope
        below, above = np.exp(log_f - lower), np.exp(log_f - upper)
        slope = below + above
        return lower - upper, slope, slope * (log_f_slope - below + above)


class Log(Probability):
    name = "log"

    def forward(self, mu: Array) -> Array:
        return np.log(mu)

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        return eta, np.log(-np.expm1(eta))

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        return eta, np.ones_like(eta)

    def to_scale(self, scale: Scale, eta: Array) -> Curve:
        if scale == "identity":
            mu = np.exp(eta)
            return mu, mu, mu
        return super().to_scale(scale, eta)

    def side(self, scale: Scale) -> int:
        return -int(scale == "logit")


class Logit(Probability):
    name = "logit"

    def forward(self, mu: Array) -> Array:
        return np.asarray(logit(mu))

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        near = np.log1p(np.exp(-np.abs(eta)))  # one costly step serves both
        return np.minimum(eta, 0) - near, -np.maximum(eta, 0) - near

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        size = np.abs(eta)
        return -size - 2 * np.log1p(np.exp(-size)), np.tanh(eta / -2)


class Probit(Probability):
    name = "probit"

    def forward(self, mu: Array) -> Array:
        return np.asarray(ndtri(mu))

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        # One evaluation of the smaller tail gives both, and it is the costly step.
        small = log_ndtr(-np.abs(eta))
        large = np.log1p(-np.exp(small))
        return np.where(eta < 0, small, large), np.where(eta < 0, large, small)

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        return -(eta**2 + np.log(2 * np.pi)) / 2, -eta


class Cloglog(Probability):
    name = "cloglog"
    # Beyond this, 1 - F is exp(-5e8), and larger values would only cost the derivatives their digits.
    CERTAIN = 20.0

    def forward(self, mu: Array) -> Array:
        return np.log(-np.log1p(-mu))

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        hazard = np.exp(np.clip(eta, -self.CERTAIN * 30, self.CERTAIN))
        return np.where(eta < -36, eta, np.log(-np.expm1(-hazard))), -hazard

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        eta = np.minimum(eta, self.CERTAIN)
        hazard = np.exp(eta)
        return eta - hazard, 1 - hazard


class Loglog(Probability):
    """-log(-log(mu)): the complementary log-log of 1 - mu, with its sign changed."""

    name = "loglog"
    _mirror = Cloglog()

    def forward(self, mu: Array) -> Array:
        return -np.log(-np.log(mu))

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        upper, lower = self._mirror.log_tails(-eta)
        return lower, upper

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        log_f, slope = self._mirror.log_density(-eta)
        return log_f, -slope


class Cauchit(Probability):
    name = "cauchit"

    def forward(self, mu: Array) -> Array:
        return np.tan(np.pi * (mu - 0.5))

    def log_tails(self, eta: Array) -> tuple[Array, Array]:
        return np.log(np.arctan2(1, -eta) / np.pi), np.log(np.arctan2(1, eta) / np.pi)

    def log_density(self, eta: Array) -> tuple[Array, Array]:
        return -np.log(np.pi * (1 + eta**2)), -2 * eta / (1 + eta**2)


LINKS: dict[str, Link] = {
    link.name: link
    for link in (
        Power("identity", 1),
        Power("sqrt", 2),
        Power("inverse", -1),
        Power("inverse_squared", -0.5),
        Log(),
        Logit(),
        Probit(),
        Cloglog(),
        Loglog(),
        Cauchit(),
    )
}


def from_scale(scale: Scale, s: Array) -> Array:
    """The mean itself, from its value on a working scale."""
    if scale == "identity":
        return s
    return np.exp(s) if scale == "log" else np.asarray(expit(s))


# Of the distribution whose quantile function each link is.
LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6, "loglog": np.pi**2 / 6}
