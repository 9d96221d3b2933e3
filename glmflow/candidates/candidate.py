"""A model of the spec, with its formulas parsed and its names checked, before any row is looked at."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache

from glmflow.candidates.blame import blamed
from glmflow.candidates.compatibility import check_part, check_terms, order_is_given
from glmflow.candidates.likelihoods import likelihood_of
from glmflow.candidates.survival import check_survival
from glmflow.data.dataset import Dataset
from glmflow.errors import Faults, located, refusal
from glmflow.estimators.registry import estimator_named
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.language.deparse import deparse
from glmflow.language.dots import with_dot_as
from glmflow.language.evaluator import check_functions
from glmflow.language.named_curves import named_curves_in
from glmflow.language.parser import parse_expression, parse_formula
from glmflow.language.structures import FOR_R_CORRELATIONS, StructureCall, read_structure
from glmflow.language.syntax import Call, Expression, Name, names_in
from glmflow.language.terms import RandomTerm, Term, Terms, expand
from glmflow.spec.grids import ModelSpec
from glmflow.spec.schema import Spec
from glmflow.terms.covariance.registry import checked_structure, structure_named
from glmflow.terms.smooths.variables import inputs_of

PART_KEYS = {"zero_inflation": "zero", "hurdle": "zero", "dispersion": "dispersion"}
_parsed = lru_cache(maxsize=256)(parse_formula)  # every group and response has the same formulas


@dataclass(frozen=True, eq=False)
class Candidate:
    """Each smooth stands among `terms.terms` too. `parts` holds the formulas of "zero" and "dispersion"."""

    spec: ModelSpec
    left: Expression
    right: Expression
    terms: Terms
    parts: Mapping[str, Terms]
    likelihood: Likelihood
    weights: Expression | None
    order_is_given: bool  # for the classes of an ordinal response
    correlation: StructureCall | None = None  # of the residuals

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def formula(self) -> str:
        return f"{deparse(self.left)} ~ {deparse(self.right)}"

    @property
    def formulas(self) -> dict[str, Terms]:
        """The terms of each part that has a formula, by its name: "mean", "zero" or "dispersion"."""
        return {"mean": self.terms, **self.parts}

    @property
    def mean_parts(self) -> tuple[str, ...]:
        """The `formulas` that hold the mean's coefficients: its own, or a nonlinear mean's parameters'."""
        return ("mean",)

    def has_coefficients(self, part: str) -> bool:
        """Whether the terms of one of its `formulas` have. Those of a curve are only its inputs."""
        return part in self.mean_parts or part in self.parts

    @property
    def mean_form(self) -> str | None:
        """What tells a nonlinear mean's function from others. None for a linear mean."""
        return None

    @property
    def parameter_formulas(self) -> dict[str, str]:
        """Those of a nonlinear mean's parameters, as written."""
        return {}

    def effect_terms(self, part: str) -> tuple[Term, ...]:
        """Sets of variables that act on a part together, so that the effect of one depends on the rest."""
        return self.formulas[part].terms

    @property
    def rows_are_independent(self) -> bool:
        """Whether the coefficients alone give each row's distribution, whatever the other rows hold."""
        return not self.terms.random and self.correlation is None

    @property
    def is_normal_linear(self) -> bool:
        """Whether all its rows, or their logarithms, are normal about a linear mean."""
        is_linear = self.likelihood.link.name == "identity" and "zero" not in self.parts
        return self.family.has_normal_errors and is_linear

    @property
    def has_known_variances(self) -> bool:
        """Whether `dispersion` is an offset alone, as in a meta-analysis."""
        dispersion = self.parts.get("dispersion")
        return dispersion is not None and not (dispersion.intercept or dispersion.terms)

    @property
    def tells_rows_from_effects(self) -> bool:
        """Whether an effect for each row differs from its residual. Pagel's lambda holds one already."""
        return self.has_known_variances or (self.correlation is not None and self.correlation.kind != "pagel")

    @property
    def reml(self) -> bool:
        """Whether estimates come from REML. The key is for normal linear models with several variances."""
        estimates_spread = "dispersion" in self.parts and not self.has_known_variances
        applies = self.is_normal_linear and (estimates_spread or not self.rows_are_independent)
        return self.spec.reml and applies and estimator_named(self.spec.method).maximises_likelihood

    @property
    def coefficient_meaning(self) -> tuple[object, ...]:
        """What truncation and its other parts make its coefficients mean. Averages keep to one value."""
        rescales = "dispersion" in self.family.effect_parts and "dispersion" in self.parts
        zero = self.parts.get("zero")
        zeros = zero and (
            self.family.zero_words,
            self.spec.zero_link,
            zero.intercept,
            frozenset(zero.offsets),
        )
        return zeros, self.family.truncates, self.parts["dispersion"].key if rescales else None

    @property
    def variables(self) -> list[Expression]:
        """What its right sides evaluate, but for the factors that group random effects."""
        return list(
            dict.fromkeys(v for terms in (self.terms, *self.parts.values()) for v in _variables(terms))
        )

    @property
    def groups(self) -> list[Expression]:
        groups = [own for effect in self.terms.random if not effect.structure for own in effect.group]
        groups += self.terms.strata
        placing = (variable for call in self.structures for variable in call.variables)
        return groups + [variable for variable in placing if variable not in self.positions]

    @property
    def structures(self) -> list[StructureCall]:
        """Those of the formula, and then that of the residuals."""
        calls = (*(effect.structure for effect in self.terms.random), self.correlation)
        return [call for call in calls if call]

    @property
    def positions(self) -> list[Expression]:
        """The times and coordinates that place its rows. A species is among the `groups`."""
        numeric = (call for call in self.structures if not structure_named(call.name).positions_are_labels)
        return [position for call in numeric for position in call.positions]

    @property
    def positive(self) -> dict[Expression, str]:
        """What must be above zero for a row to count, with the reason to give when it is not."""
        positive: dict[Expression, str] = {}
        if isinstance(self.left, Call) and self.left.function == "cbind":
            positive[self.left] = "no trials"
        if self.weights is not None:
            are_trials = self.family.weights_are == "trials" and not positive
            positive[self.weights] = "no trials" if are_trials else "no weight"
        return positive

    @property
    def setting(self) -> tuple[object, ...]:
        """Candidates with one setting differ only in the columns of their means."""
        return *self.kind, self.terms.random, tuple(self.parts.items())

    @property
    def kind(self) -> tuple[object, ...]:
        """The setting but for its random effects, in whatever order its formulas are written."""
        zeros = self.family.zero_words
        return (
            (self.left, self.weights, self.family.name, self.likelihood.link.name),
            (frozenset(self.terms.offsets), frozenset(self.terms.strata), self.reml, self.correlation),
            tuple((name, own.key) for name, own in self.parts.items()),
            zeros and (zeros.key, self.spec.zero_link),
            (self.spec.method, estimator_named(self.spec.method).settings(self.spec)),
        )

    def part_formula(self, key: str) -> str | None:
        """The formula under a key such as `hurdle`, as written but with its dot spelt out."""
        text: str | None = getattr(self.spec, key)
        if text is None or Name(".") not in names_in(right := _parsed(text).right):
            return text
        return f"~ {deparse(with_dot_as(self.terms, right))}"

    def blamed(self, key: str = "formula") -> AbstractContextManager[None]:
        return blamed(self.spec, key)


def _variables(terms: Terms) -> Iterator[Expression]:
    for variable in terms.variables:
        yield from inputs_of(variable)
    for effect in terms.random:
        yield from effect.effects.variables


def parse_candidate(model: ModelSpec, spec: Spec, dataset: Dataset, response: str | None) -> Candidate:
    faults = Faults()
    with faults.gathering(), blamed(model, "weights"):
        weights = None if model.weights is None else _checked(parse_expression(model.weights), dataset)
    with blamed(model, "formula"):
        formula = _parsed(model.formula)
    left: Expression = Name("")
    with faults.gathering():
        if formula.left is None:
            with located(spec.place("response"), "`response`"):
                left = checked_response(response or "", dataset)
        else:
            with blamed(model, "formula"):
                left = _checked(formula.left, dataset)
    with faults.gathering():
        likelihood = likelihood_of(model, spec, None if left == Name("") else left)
    terms = Terms(True, ())
    is_nonlinear = _is_nonlinear(model, formula.right)
    with faults.gathering(), blamed(model, "formula"):
        terms = terms if is_nonlinear else expanded(formula.right, left, spec, dataset)
    parts: dict[str, Terms] = {}
    for key, part in PART_KEYS.items():
        if text := getattr(model, key):
            with faults.gathering(), blamed(model, key):
                parts[part] = expanded(with_dot_as(terms, parse_formula(text).right), left, spec, dataset)
                check_part(key, parts[part])
    if parts.get("dispersion") == Terms(True, ()):
        del parts["dispersion"]
    correlation = None
    if model.correlation:
        with faults.gathering(), blamed(model, "correlation"):
            correlation = _correlation(model.correlation, dataset)
    faults.raise_any()
    check_survival(model, left, terms, parts, likelihood.family)
    check_terms(model, likelihood, terms, parts.get("dispersion"))
    candidate = Candidate(
        spec=model,
        left=left,
        right=formula.right,
        terms=terms,
        parts=parts,
        likelihood=likelihood,
        weights=weights,
        order_is_given=not likelihood.family.support.is_numeric and order_is_given(left, spec),
        correlation=correlation,
    )
    if not is_nonlinear:
        return candidate
    from glmflow.candidates.nonlinear import nonlinear_candidate

    return nonlinear_candidate(candidate, spec, dataset)


def _correlation(text: str, dataset: Dataset) -> StructureCall:
    for name, instead in FOR_R_CORRELATIONS.items():
        if f"{name}(" in text:
            raise refusal(f"`{name}` is R's name for this correlation.", f"Write it as in `{instead}`.")
    call = checked_structure(read_structure(parse_expression(text)), residual=True)
    for variable in call.variables:
        _checked(variable, dataset)
    return call


def _is_nonlinear(model: ModelSpec, right: Expression) -> bool:
    """In a grid of formulas, `parameters` are for those that have one of them."""
    has_parameter = any(name.name in model.parameters for name in names_in(right))
    is_claimed = bool(model.parameters or model.start) and not model.other_formulas
    return has_parameter or is_claimed or any(named_curves_in(right))


def checked_response(text: str, dataset: Dataset) -> Expression:
    """`response` may name an awkward column without backticks."""
    return Name(text) if text in dataset.names else _checked(parse_expression(text), dataset)


def _checked(expression: Expression, dataset: Dataset) -> Expression:
    check_functions(expression)
    dataset.require(names_in(expression))
    return expression


def expanded(right: Expression, left: Expression, spec: Spec, dataset: Dataset) -> Terms:
    """The terms of a right side, with its names and functions checked."""
    used = names_in(right)
    dataset.require(name for name in used if name.name != ".")
    terms = expand(right, _other_columns(spec, dataset, left) if Name(".") in used else ())
    terms = replace(terms, terms=terms.terms + tuple(Term((smooth,)) for smooth in terms.smooths))
    terms = replace(terms, random=tuple(dict.fromkeys(map(_with_checked_structure, terms.random))))
    for variable in (
        *_variables(terms),
        *terms.strata,
        *(part for effect in terms.random for part in effect.group),
    ):
        check_functions(variable)
        if variable == left:
            cause = f"`{deparse(left)}` is the response, so it cannot also be a predictor."
            raise refusal(cause, "Remove it from the right side.", excerpt=variable.excerpt)
    return terms


def _with_checked_structure(term: RandomTerm) -> RandomTerm:
    return (
        replace(term, structure=checked_structure(term.structure, residual=False)) if term.structure else term
    )


def _other_columns(spec: Spec, dataset: Dataset, left: Expression) -> list[str]:
    """What `.` stands for. Columns that label or split the rows, and other responses, predict nothing."""
    taken = {name.name for name in names_in(left)} | {spec.data.id, spec.by, *spec.responses}
    return [name for name in dataset.names if name not in taken]
