"""Proportions that follow a beta distribution, and successes whose chance does."""

import numpy as np
from scipy.special import betainc, betaincinv, expit, log_expit, ndtr

from glmflow.arrays import Array
from glmflow.families.base import COUNTS, Derivatives, Family
from glmflow.families.binomial import Binomial
from glmflow.families.response import Response
from glmflow.families.special import HALF_LOG_2PI, log_rising_ratio, stirling_error
from glmflow.families.support import Support
from glmflow.families.words import FamilyWords

PROPORTIONS = Support(
    "proportions between 0 and 1, but neither of them",
    "density",
    lambda y: (y > 0) & (y < 1),
    "For true 0s and 1s write `family: ordbeta`, or for zeros alone add `hurdle: ~ 1`. If they come of "
    "rounding, derive `squeeze(y, 0, 1)`, or `squeeze(y, 0, 100)` of a percentage.",
)
LONGEST_SUM = 200  # of probabilities in a tail; past it, quadrature is as accurate
NODES = 24
RARE = 1e-4  # a chance under which the trapezoid rule gives a zero's log probability to nine digits


def _shapes(logit: Array, log_phi: Array) -> tuple[Array, Array]:
    return np.exp(log_phi) * expit(logit), np.exp(log_phi) * expit(-logit)


class Beta(Family):
    """Proportions such as cover, with variance mu (1 - mu) / (1 + phi). Agrees with `glmmTMB`."""

    name = "beta"
    mistaken_names = ("beta_family",)
    links = unimodal_links = ("logit", "probit", "cloglog", "loglog")
    scale = "logit"
    support = PROPORTIONS
    parameters = ("phi",)
    has_pseudo_r2 = True
    words = FamilyWords("beta", "Beta", "μφ", "φ is the precision.", dispersion_symbol="φ")

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        logit, log_phi = s
        log_mu = log_expit(logit)
        log_rest = log_mu - logit
        mu = np.exp(log_mu)
        rest = np.exp(log_rest)
        phi = np.exp(log_phi)
        a, b = mu * phi, rest * phi
        error_a, slope_a, curvature_a = stirling_error(log_mu + log_phi)
        error_b, slope_b, curvature_b = stirling_error(log_rest + log_phi)
        error, slope, curvature = stirling_error(log_phi)
        above, below = y.log - log_mu, y.log_complement - log_rest
        misfit = a * above + b * below
        weight = a * rest
        by_logit = weight * (above - below) - rest * slope_a + mu * slope_b
        by_phi = misfit + slope - slope_a - slope_b
        normaliser = (log_phi + log_mu + log_rest) / 2 - HALF_LOG_2PI + error - error_a - error_b
        return Derivatives(
            misfit + normaliser - y.log - y.log_complement,
            [by_logit + 0.5 - mu, by_phi + 0.5],
            {
                (0, 0): by_logit * (rest - mu)
                - weight
                - rest**2 * curvature_a
                - mu**2 * curvature_b
                - mu * rest,
                (0, 1): by_logit - rest * curvature_a + mu * curvature_b,
                (1, 1): by_phi + curvature - curvature_a - curvature_b,
            },
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(expit(s[0]) * expit(-s[0]) * expit(-s[1]))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(betainc(*_shapes(*s), y.values))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        # A small shape can draw a value that rounds to an end of the support.
        return np.asarray(np.clip(rng.beta(*_shapes(*s)), np.finfo(float).tiny, np.nextafter(1, 0)))

    def own_starts(self, y: Response) -> list[Array]:
        mean, variance = y.values.mean(axis=-1, keepdims=True), y.values.var(axis=-1, keepdims=True)
        return [np.log(np.maximum(mean * (1 - mean) / variance - 1, 0.5))]


class BetaBinomial(Family):
    """Successes whose chance varies between rows, with precision phi. Agrees with `glmmTMB`."""

    name = "betabinomial"
    links = unimodal_links = ("logit", "probit", "cloglog", "loglog")
    scale = "logit"
    support = COUNTS
    parameters = ("phi",)
    limit = "binomial"
    limit_at = ("phi", np.inf)
    weights_are = "trials"
    words = FamilyWords(
        "beta-binomial",
        "Beta-binomial",
        "μφn",
        "μ is the mean probability in n trials, and φ its precision.",
        dispersion_symbol="φ",
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        logit, log_phi = s
        log_mu = log_expit(logit)
        log_rest = log_mu - logit
        mu = np.exp(log_mu)
        rest = np.exp(log_rest)
        failures = y.size - y.values
        rising_a, slope_a, curvature_a = log_rising_ratio(y.values, log_mu + log_phi)
        rising_b, slope_b, curvature_b = log_rising_ratio(failures, log_rest + log_phi)
        rising, slope, curvature = y.of_trials.rising_ratio(log_phi)
        loglik = y.log_choose + y.values * log_mu + failures * log_rest + rising_a + rising_b - rising
        by_phi, phi_phi = slope_a + slope_b - slope, curvature_a + curvature_b - curvature
        if (nearly_sure := mu < RARE).any():
            # A hurdle divides by what a zero's probability lacks of 1, which those differences round away.
            nearly_sure = nearly_sure & (y.values == 0)
            step = log_expit(-logit)
            loglik = np.where(nearly_sure, step * (y.size + (slope_b + slope) / 2), loglik)
            by_phi = np.where(nearly_sure, step * (curvature_b + curvature) / 2, by_phi)
            below, above = (y.of_trials.rising_ratio(log_phi + h)[2] for h in (-RARE, RARE))
            phi_phi = np.where(nearly_sure, step * (above - below) / (2 * RARE), phi_phi)
        return Derivatives(
            loglik,
            [(slope_a + y.values) * rest - (slope_b + failures) * mu, by_phi],
            {
                (0, 0): curvature_a * rest**2
                + curvature_b * mu**2
                - mu * rest * (slope_a + slope_b + y.size),
                (0, 1): curvature_a * rest - curvature_b * mu,
                (1, 1): phi_phi,
            },
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(expit(s[0]) * expit(-s[0]) * (1 + (y.size - 1) * expit(-s[1])) / y.size)

    def cdf(self, y: Response, /, *s: Array) -> Array:
        successes, trials, a, b = np.broadcast_arrays(y.values, y.size, *_shapes(*s))
        mirrored = 2 * successes >= trials  # the failures have the shorter tail
        last = np.where(mirrored, trials - successes - 1, successes)
        a, b = np.where(mirrored, b, a), np.where(mirrored, a, b)
        tail = np.zeros(last.shape)
        for method, rows in (
            (_summed, (last >= 0) & (last < LONGEST_SUM)),
            (_integrated, last >= LONGEST_SUM),
        ):
            if rows.any():
                tail[rows] = method(last[rows], trials[rows], a[rows], b[rows])
        return np.clip(np.where(mirrored, 1 - tail, tail), 0, 1)

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        chances = rng.beta(*np.maximum(_shapes(*s), np.finfo(float).tiny))
        return np.asarray(rng.binomial(np.round(y.size).astype(np.int64), chances), dtype=float)

    def rough_means(self, y: Response) -> Array:
        return Binomial().rough_means(y)

    def own_starts(self, y: Response) -> list[Array]:
        return [np.full(1, np.log(5))]


def _summed(last: Array, trials: Array, a: Array, b: Array) -> Array:
    """P(Y <= last), each probability from the one before."""
    of_failures, of_all = (log_rising_ratio(trials, np.log(shape))[0] for shape in (b, a + b))
    log_term = of_failures - of_all - trials * np.log1p(a / b)
    total = np.exp(log_term)
    rows = np.arange(len(last))
    for k in range(int(last.max())):
        rows = rows[last[rows] > k]
        left = trials[rows] - k
        log_term[rows] += np.log(left * (a[rows] + k) / ((k + 1) * (b[rows] + left - 1)))
        total[rows] += np.exp(log_term[rows])
    return np.asarray(total)


def _integrated(last: Array, trials: Array, a: Array, b: Array) -> Array:
    """Y <= last when the chance lies under a uniform order statistic. Average over the narrower one."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
    order = np.array([last + 1, trials - last])
    chance = np.array([a, b])
    over_order = trials > a + b
    narrow, wide = np.where(over_order, order, chance), np.where(over_order, chance, order)
    under = weights @ betainc(*wide, betaincinv(*narrow, ndtr(nodes)[:, None])) / weights.sum()
    return np.asarray(np.where(over_order, under, 1 - under))
