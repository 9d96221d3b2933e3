"""Zero parts: one more predictor, the logit of the probability of a zero, around any family."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, log_expit, logit

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.links import Link, Scale
from glmflow.families.response import ZERO, Response
from glmflow.families.truncated import ZeroTruncated
from glmflow.families.words import ZeroWords

ZERO_LINKS = ("logit", "probit", "cloglog")


class ZeroPart(Family):
    """A row is zero with `zero_probability`, and otherwise follows `base`, or what is left of it.

    A mean that depends on the number of trials is given for so many `trials`, unless a row has its own.
    """

    zero_words: ZeroWords
    has_linked_mean = False
    effect_parts = ("mean", "zero")

    def __init__(self, base: Family, trials: float | None = None) -> None:
        self.typical = ZERO if trials is None else Response(np.zeros(1), np.full(1, trials))
        self.mean_trials = trials
        self.base = base
        self.name = base.name
        self.links = base.links
        self.scale = base.scale
        self.support = base.support
        self.parameters = base.parameters
        self.limit = base.limit
        self.limit_at = base.limit_at
        self.special_case = base.special_case
        self.weights_are = base.weights_are
        self.spikes = base.spikes
        self.models_logarithm = base.models_logarithm
        self.words = base.words
        self.advice = base.advice

    @property
    def parts(self) -> tuple[str, ...]:
        return (*self.parameters, "zero")

    @property
    def conditional(self) -> Family:
        return self.base

    def boundary_clause(self, name: str, *, rises: bool) -> str | None:
        if name != "zero":
            return super().boundary_clause(name, rises=rises)
        return f"The probability of {self.zero_words.event} runs to {int(rises)}"

    def part_quantities(self) -> dict[str, Quantity]:
        return {
            "mean": Quantity(lambda *s: self.base.mean(*s[:-1]), self.scale),
            "zero": Quantity(self.zero_probability, "logit"),
        }

    def component_quantities(self) -> dict[str, Quantity]:
        unbounded: Scale = "identity" if self.support.has_negatives else "log"
        return {
            "conditional": Quantity(self.conditional_mean, "logit" if self.scale == "logit" else unbounded),
            "zero": Quantity(self.zero_probability, "logit"),
        }

    def zero_probability(self, *s: Array) -> Array:
        """Of an extra zero under inflation, and of any zero in a hurdle model."""
        return np.asarray(expit(s[-1]))

    def conditional_mean(self, *s: Array) -> Array:
        """The mean of the rows that the zero part does not claim."""
        return self._conditional_mean(self.typical, *s[:-1])

    @abstractmethod
    def _conditional_mean(self, y: Response, *s: Array) -> Array: ...

    @abstractmethod
    def _conditional_variance(self, y: Response, *s: Array) -> Array: ...

    @abstractmethod
    def _conditional_cdf(self, y: Response, *s: Array) -> Array: ...

    @abstractmethod
    def _conditional_draw(self, rng: np.random.Generator, y: Response, *s: Array) -> Array: ...

    def mean(self, *s: Array) -> Array:
        return self.row_mean(self.typical, *s)

    def row_mean(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(expit(-s[-1]) * self._conditional_mean(y, *s[:-1]))

    def linked_mean(self, y: Response | None) -> Callable[..., Array]:
        @np.errstate(divide="ignore")
        def linked(*s: Array) -> Array:
            mean = self._conditional_mean(self.typical if y is None else y, *s[:-1])
            if self.mean_bounds is None:
                return np.asarray(np.log(mean) + log_expit(-s[-1]))
            return np.asarray(np.log(mean) - np.logaddexp(s[-1], np.log1p(-np.minimum(mean, 1))))

        return linked

    def variance(self, y: Response, /, *s: Array) -> Array:
        between = expit(s[-1]) * self._conditional_mean(y, *s[:-1]) ** 2
        return np.asarray(expit(-s[-1]) * (self._conditional_variance(y, *s[:-1]) + between))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(expit(s[-1]) + expit(-s[-1]) * self._conditional_cdf(y, *s[:-1]))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        values = self._conditional_draw(rng, y, *s[:-1])
        return np.where(rng.uniform(size=values.shape) < expit(s[-1]), 0, values)

    def own_values(self, *own: Array) -> dict[str, Array]:
        return self.base.own_values(*own[: len(self.parameters)])

    def rough_means(self, y: Response) -> Array:
        return self.base.rough_means(_zeros_filled(y))

    def own_starts(self, y: Response) -> list[Array]:
        share = (np.sum(y.values == 0, axis=-1, keepdims=True) + 0.5) / (len(y) + 1)
        return [*self.base.own_starts(_zeros_filled(y)), logit(share)]


def _zeros_filled(y: Response) -> Response:
    """With the mean of the other rows in place of each zero."""
    others = np.maximum(np.count_nonzero(y.values, axis=-1, keepdims=True), 1)
    mean = y.observed.sum(axis=-1, keepdims=True) / others
    return y.with_values(np.where(y.values == 0, mean * y.size, y.values))


class Inflated(ZeroPart):
    """Extra zeros on top of the family's own. Lambert (1992), Technometrics 34, 1-14."""

    zero_words = ZeroWords(
        key="zero_inflation",
        label="zero inflation",
        noun="zero-inflation part",
        event="an extra zero",
        rest="",
        claims_every_zero=False,
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        loglik, first, second = self.base.derivatives(y, *s[:-1])
        last = len(s) - 1
        is_zero = y.values == 0
        # The log odds that a row is an extra zero, given its value. Written in the rarer outcome's chance.
        log_odds = s[-1] - loglik
        odds = np.exp(-np.abs(log_odds)) * is_zero
        rare = odds / (1 + odds)
        is_extra = is_zero & (log_odds > 0)
        ordinary = np.where(is_extra, rare, 1 - rare)
        doubt = rare * (1 - rare)
        chance, rest = expit(s[-1]), expit(-s[-1])
        doubts = [doubt * slope for slope in first]
        mixed = {(k, j): ordinary * value + doubts[k] * first[j] for (k, j), value in second.items()}
        mixed |= {(k, last): -value for k, value in enumerate(doubts)}
        return Derivatives(
            np.where(is_extra, s[-1], loglik) + np.log1p(odds) + log_expit(-s[-1]),
            [*(ordinary * slope for slope in first), np.where(is_extra, rest - rare, rare - chance)],
            {**mixed, (last, last): doubt - chance * rest},
        )

    def _conditional_mean(self, y: Response, *s: Array) -> Array:
        return self.base.mean(*s)

    def _conditional_variance(self, y: Response, *s: Array) -> Array:
        return self.base.variance(y, *s)

    def _conditional_cdf(self, y: Response, *s: Array) -> Array:
        return self.base.cdf(y, *s)

    def _conditional_draw(self, rng: np.random.Generator, y: Response, *s: Array) -> Array:
        return self.base.draw(rng, y, *s)

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """The zero part takes most of the zeros, or the family does."""
        *own, all_zeros = self.own_starts(y)
        with_zeros = self.base.starts(y, self.base.rough_means(y))[1]
        return [[means.mean(axis=-1, keepdims=True), *own, all_zeros - 0.5], [*with_zeros, all_zeros - 3]]


class Hurdle(ZeroPart):
    """All zeros come from the zero part. Mullahy (1986), Journal of Econometrics 33, 341-365."""

    zero_words = ZeroWords(
        key="hurdle",
        label="hurdle",
        noun="hurdle part for the probability of a zero",
        event="a zero",
        rest="above 0",
        claims_every_zero=True,
    )

    def __init__(self, base: Family, trials: float | None = None) -> None:
        super().__init__(base, trials)
        self.truncates = base.support.measure != "density"
        self.above = ZeroTruncated(base) if self.truncates else base
        self.has_loose_scale = base.support.measure == "mixed"
        self.unimodal_links = () if self.truncates and base.parameters else base.unimodal_links
        if not self.truncates:
            self.support = replace(
                base.support,
                words=f"zeros, or {base.support.words}",
                measure="mixed",
                holds=lambda y: (y == 0) | base.support.holds(y),
                advice="Correct the cell, or choose another family.",
                masses=(0,),
            )

    def for_response(self, y: Response, levels: Sequence[str], link: Link, *, has_dispersion: bool) -> Family:
        if self.truncates and y.precision is not None:  # which sets the chance of the base's own zeros
            sized = Hurdle(self.base)
            sized.typical = Response(np.zeros(1), precision=np.full(1, y.typical_size))
            return sized
        if y.trials is None:
            return self
        # Above a hurdle a lone trial always succeeds, so it would show no effect of anything.
        return Hurdle(self.base, y.take(y.trials > 1).typical_size)

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        loglik, first, second = self.above.derivatives(self._counted(y), *s[:-1])
        last = len(s) - 1
        is_zero = y.values == 0
        chance = expit(s[-1])
        rest = expit(-s[-1])
        counted = 1.0 - is_zero
        return Derivatives(
            counted * loglik + is_zero * s[-1] + log_expit(-s[-1]),
            [*(counted * slope for slope in first), np.where(is_zero, rest, -chance)],
            {**{pair: counted * value for pair, value in second.items()}, (last, last): -chance * rest},
        )

    def _counted(self, y: Response) -> Response:
        """With a stand-in for each zero, where the base has no density there."""
        return y if self.truncates else y.without_zeros

    def _conditional_mean(self, y: Response, *s: Array) -> Array:
        return self.above.row_mean(y, *s) if self.truncates else self.base.arithmetic_mean(*s)

    def _conditional_variance(self, y: Response, *s: Array) -> Array:
        return self.above.variance(y, *s)

    def _conditional_cdf(self, y: Response, *s: Array) -> Array:
        return np.where(y.values > 0, self.above.cdf(self._counted(y), *s), 0)

    def _conditional_draw(self, rng: np.random.Generator, y: Response, *s: Array) -> Array:
        return self.above.draw(rng, y, *s)


ZERO_PARTS: dict[str, type[ZeroPart]] = {Inflated.zero_words.key: Inflated, Hurdle.zero_words.key: Hurdle}
