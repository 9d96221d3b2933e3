"""A candidate's left side and weights as the engine takes them, checked against its family."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.survival import Censoring, censoring_of, strata_of
from glmflow.errors import Place, refusal, some_names
from glmflow.families.base import Family
from glmflow.families.kaplan_meier import censoring_limits
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import TRUTH_LEVELS, label_number, sort_key, to_factor, without_unused
from glmflow.language.syntax import Expression, Name
from glmflow.language.transform import Transform, transform_of, unwrapped
from glmflow.language.values import Factor, Matrix
from glmflow.number_text import number_label

LARGEST_COUNT = 1e15  # past 2^53, neighbouring whole numbers are stored as one
WHOLE = 1e-7  # a count this close to a whole number got there by rounding, as R's `dpois` also allows
ROUNDED_PROPORTION = 0.00501  # one written to two decimals
MOST_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Outcome:
    """`label` names what the likelihood is of: a column, or a left side that is a response of its own."""

    y: Response
    weights: Array | None  # multiply each row's log density
    label: str
    transform: Transform | None = None  # of a density's left side
    levels: tuple[str, ...] = ()  # ordered classes, or a factor's two, of which the last is the success
    weights_are_frequencies: bool = False

    @property
    def rows_meant(self) -> Array | None:
        """How many single outcomes each row stands for, if not one."""
        return self.weights if self.weights_are_frequencies else self.y.trials

    @property
    def log_jacobian(self) -> Array | float:
        """What each row's log density gains on the scale of the data's own column."""
        if self.transform is None or self.transform.log_jacobian is None:
            return 0.0
        return self.transform.log_jacobian

    @property
    def weighted_log_jacobian(self) -> Array | float:
        return self.log_jacobian if self.weights is None else self.log_jacobian * self.weights

    @property
    def total_log_jacobian(self) -> float:
        return float(np.sum(self.weighted_log_jacobian))


def outcome_of(candidate: Candidate, evaluator: Evaluator) -> Outcome:
    reader = _Reader(candidate, evaluator)
    family = candidate.family
    weights = reader.weights()
    with candidate.blamed():
        if censoring := censoring_of(candidate.left):
            return _with_weights(reader.censored(censoring), weights, reader.label, family)
        if not family.support.is_numeric:
            return reader.classes(weights)
        if family.weights_are == "trials":
            return reader.with_enough_trials(reader.successes(weights))
        values = reader.within_support(reader.numbers())
        label = reader.label
        if not family.informs_dispersion(values).any():
            cause = f"`{label}` has no {family.words.rows_counted}, which the {family.name} family needs."
            raise refusal(
                cause, "For two outcomes, write `family: binomial`.", excerpt=candidate.left.excerpt
            )
        transform = None
        # Only a linked mean can be taken back through a transform.
        is_undone = family.has_linked_mean or isinstance(unwrapped(candidate.left), Name)
        if family.support.measure == "density" and is_undone:
            transform = transform_of(candidate.left, evaluator)
            if transform.column is not None and transform.log_jacobian is not None:
                label = transform.column
    return replace(_with_weights(Response(values), weights, label, family), transform=transform)


def _with_weights(y: Response, weights: Array | None, label: str, family: Family) -> Outcome:
    if family.weights_are == "precisions":
        return Outcome(replace(y, precision=weights), None, label)
    return Outcome(y, weights, label)


class _Reader:
    def __init__(self, candidate: Candidate, evaluator: Evaluator) -> None:
        self.candidate = candidate
        self.evaluator = evaluator
        self.family = candidate.family
        self.label = _label(candidate.left)

    def weights(self) -> Array | None:
        expression = self.candidate.weights
        if expression is None:
            return None
        with self.candidate.blamed("weights"):
            weights = self.evaluator.numbers(expression)
        self.require(
            weights > 0, weights, _label(expression), "weights above zero", "Correct the cell, or `weights`."
        )
        return None if (weights == 1).all() else weights

    def numbers(self) -> Array:
        value = self.evaluator.value(self.candidate.left)
        if isinstance(value, Matrix) and len(value.values) == 1:
            return np.asarray(value.values[0])
        if isinstance(value, Matrix) or (isinstance(value, Factor) and not value.logical):
            holds = "has several columns" if isinstance(value, Matrix) else "is a factor"
            raise refusal(
                f"the response `{self.label}` {holds}, but the {self.family.name} family needs numbers.",
                "For two outcomes, or `cbind(successes, failures)`, write `family: binomial`; "
                "for ordered classes, `family: ordinal`.",
                excerpt=self.candidate.left.excerpt,
            )
        return self.evaluator.numbers(self.candidate.left)

    def within_support(self, values: Array, label: str | None = None) -> Array:
        support = self.family.support
        if support.measure == "probability":
            values = np.where(np.abs(values - np.round(values)) < WHOLE, np.round(values), values)
            if self.family.has_likelihood:
                advice = "Check the column, or model amounts so large with `family: gamma`."
                small = ~(values > LARGEST_COUNT)
                self.require(small, values, label or self.label, f"counts up to {LARGEST_COUNT:g}", advice)
        self.require(support.holds(values), values, label or self.label, support.words, support.advice)
        return values

    def censored(self, censoring: Censoring) -> Response:
        value = self.evaluator.value(self.candidate.left)
        assert isinstance(value, Matrix)
        values = self.within_support(value.values[0], _label(censoring.value))
        is_seen = value.values[1] == 1
        if not is_seen.any():
            raise refusal(
                f"every value of `{self.label}` is censored, so nothing can be estimated.",
                "The second argument of `Surv` must be 1, or true, where the value or the event was seen.",
                excerpt=self.candidate.left.excerpt,
            )
        limits = censoring_limits(values, is_seen, censoring.side)
        strata = strata_of(self.candidate.terms, self.evaluator)
        return Response(values, limits=limits, side=censoring.side, strata=strata)

    def successes(self, weights: Array | None) -> Outcome:
        value = self.evaluator.value(self.candidate.left)
        if isinstance(value, Matrix) and len(value.values) == 2:
            successes, failures = (
                self.within_support(column, f"{self.label}[, {j}]")
                for j, column in enumerate(value.values, 1)
            )
            trials = successes + failures
            return Outcome(Response(successes, None if (trials == 1).all() else trials), weights, self.label)
        if isinstance(value, Factor) and not value.logical:
            return self.two_levels(value, weights)
        shares = self.numbers()
        advice = "Divide a percentage by 100. For counts of successes, write `cbind(successes, failures)`."
        self.require(
            (shares >= 0) & (shares <= 1), shares, self.label, "0 and 1, or proportions between them", advice
        )
        if ((shares == 0) | (shares == 1)).all():
            levels = TRUTH_LEVELS if isinstance(value, Factor) else ()  # though one may not occur
            return self.single_trials(shares, weights, levels)
        if not self.family.has_likelihood:
            return Outcome(Response(shares * (1 if weights is None else weights), weights), None, self.label)
        return Outcome(self.from_proportions(shares, weights), None, self.label)

    def with_enough_trials(self, outcome: Outcome) -> Outcome:
        """A row of n trials has n free probabilities, and each part after the mean takes one more."""
        family = self.family
        most = int(np.max(outcome.y.size))
        if not family.parts or most > len(family.parts):
            return outcome
        needy = [f"the {family.name} family"] if family.parameters else []
        needy += [f"`{family.zero_words.key}`"] if family.zero_words else []
        if most == 1:
            cause = f"`{self.label}` has one trial in each row, but {' with '.join(needy)} needs several."
            mend = "Write `cbind(successes, failures)`, or use the plain `family: binomial`."
        else:
            cause = (
                f"`{self.label}` has at most {most} trials in a row, but {' with '.join(needy)} needs more."
            )
            mend = "Use `family: binomial`."
        raise refusal(cause, mend, excerpt=self.candidate.left.excerpt)

    def classes(self, weights: Array | None) -> Outcome:
        value = self.evaluator.value(self.candidate.left)
        excerpt = self.candidate.left.excerpt
        if isinstance(value, Matrix):
            cause = f"the response `{self.label}` is not one column of classes."
            raise refusal(cause, "Give each class a row, with its count as `weights`.", excerpt=excerpt)
        factor = without_unused(to_factor(value))
        if not 2 <= len(factor.levels) <= MOST_CLASSES:
            raise refusal(
                f"the {self.family.name} family needs 2 to {MOST_CLASSES} classes, "
                f"and `{self.label}` has {len(factor.levels):,}.",
                "Check the response and the filter. `cut` makes classes of a measurement.",
                excerpt=excerpt,
            )
        if len(factor.levels) == 2 and "dispersion" in self.candidate.parts:
            cause = f"`{self.label}` has two classes, too few to tell a wider spread from a weaker effect."
            raise refusal(cause, "Remove `dispersion`.", excerpt=excerpt)
        alphabetical = list(factor.levels) == sorted(factor.levels, key=sort_key)
        in_words = not factor.logical and None in map(label_number, factor.levels)
        if alphabetical and in_words and not self.candidate.order_is_given:
            raise refusal(
                f"`{self.label}` has the classes {some_names(factor.levels)}, but their order is not given.",
                "List them from lowest to highest under `data.factors`, as in `cover: [low, medium, high]`.",
                excerpt=excerpt,
            )
        y = Response(factor.codes.astype(float) + 1)
        return Outcome(y, weights, self.label, levels=factor.levels, weights_are_frequencies=True)

    def two_levels(self, factor: Factor, weights: Array | None) -> Outcome:
        left = unwrapped(self.candidate.left)
        whole = self.evaluator.frame.columns.get(left.name) if isinstance(left, Name) else None
        # A group or a filter may leave only one outcome, which keeps its meaning.
        levels = whole.levels if len(factor.levels) == 1 and isinstance(whole, Factor) else factor.levels
        if len(levels) != 2:
            raise refusal(
                f"the response `{self.label}` has the levels {some_names(levels)}, but a binomial has two.",
                f'Name the success, as in `I({self.label} == "{levels[-1]}")`, or use `family: ordinal`.',
                excerpt=self.candidate.left.excerpt,
            )
        is_success = np.array([level == levels[1] for level in factor.levels], dtype=float)
        return self.single_trials(is_success[factor.codes], weights, levels)

    def single_trials(self, values: Array, weights: Array | None, levels: tuple[str, ...]) -> Outcome:
        """A 0 or a 1 is a proportion too, so whole weights are its trials."""
        are_whole = weights is not None and bool((np.abs(weights - np.round(weights)) < WHOLE).all())
        return Outcome(
            Response(values), weights, self.label, levels=levels, weights_are_frequencies=are_whole
        )

    def from_proportions(self, shares: Array, trials: Array | None) -> Response:
        if trials is None:
            advice = (
                "Give the trials as `weights`. A proportion such as cover suits `family: beta`, "
                "or `ordbeta` if it can be 0 or 1."
            )
            need = "0 or 1, or trials to go with a proportion"
            self.require((shares == 0) | (shares == 1), shares, self.label, need, advice)
        assert trials is not None and self.candidate.weights is not None
        trials = self.within_support(trials, _label(self.candidate.weights))
        successes = np.round(shares * trials)
        advice = "Check that `weights` holds the number of trials, or use `family: quasibinomial`."
        whole = np.abs(shares - successes / trials) <= ROUNDED_PROPORTION
        self.require(whole, shares, self.label, "a whole number of successes out of the trials", advice)
        return Response(successes, trials)

    def require(self, holds: Mask, values: Array, label: str, need: str, advice: str) -> None:
        if holds.all():
            return
        faulty = np.flatnonzero(~holds)
        frame = self.evaluator.frame
        others = f" {len(faulty) - 1:,} other rows are like it." if len(faulty) > 2 else ""
        raise refusal(
            f"`{label}` is {number_label(values[faulty[0]])}, "
            f"but the {self.family.name} family needs {need}.{others}",
            advice,
            Place(frame.file, row=int(frame.rows[faulty[0]])),
        )


def _label(expression: Expression) -> str:
    bare = unwrapped(expression)
    return bare.name if isinstance(bare, Name) else deparse(expression)


def likelihood_for(candidate: Candidate, outcome: Outcome) -> Likelihood:
    """The candidate's likelihood, once the response is known."""
    likelihood = candidate.likelihood
    family = likelihood.family.for_response(
        outcome.y, outcome.levels, likelihood.link, has_dispersion="dispersion" in candidate.parts
    )
    return likelihood if family is likelihood.family else replace(likelihood, family=family)
