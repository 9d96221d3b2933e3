"""What the engine, the checks and the report may ask of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import Literal, NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.families.links import Link, Scale, from_scale
from glmflow.families.response import Response
from glmflow.families.support import Support
from glmflow.families.words import Advice, FamilyWords, Objection, ZeroWords


class Quantity(NamedTuple):
    """A function of the family's predictors `s`, and the scale on which its limits are formed.

    `linked`, if given, is the same on that scale, where a value near the end of its range keeps its digits.
    """

    of: Callable[..., Array]
    scale: Scale
    linked: Callable[..., Array] | None = None


class Derivatives(NamedTuple):
    """Each row's log density, and its derivatives by predictor. `second` is keyed by (k, j), k <= j."""

    loglik: Array
    first: list[Array]
    second: dict[tuple[int, int], Array]


REALS = Support("finite numbers", "density", np.isfinite)
POSITIVE = Support(
    "numbers above zero",
    "density",
    lambda y: y > 0,
    "For true zeros, add `hurdle: ~ 1`, or try `family: tweedie`, or a count family for counts.",
)
COUNTS = Support(
    "whole numbers from zero up",
    "probability",
    lambda y: (y >= 0) & (y == np.round(y)),
    "For a rate, model the count and add `offset(log(effort))`; for a measurement, try `family: gamma`.",
)
NON_NEGATIVE = Support("numbers from zero up", "probability", lambda y: y >= 0)


class Family(ABC):
    """A distribution for each row, given a few predictors `s`: the mean's, then one for each of `parts`.

    Each `s` is on its working scale (log mu, logit p, log theta), with shape (members, rows) or (rows,),
    or a last axis of 1 where it is constant.
    """

    # --- What every family declares

    name: str
    links: tuple[str, ...]  # the default first
    scale: Scale  # of the mean
    support: Support
    parameters: tuple[str, ...] = ()
    weights_are: Literal["multipliers", "precisions", "trials"] = "multipliers"
    # Whether each trial, or each count of a weight, could be a row of its own and give the same estimates.
    splits_rows = False

    # --- Its words

    aliases: tuple[str, ...] = ()
    mistaken_names: tuple[str, ...] = ()  # what it is called elsewhere; a message then suggests `name`
    words: FamilyWords
    zero_words: ZeroWords | None = None  # where a part of its own models the zeros
    advice = Advice()
    statsmodels_name: str | None = None  # among `statsmodels.genmod.families`

    # --- The shape of its likelihood

    # Links under which the likelihood has one maximum in the mean's coefficients, so one start is enough.
    unimodal_links: tuple[str, ...] = ()
    # The family that this one becomes when an own parameter reaches its boundary; that one, and its value.
    limit: str | None = None
    limit_at: tuple[str, float] | None = None
    # The family that this one is at a value inside its own parameter's range.
    special_case: str | None = None
    # Whether the density can pile up on single rows without bound, so that only a local maximum has meaning.
    spikes = False
    # Whether its values, or those above its hurdle, follow a family whose zeros have been cut off.
    truncates = False
    # Whether the dispersion can be traded against the mean without end, so that only a prior holds it.
    has_loose_scale = False
    # Whether `Likelihood` takes the mean's predictor through the link, or leaves that to the family.
    takes_linked_mean = True
    # The names of the predictors that take the place of the mean's intercept, and are listed with its slopes.
    intercepts: tuple[str, ...] = ()
    # False where those, or a baseline that is left open, stand for it.
    has_intercept = True
    # False where the likelihood only compares rows, so that none has a density, a CDF or draws of its own.
    has_row_distribution = True

    # --- What may be asked of its fits

    # False where only a mean and a variance are stated: there is then nothing to rank by or to draw from.
    has_likelihood = True
    # Whether it has a deviance and an expected information, as the families of R's `glm` do.
    has_deviance = False
    # Whether R scales the standard errors by Pearson's dispersion, and so uses t and F.
    estimates_dispersion = False
    # Whether the response, or its logarithm, is normal, so that t and F are exact under the identity link.
    has_normal_errors = False
    # Whether coefficients are on the scale of the response's logarithm, though the link is the identity.
    models_logarithm = False
    # Whether its custom is the squared correlation of eta and link(y) (Ferrari & Cribari-Neto 2004).
    has_pseudo_r2 = False
    # Whether the expected response follows from the mean's predictor alone.
    has_linked_mean = True
    # The formulas that move the expected response.
    effect_parts: tuple[str, ...] = ("mean",)
    # The trials for which an expected proportion is given, where it depends on them.
    mean_trials: float | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls) and "words" not in vars(cls):
            cls.words = FamilyWords.plain(cls.name, cls.parameters)

    # --- The distribution. Only the first four must be written.

    @abstractmethod
    def derivatives(self, y: Response, /, *s: Array) -> Derivatives: ...

    @abstractmethod
    def variance(self, y: Response, /, *s: Array) -> Array:
        """The variance of `y.observed`."""

    @abstractmethod
    def cdf(self, y: Response, /, *s: Array) -> Array:
        """P(Y <= y)."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        """New values with the shape of `s[0]`, for the trials and precisions of `y`."""

    def loglik(self, y: Response, /, *s: Array) -> Array:
        return self.derivatives(y, *s).loglik

    def mean(self, *s: Array) -> Array:
        return from_scale(self.scale, s[0])

    def row_mean(self, y: Response, /, *s: Array) -> Array:
        """The same as `mean`, unless that depends on the trials of `y`."""
        return self.mean(*s)

    def reported_mean(self, y: Response | None, /, *s: Array) -> Array:
        """`row_mean`, or without rows `mean`, in the data's own values where `y` holds codes for them."""
        return self.mean(*s) if y is None else self.row_mean(y, *s)

    def linked_mean(self, y: Response | None) -> Callable[..., Array] | None:
        """`Quantity.linked` for `reported_mean`: its log, or the log odds of its share of `mean_bounds`."""
        return None

    def arithmetic_mean(self, *s: Array) -> Array:
        """The same as `mean`, unless that is geometric."""
        return self.mean(*s)

    def cdf_below(self, y: Response, /, *s: Array) -> Array:
        """P(Y < y)."""
        if self.support.measure == "density":
            return self.cdf(y, *s)
        if self.support.measure == "mixed":
            return np.where(y.values > 0, self.cdf(y, *s), 0)
        return np.where(y.values > 0, self.cdf(y.with_values(np.maximum(y.values - 1, 0)), *s), 0)

    def draw_above_zero(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array | None:
        """Draws given that they are not zero, for a family whose other values are not whole numbers."""
        return None

    # --- Its predictors, by name

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the predictors after the mean's: own parameters or `intercepts`, then any others."""
        return self.parameters

    def position(self, name: str) -> int:
        """The place among the predictors `s` of "mean", or of one of `parts`."""
        return ("mean", *self.parts).index(name)

    @property
    def own(self) -> slice:
        """The place of the own parameters among the predictors `s`."""
        return slice(1, 1 + len(self.parameters))

    @property
    def dispersion_part(self) -> str | None:
        """The predictor that a `dispersion` formula would model."""
        return self.parameters[0] if self.parameters else None

    def own_values(self, *own: Array) -> dict[str, Array]:
        """The own parameters as users know them, from their working scale."""
        return {name: np.exp(s) for name, s in zip(self.parameters, own, strict=True)}

    def own_range(self, name: str) -> tuple[float, float]:
        """The values of an own parameter at the two ends of its working scale."""
        ends = [np.array([-np.inf, np.inf])] * len(self.parameters)
        low, high = self.own_values(*ends)[name].tolist()
        return low, high

    # --- Starting values

    def rough_means(self, y: Response) -> Array:
        """A guess at each row's mean from that row alone, inside the range of every link."""
        return y.observed

    def own_starts(self, y: Response) -> list[Array]:
        """A starting value for each own parameter on its working scale, with a last axis of 1."""
        return [np.zeros(1) for _ in self.parameters]

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """Guesses, the safest first: the mean itself, then each part on its working scale."""
        own = self.own_starts(y)
        overall = means.mean(axis=-1, keepdims=True)
        return [[overall, *own], [(means + overall) / 2, *own]]

    # --- What a GLM adds

    def information(self, y: Response, /, *s: Array) -> Array:
        """Each row's expected information about the mean's working scale. NaN without `has_deviance`."""
        return np.full(np.broadcast_shapes(y.values.shape, s[0].shape), np.nan)

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        """NaN without `has_deviance`."""
        return np.full(np.broadcast_shapes(y.values.shape, s[0].shape), np.nan)

    def dispersion(self, *own: Array) -> Array:
        """The factor by which the own parameters multiply a GLM's variance function."""
        return np.ones(1)

    def least_squares_target(self, y: Response) -> Array | None:
        """The values whose squared residuals the family minimises under the identity link, if it does."""
        return None

    def statsmodels_options(self, *own: Array) -> dict[str, float]:
        """The arguments of `statsmodels_name`, from the own parameters on their working scale."""
        return {}

    # --- Which models it makes

    @property
    def for_extra_scatter(self) -> str:
        """The advice where a family of counts or successes lacks a likelihood, or a dispersion of its own."""
        if self.weights_are == "trials":
            plain = "remove `dispersion`" if self.has_likelihood else "use `family: binomial`"
            several = "For rows of several trials, use `family: betabinomial`."
            return f"{several} A yes or no has no extra scatter, so for those {plain}."
        return "Use `family: negbin`."

    def objection_to(self, key: str) -> Objection | None:
        """Why a model cannot give this family `dispersion`, `zero_inflation` or `hurdle`, if it cannot."""
        if not self.has_likelihood:
            return Objection("it has no likelihood", self.for_extra_scatter)
        if key == "dispersion":
            is_fixed = self.dispersion_part is None
            return Objection("its mean fixes its variance", self.for_extra_scatter) if is_fixed else None
        has_zeros = self.support.holds(np.zeros(1))[0]
        if key == "zero_inflation" and not has_zeros:
            return Objection("it has no zeros of its own", "Write `hurdle` in its place.")
        if has_zeros and self.support.measure == "density":
            mend = "For zeros and amounts above zero, give `hurdle` to `gamma` or `lognormal`."
            return Objection("zero is a value like any other to it", mend)
        return None

    def objection_to_no_intercept(self) -> Objection | None:
        """Why its formulas must keep their intercepts, if they must."""
        return None

    def for_response(
        self, y: Response, levels: Sequence[str], link: Link, *, has_dispersion: bool
    ) -> "Family":
        """The family as it is fitted to `y`, whose classes are `levels`. Most need to know nothing of it."""
        return self

    def with_known_dispersion(self) -> "Family":
        """The family as it is fitted when the spec gives `c_hat`."""
        return self

    def is_within(self, other: "Family") -> bool:
        """Whether it is `other`, or what that can become. Zero parts are not compared."""
        return self.name in (other.name, other.limit, other.special_case)

    # --- How its fits are read

    @property
    def conditional(self) -> "Family":
        """The family that the mean's formula describes: this one, less any zero part."""
        return self

    @property
    def uncensored(self) -> "Family":
        """The family of the values themselves, whether or not they were seen."""
        return self

    @property
    def mean_bounds(self) -> tuple[float, float] | None:
        """The least and the greatest expected response, where there are both."""
        return (0, 1) if self.scale == "logit" else None

    @property
    def is_categorical(self) -> bool:
        """Whether each row, or each of its trials, falls in one of a few classes."""
        return self.weights_are == "trials"

    def classes(self, y: Response) -> range:
        """The values of `y`, if each row is just one of a few classes. Otherwise empty."""
        is_single = self.weights_are == "trials" and y.trials is None
        is_binary = is_single and (self.has_likelihood or bool(np.isin(y.values, (0, 1)).all()))
        return range(2 if is_binary else 0)

    def part_quantities(self) -> dict[str, Quantity]:
        """What each formula describes, by its part, where the expected response blends several."""
        return {}

    def class_quantities(self) -> dict[str, Quantity]:
        """The probability of each class, by its name, where these are drawn in place of a mean."""
        return {}

    def component_quantities(self) -> dict[str, Quantity]:
        """The factors of the expected response, which are drawn beside it where more than one varies."""
        return {}

    def informs_dispersion(self, values: Array) -> Mask:
        """Which rows count towards the degrees of freedom of its own parameters."""
        return np.ones(values.shape, bool)

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float | None:
        """The family's own scatter on the link scale, where that is known exactly.

        Nakagawa, Johnson & Schielzeth (2017), Journal of the Royal Society Interface 14, 20170213.
        """
        return None

    def latent_reading(self, link: Link) -> Literal["odds", "other"] | None:
        """Where effects are stated on a latent score: whether its differences are log odds ratios."""
        return None

    def boundary_clause(self, name: str, *, rises: bool) -> str | None:
        """What it means that the constant predictor `name` ran to an end of its working scale."""
        end = self.own_range(name)[rises]
        clause = f"`{name}` runs to {'infinity' if np.isinf(end) else f'{end:g}'}"
        return f"{clause}, where the family is the {self.limit}" if (name, end) == self.limit_at else clause


class Glm(Family):
    """A family that R's `glm` or `glm.nb` fits: it has a deviance and an expected information."""

    has_deviance = True

    @abstractmethod
    def information(self, y: Response, /, *s: Array) -> Array: ...

    @abstractmethod
    def unit_deviance(self, y: Response, /, *s: Array) -> Array: ...

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """Also `glm`'s own start, so that where there are several maxima the one that R finds is found."""
        usual = super().starts(y, means)
        return [*usual, [means, *usual[0][1:]]]

    def with_known_dispersion(self) -> "Glm":
        known = copy(self)
        known.estimates_dispersion = self.estimates_dispersion and self.has_likelihood
        return known
