"""What the report may say of a model. `results/descriptions.py` writes it, so nothing is parsed again."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from glmflow.estimators.base import Estimator
from glmflow.estimators.registry import estimator_named
from glmflow.families import FAMILIES
from glmflow.families.base import Family
from glmflow.families.words import ZeroWords
from glmflow.families.zeros import ZERO_PARTS
from glmflow.model.function_info import FunctionInfo, FunctionNode
from glmflow.model.record import Record


@dataclass(frozen=True)
class TermInfo:
    """A main effect or an interaction, with its variables as a formula spells them."""

    label: str
    variables: list[str]


@dataclass(frozen=True)
class SmoothInfo:
    label: str
    covariates: list[str]
    by: str | None


class StructureInfo(NamedTuple):
    """A series, places or a tree. `label` is the call as it was written."""

    label: str
    name: str
    kind: str | None
    positions: list[str]
    group: str | None
    lonlat: bool


@dataclass(frozen=True)
class RandomInfo:
    """`(terms | group)`, where `group` joins the variables `factors`."""

    group: str
    factors: list[str]
    intercept: bool
    terms: list[TermInfo]
    correlated: bool
    structure: StructureInfo | None  # if its levels are correlated

    @classmethod
    def from_json(cls, own: dict[str, Any]) -> Self:
        terms = [TermInfo(**term) for term in own["terms"]]
        structure = StructureInfo(**own["structure"]) if own.get("structure") else None
        return cls(own["group"], own["factors"], own["intercept"], terms, own["correlated"], structure)


@dataclass(frozen=True)
class PartInfo:
    """One linear predictor. `offsets` holds what is inside each `offset()`."""

    intercept: bool
    terms: list[TermInfo]
    offsets: list[str]
    smooths: list[SmoothInfo]
    random: list[RandomInfo]
    function: FunctionInfo | None  # of a nonlinear mean, whose `terms` are then its inputs
    correlation: StructureInfo | None  # of the residuals about it

    @classmethod
    def from_json(cls, own: dict[str, Any]) -> Self:
        return cls(
            intercept=own["intercept"],
            terms=[TermInfo(**term) for term in own["terms"]],
            offsets=own["offsets"],
            smooths=[SmoothInfo(**smooth) for smooth in own["smooths"]],
            random=[RandomInfo.from_json(effect) for effect in own["random"]],
            function=FunctionInfo.from_json(own["function"]) if own.get("function") else None,
            correlation=StructureInfo(**own["correlation"]) if own.get("correlation") else None,
        )


@dataclass(frozen=True)
class PartFormula:
    """A formula beside the mean's, as written under `key` in the spec. `part` names its coefficients."""

    key: str
    part: str
    formula: str


@dataclass(frozen=True)
class ModelInfo(Record, frame="models"):
    model: str
    set: int
    named: bool  # or else found by a dredge
    detail: bool
    formula: str
    left: str
    weights: str | None
    success: str | None  # the level whose probability is modelled
    mean_trials: float  # the trials for which a proportion is given, or 0 if it holds for any
    family: str
    link: str
    method: str
    reml: bool
    ranked_by_reml: bool
    zero_link: str | None
    zero_inflation: str | None
    hurdle: str | None
    dispersion: str | None
    structure: str  # `parts`, as JSON
    censoring: Literal["left", "right"] | None = None
    strata: str | None = None  # their variables

    @cached_property
    def parts(self) -> dict[str, PartInfo]:
        """The mean, a nonlinear one's parameters, then "zero" and "dispersion" if they have formulas."""
        return {name: PartInfo.from_json(own) for name, own in json.loads(self.structure).items()}

    @property
    def mean(self) -> PartInfo:
        return self.parts["mean"]

    @property
    def correlation(self) -> StructureInfo | None:
        return self.mean.correlation

    @property
    def structures(self) -> list[StructureInfo]:
        """Those of the formula, and then that of the residuals."""
        return list(filter(None, (*(effect.structure for effect in self.mean.random), self.correlation)))

    @property
    def parameters(self) -> dict[str, str]:
        """The formula of each parameter of its curve. A linear mean has none."""
        return self.mean.function.parameters if self.mean.function else {}

    @property
    def curve(self) -> FunctionNode | None:
        return self.mean.function.tree if self.mean.function else None

    @property
    def inputs(self) -> list[str]:
        """The variables that act on the mean through its curve, and have no coefficients."""
        return [term.label for term in self.mean.terms if self.mean.function]

    @property
    def mean_parts(self) -> list[str]:
        """The `parts` that hold the mean's coefficients and random effects."""
        return list(self.parameters) or ["mean"]

    @property
    def has_link(self) -> bool:
        """A curve gives the mean itself, and a model of hazards has no mean."""
        return self.distribution.has_row_distribution and not self.mean.function

    @property
    def scatter_is_sigma(self) -> bool:
        """Whether rows are normal about their group's mean, so that `sigma` is a residual SD."""
        return self.is_normal_linear or bool(self.mean.function and self.distribution.has_normal_errors)

    @property
    def other_formulas(self) -> list[PartFormula]:
        written = [
            *((name, name, text) for name, text in self.parameters.items() if text.replace(" ", "") != "~1"),
            ("zero_inflation", "zero", self.zero_inflation),
            ("hurdle", "zero", self.hurdle),
            ("dispersion", "dispersion", self.dispersion),
            ("correlation", "correlation", self.correlation and self.correlation.label),
        ]
        return [PartFormula(key, part, formula) for key, part, formula in written if formula]

    @property
    def distribution(self) -> type[Family]:
        """The family, for its words and symbols and what it can do."""
        return FAMILIES[self.family]

    @property
    def zero_words(self) -> ZeroWords | None:
        """What to call the part that models its zeros, if one does."""
        keys = (other.key for other in self.other_formulas if other.key in ZERO_PARTS)
        return next((ZERO_PARTS[key].zero_words for key in keys), None)

    @property
    def scale(self) -> str:
        """The link on whose scale the mean's coefficients lie."""
        return "log" if self.distribution.models_logarithm else self.link

    @property
    def comparison_scale(self) -> str:
        """On which its means are compared. A nonlinear mean has no link, so it is the family's own."""
        return self.distribution.scale if self.mean.function and self.scale == "identity" else self.scale

    @property
    def is_normal_linear(self) -> bool:
        """Whether all its rows are normal about a linear mean, so that its likelihood needs no integral."""
        is_linear = self.link == "identity" and self.mean.function is None
        return self.distribution.has_normal_errors and is_linear and self._is_unwrapped

    @property
    def _is_unwrapped(self) -> bool:
        return self.zero_words is None and self.censoring is None

    @property
    def has_plain_groups(self) -> bool:
        """Whether a random effect has independent levels, unlike times, places or species."""
        return any(not effect.structure for effect in self.mean.random)

    @property
    def has_known_variances(self) -> bool:
        """Whether `dispersion` is an offset alone, as in a meta-analysis."""
        dispersion = self.parts.get("dispersion")
        return dispersion is not None and not (dispersion.intercept or dispersion.terms)

    def small_sample_method(
        self, inference: str
    ) -> Literal["satterthwaite", "working_model", "residual_df"] | None:
        """How its errors and df allow for an estimated variance, other than as `lm` and `glm` do."""
        family, random = self.distribution, bool(self.mean.random)
        if self.correlation:
            return "satterthwaite" if inference == "small_sample" else None
        is_known = self.has_known_variances
        if not self.estimator.maximises_likelihood or ((self.mean.smooths or is_known) and not random):
            return None
        if inference != "small_sample":
            return (
                "satterthwaite"
                if self.is_normal_linear and random and "dispersion" not in self.parts
                else None
            )
        if self.is_normal_linear and (random or self.reml):
            return "satterthwaite"
        if random or (family.parameters and "dispersion" in self.parts):
            return "working_model"
        is_glm = family.estimates_dispersion and self._is_unwrapped
        return "residual_df" if family.parameters and not is_glm else None

    @property
    def likelihood_maximised(self) -> Literal["quasi", "partial", "penalised", "restricted"] | None:
        """What is maximised in place of the plain likelihood, where the model and not its method decides."""
        if not self.estimator.maximises_likelihood:
            return None
        if not self.distribution.has_likelihood:
            return "quasi"
        if not self.distribution.has_row_distribution:
            return "partial"
        if self.mean.smooths:
            return "penalised"
        return "restricted" if self.reml else None

    @property
    def equation_form(self) -> str:
        """The name of the template in `equations/` that writes it out."""
        if own := self.distribution.words.equation:
            return own
        if self.estimator.resists_outliers:
            return "additive_error"
        return "zero_part" if self.zero_words else "distribution"

    @property
    def estimator(self) -> Estimator:
        return estimator_named(self.method)
