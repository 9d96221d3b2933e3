"""A candidate whose formula gives the mean itself, as a function of parameters that have formulas too."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from glmflow.candidates.blame import blamed
from glmflow.candidates.candidate import Candidate, expanded
from glmflow.data.dataset import Dataset
from glmflow.errors import Faults, nearest, refusal, some_names
from glmflow.estimators.base import Complaint
from glmflow.estimators.registry import estimator_named
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.language.deparse import deparse, quote_name
from glmflow.language.evaluator import check_functions
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.mean_formula import mean_function
from glmflow.language.mean_function import MeanFunction
from glmflow.language.named_curves import arguments_of, named_curves_in, parameters_named, written_out
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Call, Expression, Name, names_in, parts_of
from glmflow.language.terms import Term, Terms
from glmflow.spec.grids import ModelSpec
from glmflow.spec.schema import Spec

MOST_PARAMETERS = 12
MOST_RANDOM = 4  # the nodes of their quadrature multiply
PART_NAMES = ("mean", "zero", "dispersion")
CONSTANT = "~ 1"


@dataclass(frozen=True, eq=False)
class NonlinearCandidate(Candidate):
    """`terms` holds the function's inputs, and all the random effects. `parts` begins with its parameters.

    Its `likelihood` has the identity link, which is what the formula means and what the tables say.
    """

    function: MeanFunction = field(kw_only=True)

    @property
    def is_normal_linear(self) -> bool:
        return False

    @property
    def mean_parts(self) -> tuple[str, ...]:
        return self.function.parameters

    @property
    def mean_form(self) -> str:
        return self.function.key

    @property
    def coefficient_meaning(self) -> tuple[object, ...]:
        """Where parameters could trade places, each fit may give them their names in another order."""
        formulas = [self.parts[name] for name in self.mean_parts]
        meanings = [terms.key if self.function.has_like_parts else _coding(terms) for terms in formulas]
        return (
            *super().coefficient_meaning,
            self.mean_form,
            frozenset(zip(self.mean_parts, meanings, strict=True)),
        )

    @property
    def kind(self) -> tuple[object, ...]:
        return *super().kind, self.mean_form, tuple(self.spec.start.items())

    def effect_terms(self, part: str) -> tuple[Term, ...]:
        """Whatever moves a parameter changes what every input does."""
        if part != "mean":
            return super().effect_terms(part)
        moving = (term for name in self.mean_parts for term in self.parts[name].terms)
        return tuple(Term((*self.function.inputs, *term.variables)) for term in (Term(()), *moving))

    @property
    def parameter_formulas(self) -> dict[str, str]:
        return {name: self.spec.parameters.get(name, CONSTANT) for name in self.mean_parts}


def _coding(terms: Terms) -> object:
    """The same for formulas that code their shared terms alike, as those with all their margins do."""
    keys = {term.key for term in terms.terms}
    margins = (frozenset(some) for key in keys if len(key) > 1 for some in combinations(key, len(key) - 1))
    return None if terms.intercept and keys.issuperset(margins) else terms.key


def nonlinear_candidate(plain: Candidate, spec: Spec, dataset: Dataset) -> NonlinearCandidate:
    """From the candidate with everything but its mean."""
    model = plain.spec
    for key, cause, mend in _complaints(model, plain.likelihood, spec):
        with blamed(model, key):
            raise refusal(cause, mend)
    with blamed(model, "formula"):
        positive = parameters_named(plain.right)
    names = _parameters(plain, list(positive))
    with blamed(model, "formula"):
        _refuse_strangers(plain, names, dataset)
        is_positive = [name for name in positive if positive[name]]
        function = mean_function(
            written_out(plain.right), names, is_positive, set(dataset.names) - set(names)
        )
        _check_inputs(function, plain.left)
    formulas = _formulas(plain, names, spec, dataset)
    random = tuple(effect for terms in formulas.values() for effect in terms.random)
    with blamed(model, "parameters"):
        _check_random(plain, Terms(False, (), random=random))
    cautions = (
        *_cautions(plain.right, names, dataset),
        *(c for own in formulas.values() for c in own.cautions),
    )
    inputs = tuple(Term((one,)) for one in function.inputs)
    own: dict[str, Any] = {
        "terms": Terms(False, inputs, random=random, cautions=cautions),
        "parts": {**formulas, **plain.parts},
        "likelihood": replace(plain.likelihood, link=LINKS["identity"]),
    }
    return NonlinearCandidate(**(vars(plain) | own), function=function)


def _complaints(model: ModelSpec, likelihood: Likelihood, spec: Spec) -> Iterator[Complaint]:
    """A `link` at the top of the spec is for the other candidates."""
    family = likelihood.family
    if model.link and model.link.lower() != "identity" and model.link != spec.link:
        cause = "a nonlinear formula gives the mean itself, so it takes no `link`."
        yield "link", cause, "Remove it, and write the link's inverse into the formula, as in `exp(...)`."
    if not family.has_intercept:
        cause = f"the {family.name} family only compares rows, so it has no mean for a formula to give."
        yield "family", cause, "For a curved effect, write `ns(x, 3)` or `poly(x, 2)`."
    if model.correlation:
        cause = "`correlation` is fitted by least squares for a linear mean, so it takes no nonlinear one."
        yield "correlation", cause, "For repeated measures, give the parameters random intercepts."
    yield from estimator_named(model.method).complaints_of_nonlinear_mean()


def _parameters(plain: Candidate, named: list[str]) -> list[str]:
    """Those of its named curves, then the others that `parameters` lists."""
    model = plain.spec
    written = [name.name for name in names_in(plain.right)]
    names = [name for name in dict.fromkeys((*named, *model.parameters)) if name in written]
    elsewhere = {name.name for text in model.other_formulas for name in names_in(parse_formula(text).right)}
    with blamed(model, "parameters"):
        for name in model.parameters:
            if name not in (*written, *elsewhere):
                close = nearest(name, written)
                mend = f"Write `{close}`." if close else "Remove it, or write it into the formula."
                raise refusal(f"`parameters` lists `{name}`, which the formula does not have.", mend)
        if not names:
            raise refusal("the mean has no parameters.", "List them under `parameters`, as in `{a: ~ 1}`.")
        if len(names) > MOST_PARAMETERS:
            cause = f"the mean has {len(names)} parameters, and the limit is {MOST_PARAMETERS}."
            raise refusal(cause, "For a value in each group, give one parameter a formula such as `~ group`.")
        for name in set(names) & {*PART_NAMES, *plain.family.parts}:
            cause = f"`{name}` already names a part of this model, so a parameter cannot be called that."
            raise refusal(cause, f"Rename it, as in `{name}1`.")
    with blamed(model, "start"):
        for name in model.start:
            if name not in names and (name in written or name not in elsewhere):
                raise refusal(
                    f"`start` gives `{name}`, which is no parameter.", f"They are {some_names(names)}."
                )
    return names


def _refuse_strangers(plain: Candidate, parameters: list[str], dataset: Dataset) -> None:
    if bar := next(_bars(plain.right), None):
        mend = f"Give it to a parameter, as in `parameters: {{{parameters[0]}: ~ 1 + ({deparse(bar)})}}`."
        raise refusal(
            "a nonlinear formula is arithmetic, and holds no random effect.", mend, excerpt=bar.excerpt
        )
    known = (*parameters, *dataset.names, *CONSTANTS)
    for name in names_in(plain.right):
        if name.name not in known:
            close = nearest(name.name, known)
            listing = f"To estimate it, add `{quote_name(name.name)}: ~ 1` under `parameters`."
            mend = f"Did you mean `{close}`? {listing}" if close else listing
            raise refusal(f"`{name.name}` is neither a column nor a parameter.", mend, excerpt=name.excerpt)
    for call in named_curves_in(plain.right):
        x, *others = arguments_of(call).values()
        if isinstance(x, Name) and x in others:
            cause = f"`{x.name}` is both the predictor of `{call.function}` and one of its parameters."
            raise refusal(cause, "Give the parameter a name of its own.", excerpt=x.excerpt)


def _bars(node: Expression) -> Iterator[Call]:
    match node:
        case Call("(", (Call("|" | "||", (effects, _)) as bar,)) if not isinstance(effects, Call):
            yield bar
    for part in parts_of(node):
        yield from _bars(part)


def _check_inputs(function: MeanFunction, left: Expression) -> None:
    if not function.inputs:
        raise refusal(
            "a nonlinear formula must use a column of the data.", "For a constant mean, write `~ 1`."
        )
    for one in function.inputs:
        if isinstance(one, Call) and one.function == "offset":
            mend = "Write what it holds into the arithmetic, as in `effort * ...`."
            raise refusal("a nonlinear formula takes no `offset()`.", mend, excerpt=one.excerpt)
        check_functions(one)
        if one == left:
            cause = f"`{deparse(left)}` is the response, so it cannot also be a predictor."
            raise refusal(cause, "Remove it from the right side.", excerpt=one.excerpt)


def _formulas(plain: Candidate, names: list[str], spec: Spec, dataset: Dataset) -> dict[str, Terms]:
    faults = Faults()
    formulas = {}
    for name in names:
        with faults.gathering(), blamed(plain.spec, "parameters"):
            right = parse_formula(plain.spec.parameters.get(name, CONSTANT)).right
            formulas[name] = terms = expanded(right, plain.left, spec, dataset)
            if terms.smooths or terms.offsets:
                cause = f"the formula of `{name}` takes no smooths or offsets."
                raise refusal(
                    cause, "Use `poly(x, 2)` for a curve, and put an offset into the mean's formula."
                )
            if not (terms.intercept or terms.terms):
                raise refusal(
                    f"the formula of `{name}` has nothing to estimate.", "Write `~ 1` for a constant."
                )
            if len(terms.random) > 1 or any(
                effect.label != f"(1 | {effect.group_label})" for effect in terms.random
            ):
                cause = f"`{name}` may have one random intercept, and no other random effect."
                raise refusal(cause, "Write `(1 | individual)`, and make any other grouping a fixed effect.")
    faults.raise_any()
    return formulas


def _check_random(plain: Candidate, terms: Terms) -> None:
    """Each level's effects are integrated out on their own, which needs them all to share one factor."""
    groups = {frozenset(effect.group): effect.group_label for effect in terms.random}
    if len(groups) > 1:
        cause = (
            f"the parameters vary by {some_names(list(groups.values()))}, and may vary by only one factor."
        )
        raise refusal(
            cause, "Keep the one whose rows are repeated measures, and make the other a fixed effect."
        )
    if len(terms.random) > MOST_RANDOM:
        cause = f"{len(terms.random)} parameters have a random intercept, and the limit is {MOST_RANDOM}."
        raise refusal(cause, "Keep it for those that differ most among individuals.")
    if terms.random and not plain.family.has_likelihood:
        cause = f"random effects need a likelihood, and the {plain.family.name} family has none."
        raise refusal(cause, plain.family.for_extra_scatter)


def _cautions(right: Expression, parameters: list[str], dataset: Dataset) -> Iterator[str]:
    """In a linear formula, `+ x` would have brought a coefficient."""
    if isinstance(right, Call) and right.function == "+":
        for part in right.arguments:
            used = {name.name for name in names_in(part)}
            if used.isdisjoint(parameters) and not used.isdisjoint(dataset.names):
                text = deparse(part)
                yield f"`+ {text}` is added to the mean as it is. For a slope, write `+ b * {text}`."
