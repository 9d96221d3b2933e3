"""A family whose zeros are cut off: counts that cannot be zero, and the values above a hurdle."""

import numpy as np

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.counts import NegativeBinomial, Poisson
from glmflow.families.response import ZERO, Response
from glmflow.families.special import least_count
from glmflow.families.support import Support
from glmflow.families.words import Advice, FamilyWords, Objection

LEAST_LOG_MEAN = -100
REDRAWS = 5  # of a count that came out as zero, before the slower inversion takes over
BEFORE_TRUNCATION = "before its zeros are cut off"

POSITIVE_COUNTS = Support(
    "whole numbers from one up",
    "probability",
    lambda y: (y >= 1) & (y == np.round(y)),
    "If zeros can occur, use `poisson` or `negbin`, with `hurdle: ~ 1` to give them a process of their own.",
)


class ZeroTruncated(Family):
    """`base`, given that its value is not zero. The predictors are those of `base`, before the cut."""

    truncates = True
    has_linked_mean = False

    def __init__(self, base: Family) -> None:
        self.base = base

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        s = _floored(*s)
        loglik, first, second = self.base.derivatives(y, *s)
        log_zero, zero_first, zero_second = self.base.derivatives(y.zeros, *s)
        above = -np.expm1(log_zero)
        odds = np.exp(log_zero) / above
        corrections = [odds * slope for slope in zero_first]
        return Derivatives(
            loglik - np.log(above),
            [slope + correction for slope, correction in zip(first, corrections, strict=True)],
            {
                (k, j): value + odds * zero_second[k, j] + corrections[k] * zero_first[j] / above
                for (k, j), value in second.items()
            },
        )

    def _share_above(self, y: Response, *s: Array) -> Array:
        """The base's own probability of a value above zero."""
        return -np.expm1(self.base.loglik(y.zeros, *_floored(*s)))

    def mean(self, *s: Array) -> Array:
        return self.row_mean(ZERO, *s)

    def row_mean(self, y: Response, /, *s: Array) -> Array:
        return self.base.arithmetic_mean(*_floored(*s)) / self._share_above(y, *s)

    def variance(self, y: Response, /, *s: Array) -> Array:
        above = self._share_above(y, *s)
        return np.maximum(self.base.variance(y, *s) - self.base.mean(*s) ** 2 * (1 / above - 1), 0) / above

    def cdf(self, y: Response, /, *s: Array) -> Array:
        beyond = 1 - self.base.cdf(y, *s)
        return np.where(y.values > 0, np.clip(1 - beyond / self._share_above(y, *s), 0, 1), 0)

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        if (values := self.base.draw_above_zero(rng, y, *s)) is not None:
            return values
        values = self.base.draw(rng, y, *s)
        for attempt in range(REDRAWS + 1):
            if not len((zeros := np.nonzero(values == 0))[0]):
                break
            trials = None if y.trials is None else np.broadcast_to(y.trials, values.shape)[zeros]
            draw = self.base.draw if attempt < REDRAWS else self._inverted
            at = (np.broadcast_to(x, values.shape)[zeros] for x in s)
            values[zeros] = draw(rng, Response(values[zeros], trials), *at)
        return values

    def _inverted(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        target = 1 - (1 - rng.uniform(size=len(y))) * self._share_above(y, *s)
        return least_count(
            lambda rows, counts: self.base.cdf(y.take(rows).with_values(counts), *(x[rows] for x in s)),
            target,
            short=np.zeros(len(y)),
        )


def _floored(*s: Array) -> tuple[Array, ...]:
    """A truncated count is 1 for certain long before its mean would underflow."""
    return np.maximum(s[0], LEAST_LOG_MEAN), *s[1:]


class _TruncatedCounts(ZeroTruncated):
    links = ("log",)
    scale = "log"
    support = POSITIVE_COUNTS

    def objection_to(self, key: str) -> Objection | None:
        if key != "dispersion":
            mend = (
                f"For counts with zeros, write `family: {self.base.name}` with `hurdle`, which truncates it."
            )
            return Objection("it is for counts that cannot be zero", mend)
        if self.dispersion_part is None:
            return Objection("its mean fixes its variance", "Use `family: truncated_negbin`.")
        return None

    def part_quantities(self) -> dict[str, Quantity]:
        return {"mean": Quantity(self.base.mean, self.scale)}


class TruncatedPoisson(_TruncatedCounts):
    """Counts that cannot be zero, such as the sizes of litters. Agrees with `glmmTMB`."""

    name = "truncated_poisson"
    mistaken_names = ("pospoisson", "ztpoisson")
    unimodal_links = ("log",)
    words = FamilyWords(
        "zero-truncated Poisson",
        "TruncatedPoisson",
        "μ",
        "μ is the mean before the zeros are cut off.",
        mean_holds=BEFORE_TRUNCATION,
    )
    advice = Advice(
        for_more_scatter="truncated_negbin", for_less_scatter="compois", for_other_shape="truncated_negbin"
    )

    def __init__(self) -> None:
        super().__init__(Poisson())


class TruncatedNegativeBinomial(_TruncatedCounts):
    """The same with more scatter. Agrees with `glmmTMB`'s `truncated_nbinom2`."""

    name = "truncated_negbin"
    aliases = ("truncated_nbinom2",)
    mistaken_names = ("posnegbinomial", "ztnegbin")
    parameters = ("theta",)
    limit = "truncated_poisson"
    limit_at = ("theta", np.inf)
    words = FamilyWords(
        "zero-truncated negative binomial",
        "TruncatedNegBin",
        "μθ",
        "Before the zeros are cut off, the mean is μ and the variance μ + μ²/θ.",
        dispersion_symbol="θ",
        mean_holds=BEFORE_TRUNCATION,
    )

    def __init__(self) -> None:
        super().__init__(NegativeBinomial())
