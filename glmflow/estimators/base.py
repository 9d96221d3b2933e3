"""The seam between a candidate and the way that it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from glmflow.arrays import Index, Mask
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families.base import Family
from glmflow.language.terms import Terms
from glmflow.spec.grids import ModelSpec
from glmflow.terms.design import Design
from glmflow.terms.random_effects import RandomPart

Complaint = tuple[str, str, str]  # the key to blame, the cause and the mend

PART_KEYS = ("zero_inflation", "hurdle", "dispersion")


class Citation(NamedTuple):
    in_text: str
    in_full: str


class Estimator(ABC):
    """How to fit, at what cost, and what the fit can do. `name` is its word under `method`, and its module's.

    The defaults claim the least: fixed effects alone, with Wald limits, unranked and never refitted.
    """

    name: str

    # Words
    label: str | None = None  # beside a model's family in tables; None for the default method
    phrase: str  # ends the sentence "Estimation was by ..."
    citation: Citation | None = None
    limits_word = "confidence"
    estimates_word: str | None = None  # what its estimates are, where a table must say so

    libraries: tuple[str, ...] = ()  # those that only it uses, whose versions the provenance gives

    # What it fits
    family_and_link: tuple[str, str] | None = None  # the only ones that it takes
    takes_parts = False  # a zero part, or a formula for the dispersion
    takes_random_effects = False  # and smooths, which are fitted as such
    for_random_effects = "`method: ml`"  # what to use for them, if it does not
    takes_priors = False
    without_nonlinear_means: str | None = "it needs a model matrix"  # why it takes none; None if it does

    # What its fits can do
    score: Literal["likelihood", "loo"] | None = None  # what they are ranked by, if they are
    maximises_likelihood = False  # as likelihood ratios, R² and refits to other rows need
    samples = False  # a fit has a `posterior`, from which every limit comes
    resists_outliers = False  # outlying rows lose weight, so the residuals need not follow the family
    resists_separation = False  # estimates are finite though some rows are predicted perfectly
    penalised_test: str | None = None  # the name of the test that `fit_restricted` gives

    @abstractmethod
    def fit(self, block: "Fittable", batch: Batch, *, roots: bool = False) -> Fits:
        """Never raises for a model that cannot be fitted: its ending says why. `roots` keeps covariances."""

    def fit_restricted(self, problem: Problem, batch: Batch, whole: Mask) -> Fits:
        """For a `penalised_test`: restrictions of the model `whole`, each with its `penalised_loglik`."""
        raise NotImplementedError

    @property
    def own_criterion(self) -> str | None:
        """The criterion that ranks its fits whatever the spec asks, in a set apart from the others."""
        return "LOO" if self.score == "loo" else None

    def settings(self, model: ModelSpec) -> Hashable:
        """The keys of a model that it reads. Candidates share a batch only if these agree."""
        return ()

    def seconds(self, by_likelihood: float) -> float:
        """A guess at the cost of one member, from that of its maximum-likelihood fit."""
        return by_likelihood

    def complaints_of_keys(self, model: ModelSpec, family: Family, link: str) -> Iterator[Complaint]:
        """Why it cannot fit a model with these keys. `family` is still without its zero part."""
        if self.family_and_link and self.family_and_link != (family.name, link):
            its_family, its_link = self.family_and_link
            cause = f"`method: {self.name}` is for the {its_family} family with the {its_link} link."
            yield "method", cause, "Change the family and link, or write `method: ml`."
        for key in PART_KEYS:
            if getattr(model, key) and not self.takes_parts:
                yield key, f"`method: {self.name}` takes no `{key}`.", "Remove it, or write `method: ml`."

    def complaints_of_terms(self, terms: Terms) -> Iterator[Complaint]:
        """Why it cannot fit a mean with these terms."""
        if (terms.random or terms.smooths) and not self.takes_random_effects:
            cause = f"`method: {self.name}` takes no random effects or smooths."
            yield "method", cause, f"Remove them, or use {self.for_random_effects}."

    def complaints_of_nonlinear_mean(self) -> Iterator[Complaint]:
        if self.without_nonlinear_means:
            cause = f"`method: {self.name}` takes no nonlinear mean, as {self.without_nonlinear_means}."
            yield "method", cause, "Write `method: ml`."

    def could_fit(self, block: "Fittable") -> bool:
        """Whether it takes a block that was written for another method."""
        problem = block.problem
        if self.without_nonlinear_means and not problem.mean.is_linear:
            return False
        if (problem.random or problem.penalised) and not self.takes_random_effects:
            return False
        return not any(
            self.complaints_of_keys(block.candidate.spec, block.family, problem.likelihood.link.name)
        )

    def check(self, blocks: Sequence["Fittable"]) -> None:  # noqa: B027 (most have nothing to check)
        """Refuses, before anything is fitted, all that would stop its `blocks` of one comparison."""

    def note(self, fits: Fits, member: int) -> str | None:
        """What to say of how a fit ended. None leaves it to the note that goes with its `Ending`."""
        return None

    @property
    def unranked_note(self) -> str:
        return f"A {self.name} fit does not maximise the likelihood, so it is not ranked."


class Specified(Protocol):
    @property
    def spec(self) -> ModelSpec: ...


class Seeded(Protocol):
    @property
    def seed(self) -> int: ...


class FittablePredictor(Protocol):
    """A linear predictor, at its `position` in `Problem.predictors`. A constant has no design."""

    @property
    def position(self) -> int: ...

    @property
    def predictor(self) -> Predictor: ...

    @property
    def name(self) -> str: ...

    @property
    def design(self) -> Design | None: ...


class FittableMembers(Protocol):
    def candidate(self, member: int) -> Specified: ...


class Fittable(Protocol):
    """What an estimator may read of a block of candidates. Most need only its `problem`."""

    @property
    def problem(self) -> Problem: ...

    @property
    def family(self) -> Family: ...

    @property
    def candidate(self) -> Specified: ...

    @property
    def context(self) -> Seeded: ...

    @property
    def design(self) -> Design: ...

    @property
    def predictors(self) -> Mapping[str, FittablePredictor]: ...

    @property
    def random(self) -> Sequence[RandomPart]: ...

    @property
    def members(self) -> FittableMembers: ...

    @property
    def parametric_columns(self) -> Mask: ...

    def masks(self, members: Index) -> Mask: ...

    def __len__(self) -> int: ...
