"""Ordered classes, as the intervals of a hidden variable."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Literal

import numpy as np

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.likelihood import AT_LIMIT
from glmflow.families.links import LATENT_VARIANCES, Link, Logit, Probability
from glmflow.families.response import Response
from glmflow.families.support import Support
from glmflow.families.words import FamilyWords, Objection
from glmflow.language.factors import label_number

CLASSES = Support("ordered classes", "probability", lambda y: (y >= 1) & (y == np.round(y)), is_numeric=False)
FAR = 1e3  # stands for an infinite threshold
# A refit may lack a class. Only this penalty then keeps its two thresholds from crossing.
CROSSING_PENALTY = 1e5


class Ordinal(Family):
    """link(P(y <= class)) = threshold - x b. Classes are numbered from 1. Agrees with `ordinal::clm`."""

    name = "ordinal"
    mistaken_names = ("cumulative",)
    links = unimodal_links = ("logit", "probit", "cloglog", "loglog")
    scale = "identity"
    support = CLASSES
    has_linked_mean = False
    takes_linked_mean = False
    has_intercept = False
    is_categorical = True
    splits_rows = True
    dispersion_part = "dispersion"
    effect_parts = ("mean", "dispersion")
    words = FamilyWords(
        noun="cumulative ordinal",
        law="Ordinal",
        symbols="α",
        note="α is the threshold above level j.",
        dispersion_symbol="σ",
        dispersion_noun="the latent score's spread",
        threshold_symbol="α",
        equation="thresholds",
        dispersion_note="σ is the spread of the latent score.",
    )

    def __init__(self, levels: Sequence[str] = (), link: Probability | None = None) -> None:
        self.levels = tuple(levels)
        self.link = link or Logit()
        self.intercepts = tuple(f"{low}|{high}" for low, high in pairwise(levels))

    @property
    def parts(self) -> tuple[str, ...]:
        return self.intercepts

    @property
    def mean_bounds(self) -> tuple[float, float]:
        return self.scores[0], self.scores[-1]

    @cached_property
    def scores(self) -> list[float]:
        """The classes' own values, if they are rising numbers; or else their places, from 1."""
        values = [one for one in map(label_number, self.levels) if one is not None]
        are_own = len(values) == len(self.levels) and all(low < high for low, high in pairwise(values))
        return values if are_own else list(range(1, len(self.levels) + 1))

    def objection_to(self, key: str) -> Objection | None:
        return (
            None
            if key == "dispersion"
            else Objection("the lowest class has a threshold of its own", "Remove it.")
        )

    def objection_to_no_intercept(self) -> Objection:
        reason = f"the thresholds of the {self.name} family stand for the intercept"
        return Objection(reason, "Take the `0` or `- 1` out of the formula.")

    def for_response(self, y: Response, levels: Sequence[str], link: Link, *, has_dispersion: bool) -> Family:
        assert isinstance(link, Probability)
        return ScaledOrdinal(levels, link) if has_dispersion else Ordinal(levels, link)

    def classes(self, y: Response) -> range:
        return range(1, len(self.levels) + 1)

    def boundary_clause(self, name: str, *, rises: bool) -> None:
        """A threshold is a coefficient, and is named among those that have no finite estimate."""

    def class_quantities(self) -> dict[str, Quantity]:
        def probability(k: int, *s: Array) -> Array:
            return self.class_probabilities(*s)[k]

        @np.errstate(divide="ignore")
        def log_odds(k: int, *s: Array) -> Array:
            cuts = self._cuts(*s)
            if k in (0, len(cuts)):
                below, above = self.link.log_tails(cuts[max(k - 1, 0)])
                return np.asarray(above - below if k else below - above)
            outside = np.logaddexp(self.link.log_tails(cuts[k - 1])[0], self.link.log_tails(cuts[k])[1])
            return np.asarray(self._log_between(cuts[k - 1], cuts[k]) - outside)

        return {
            level: Quantity(partial(probability, k), "logit", partial(log_odds, k))
            for k, level in enumerate(self.levels)
        }

    def linked_mean(self, y: Response | None) -> Callable[..., Array]:
        """Each step in the score is gained with the chance above its threshold, and missed with the rest."""

        def log_odds(*s: Array) -> Array:
            steps = zip(np.log(np.diff(self.scores)), self._cuts(*s), strict=True)
            weighted = (log_step + np.array(self.link.log_tails(cut)) for log_step, cut in steps)
            missed, gained = reduce(np.logaddexp, weighted)
            return np.asarray(gained - missed)

        return log_odds

    def _cuts(self, *s: Array) -> list[Array]:
        """How far each threshold lies above the hidden variable's centre."""
        return [threshold - s[0] for threshold in s[1:]]

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float:
        return LATENT_VARIANCES[link.name]

    def latent_reading(self, link: Link) -> Literal["odds", "other"]:
        return "odds" if link.name == "logit" else "other"

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        eta, *thresholds = s
        lower = _cut(y.values - 1, eta, thresholds)
        upper = _cut(y.values, eta, thresholds)
        loglik = self._log_between(lower, upper)
        log_low, log_slope_low = self.link.log_density(lower)
        log_up, log_slope_up = self.link.log_density(upper)
        # The density at each cut over the class's probability, then second derivatives by the two cuts.
        low, up = np.exp(log_low - loglik), np.exp(log_up - loglik)
        low_low = -low * (log_slope_low + low)
        up_up = up * (log_slope_up - up)
        low_up = low * up
        eta_low, eta_up = -low_low - low_up, -up_up - low_up
        first = [low - up]
        second = {(0, 0): -eta_low - eta_up}
        for k in range(1, len(s)):
            under = (y.values == k).astype(float)
            over = (y.values == k + 1).astype(float)
            first.append(under * up - over * low)
            second[0, k] = under * eta_up + over * eta_low
            second[k, k] = under * up_up + over * low_low
            if k < len(thresholds):
                second[k, k + 1] = over * low_up
        return _kept_in_order(Derivatives(loglik, first, second), s)

    def _log_between(self, lower: Array, upper: Array) -> Array:
        """From whichever tail is smaller, where the difference keeps its digits."""
        below_low, above_low = self.link.log_tails(lower)
        below_up, above_up = self.link.log_tails(upper)
        outer, inner = np.where(lower > 0, above_low, below_up), np.where(lower > 0, above_up, below_low)
        return np.asarray(outer + np.log(-np.expm1(np.minimum(inner - outer, 0))))

    def class_probabilities(self, *s: Array) -> list[Array]:
        """One array for each of `levels`."""
        far = np.full(np.broadcast_shapes(*(x.shape for x in s)), FAR)
        cuts = [-far, *self._cuts(*s), far]
        with np.errstate(divide="ignore"):
            return [np.exp(self._log_between(lower, upper)) for lower, upper in pairwise(cuts)]

    def mean(self, *s: Array) -> Array:
        """The expected class number."""
        return np.asarray(1 + sum(np.exp(self.link.log_tails(threshold - s[0])[1]) for threshold in s[1:]))

    def reported_mean(self, y: Response | None, /, *s: Array) -> Array:
        """The expected score."""
        return np.asarray(sum(map(np.multiply, self.scores, self.class_probabilities(*s))))

    def variance(self, y: Response, /, *s: Array) -> Array:
        mean = self.mean(*s)
        return np.asarray(sum(p * (k - mean) ** 2 for k, p in enumerate(self.class_probabilities(*s), 1)))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.exp(self.link.log_tails(_cut(y.values, s[0], s[1:]))[0])

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        hidden = s[0] + self.link.forward(rng.uniform(size=s[0].shape))
        return np.asarray(1.0 + sum(hidden > threshold for threshold in s[1:]))

    def own_starts(self, y: Response) -> list[Array]:
        count = len(self.levels)
        under = (np.sum(y.values <= k, axis=-1, keepdims=True) + k / count for k in range(1, count))
        return [self.link.forward(rows / (len(y) + 1)) for rows in under]


class ScaledOrdinal(Ordinal):
    """link(P(y <= class)) = (threshold - x b) / sigma, with log sigma as the last predictor.

    It is `clm`'s `scale`: Christensen, Cumulative link models for ordinal regression, its vignette.
    """

    def __init__(self, levels: Sequence[str], link: Probability) -> None:
        super().__init__(levels, link)
        self._plain = Ordinal(levels, link)

    @property
    def parts(self) -> tuple[str, ...]:
        return (*self.intercepts, "dispersion")

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float:
        return float(np.mean(np.exp(2 * own[-1])) * LATENT_VARIANCES[link.name])

    def latent_reading(self, link: Link) -> Literal["other"]:
        """Under a dispersion formula, no one odds ratio holds for all rows and classes."""
        return "other"

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        scaled = _scaled(s)
        shrink = _shrink(s)
        last = len(s) - 1
        loglik, first, second = self._plain.derivatives(y, *scaled)
        crosses = list(first)  # minus the derivative of each score by log sigma
        for (k, j), curvature in second.items():
            crosses[k] = crosses[k] + curvature * scaled[j]
            if k != j:
                crosses[j] = crosses[j] + curvature * scaled[k]
        by_sigma = np.asarray(sum(map(np.multiply, first, scaled)))
        curvature = np.asarray(sum(map(np.multiply, crosses, scaled)))
        return Derivatives(
            loglik,
            [*(shrink * slope for slope in first), -by_sigma],
            {pair: shrink**2 * value for pair, value in second.items()}
            | {(k, last): -shrink * cross for k, cross in enumerate(crosses)}
            | {(last, last): curvature},
        )

    def _cuts(self, *s: Array) -> list[Array]:
        return self._plain._cuts(*_scaled(s))

    def mean(self, *s: Array) -> Array:
        return self._plain.mean(*_scaled(s))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return self._plain.cdf(y, *_scaled(s))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return self._plain.draw(rng, y, *_scaled(s))

    def own_starts(self, y: Response) -> list[Array]:
        return [*super().own_starts(y), np.zeros(1)]


def _shrink(s: Sequence[Array]) -> Array:
    return np.exp(-np.clip(s[-1], -AT_LIMIT, AT_LIMIT))


def _scaled(s: Sequence[Array]) -> list[Array]:
    """The location and the thresholds, in units of each row's sigma."""
    shrink = _shrink(s)
    return [shrink * value for value in s[:-1]]


def _cut(classes: Array, eta: Array, thresholds: Sequence[Array]) -> Array:
    """How far the upper threshold of each row's class lies above `eta`."""
    upper = sum((classes == k) * threshold for k, threshold in enumerate(thresholds, 1))
    return np.where(classes < 1, -FAR, np.where(classes > len(thresholds), FAR, upper - eta))


def _kept_in_order(derivatives: Derivatives, s: Sequence[Array]) -> Derivatives:
    loglik, first, second = derivatives
    for k in range(1, len(s) - 1):
        if (overlap := s[k] - s[k + 1]).max() > 0:
            stiffness = CROSSING_PENALTY * (overlap > 0)
            loglik = loglik - stiffness * overlap**2 / 2
            first[k] = first[k] - stiffness * overlap
            first[k + 1] = first[k + 1] + stiffness * overlap
            for pair, sign in (((k, k), -1), ((k, k + 1), 1), ((k + 1, k + 1), -1)):
                second[pair] = second[pair] + sign * stiffness
    return Derivatives(loglik, first, second)
