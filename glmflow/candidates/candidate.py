"""A model of the spec, with its formulas parsed and its names checked, before any row is looked at."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from glmflow.data.dataset import Dataset
from glmflow.errors import Faults, located, nearest, refusal
from glmflow.families import FAMILIES
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import check_functions
from glmflow.language.parser import parse_expression, parse_formula
from glmflow.language.syntax import Call, Expression, names_in
from glmflow.language.terms import Terms, expand
from glmflow.spec.grids import ModelSpec
from glmflow.spec.schema import Spec

R_SPELLINGS = {
    "normal": "gaussian",
    "logistic": "binomial",
    "bernoulli": "binomial",
    "nb": "negbin",
    "negative_binomial": "negbin",
    "negative binomial": "negbin",
    "1/mu^2": "inverse_squared",
}


@dataclass(frozen=True, eq=False)
class Candidate:
    spec: ModelSpec
    left: Expression
    right: Expression
    terms: Terms
    likelihood: Likelihood
    weights: Expression | None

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
    def needed(self) -> list[Expression]:
        """What must have a value in a row for the row to be fitted."""
        return [self.left, *self.terms.variables]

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
        model = self.spec
        offsets = frozenset(self.terms.offsets)
        return self.left, self.family.name, self.likelihood.link.name, self.weights, offsets, model.method

    def blamed(self, key: str = "formula") -> AbstractContextManager[None]:
        return blamed(self.spec, key)


def blamed(model: ModelSpec, key: str) -> AbstractContextManager[None]:
    """Points a fault at the line of one of the model's keys."""
    return located(model.place_of(key), "the dredge" if model.name == "dredge" else f"model `{model.name}`")


def parse_candidate(model: ModelSpec, spec: Spec, dataset: Dataset, response: str | None) -> Candidate:
    faults = Faults()
    with faults.gathering():
        likelihood = _likelihood(model, spec)
    with faults.gathering(), blamed(model, "weights"):
        weights = None if model.weights is None else _checked(parse_expression(model.weights), dataset)
    with blamed(model, "formula"):
        formula = parse_formula(model.formula)
    with faults.gathering():
        if formula.left is None:
            with located(spec.place("response"), "`response`"):
                left = _checked(_response(response or "", dataset), dataset)
        else:
            with blamed(model, "formula"):
                left = _checked(formula.left, dataset)
    with faults.gathering(), blamed(model, "formula"):
        dataset.require(name for name in names_in(formula.right) if name.name != ".")
    faults.raise_any()
    with blamed(model, "formula"):
        terms = expand(formula.right, _other_columns(spec, dataset, left))
        _check_terms(terms, left)
    return Candidate(model, left, formula.right, terms, likelihood, weights)


def _response(text: str, dataset: Dataset) -> Expression:
    """`response` may name an awkward column without backticks."""
    return parse_expression(f"`{text}`" if text in dataset.names and "`" not in text else text)


def _checked(expression: Expression, dataset: Dataset) -> Expression:
    check_functions(expression)
    dataset.require(names_in(expression))
    return expression


def _other_columns(spec: Spec, dataset: Dataset, left: Expression) -> list[str]:
    """What `.` stands for. Columns that label or split the rows, and other responses, predict nothing."""
    taken = {name.name for name in names_in(left)} | {spec.data.id, spec.by}
    return [name for name in dataset.names if name not in taken and name not in spec.responses]


def _check_terms(terms: Terms, left: Expression) -> None:
    if terms.random or terms.smooths:
        kind = "random effects" if terms.random else "smooths"
        raise refusal(f"{kind} are not supported by this version of glmflow.", "Remove them.")
    for variable in terms.variables:
        check_functions(variable)
        if variable == left:
            cause = f"`{deparse(left)}` is the response, so it cannot also be a predictor."
            raise refusal(cause, "Remove it from the right side.", excerpt=variable.excerpt)


def _likelihood(model: ModelSpec, spec: Spec) -> Likelihood:
    with blamed(model, "family"):
        family = FAMILIES[_known(model.family, FAMILIES, "glmflow has no family")]()
    with blamed(model, "link"):
        link = _known(model.link or family.links[0], family.links, f"the {family.name} family has no link")
    if spec.rank.c_hat is not None:
        family = family.with_known_dispersion()
    return Likelihood(family, LINKS[link])


def _known(word: str, known: Iterable[str], complaint: str) -> str:
    names = list(known)
    spelt = word.lower().replace(".", "_")  # R writes Gamma and inverse.gaussian
    if spelt in names:
        return spelt
    close = R_SPELLINGS.get(spelt) if R_SPELLINGS.get(spelt) in names else nearest(word, names)
    choice = f"Write `{close}`, or another of" if close else "Write one of"
    raise refusal(f"{complaint} `{word}`.", f"{choice}: {', '.join(names)}.")
