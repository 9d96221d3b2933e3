"""Successes out of a known number of trials."""

import numpy as np
from scipy.special import betainc, expit, xlogy

from glmflow.arrays import Array
from glmflow.families.base import COUNTS, NON_NEGATIVE, Derivatives, Glm
from glmflow.families.links import LATENT_VARIANCES, Link
from glmflow.families.response import Response
from glmflow.families.words import Advice, FamilyWords


class Binomial(Glm):
    """Presence and absence, or successes out of trials. Agrees with `glm`."""

    name = "binomial"
    mistaken_names = ("logistic", "bernoulli")
    links = ("logit", "probit", "cloglog", "loglog", "cauchit", "log")
    scale = "logit"
    support = COUNTS
    unimodal_links = ("logit", "probit", "cloglog", "loglog", "log")
    weights_are = "trials"
    splits_rows = True
    statsmodels_name = "Binomial"
    words = FamilyWords(
        "binomial",
        "Binomial",
        "nμ",
        "μ is the probability of success in each of n trials; for yes/no data n is 1.",
    )
    advice = Advice(
        for_more_scatter="betabinomial", for_less_scatter="quasibinomial", for_other_shape="betabinomial"
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        # All is written in the rarer outcome's probability, which 1 - p would round away.
        (logit,) = s
        odds = np.exp(-np.abs(logit))
        common = 1 / (1 + odds)
        rare = odds * common
        log_stretch = np.log1p(odds)
        if y.trials is None:
            surprise = y.values - (logit >= 0)
            loglik = surprise * logit - log_stretch
        else:
            surprise = y.values - y.trials * (logit >= 0)
            loglik = surprise * logit - y.trials * log_stretch + y.log_choose
            rare = rare * y.trials
        return Derivatives(loglik, [surprise + np.copysign(rare, logit + 0.0)], {(0, 0): -rare * common})

    def information(self, y: Response, /, *s: Array) -> Array:
        odds = np.exp(-np.abs(s[0]))
        return np.asarray(y.size * odds / (1 + odds) ** 2)

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        misfit = y.size * (np.log1p(np.exp(-np.abs(s[0]))) + np.maximum(s[0], 0)) - y.values * s[0]
        if (
            y.trials is not None or not self.has_likelihood
        ):  # a saturated model predicts each 0 or 1 with certainty
            failures = y.size - y.values
            misfit = misfit + xlogy(y.values, y.observed) + xlogy(failures, failures / y.size)
        return np.asarray(2 * misfit)

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(self.information(y, *s) / y.size**2)

    def cdf(self, y: Response, /, *s: Array) -> Array:
        failures = y.size - y.values
        if y.trials is None:
            return np.where(failures > 0, expit(-s[0]), 1)
        return np.where(failures > 0, betainc(failures, y.values + 1, expit(-s[0])), 1)

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return np.asarray(rng.binomial(np.round(y.size).astype(np.int64), expit(s[0])), dtype=float)

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float | None:
        variance = LATENT_VARIANCES.get(link.name)
        return None if variance is None else float(variance / np.mean(y.size))

    def rough_means(self, y: Response) -> Array:
        overall = (y.observed.sum(axis=-1, keepdims=True) + 0.5) / (len(y) + 1)
        return np.asarray((y.values + overall) / (y.size + 1))


class QuasiBinomial(Binomial):
    """Binomial estimates, with a variance that is any multiple of the binomial's. Agrees with `glm`."""

    name = "quasibinomial"
    support = NON_NEGATIVE
    has_likelihood = False
    splits_rows = False
    estimates_dispersion = True
    words = FamilyWords(
        "quasi-binomial", "Quasi-binomial", "μφn", "The variance of the successes in n trials is φnμ(1 − μ)."
    )
