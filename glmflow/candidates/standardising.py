"""Under `standardise`, the formulas that centring would turn into another model."""

from collections.abc import Iterable

from glmflow.candidates.candidate import Candidate
from glmflow.errors import refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Expression
from glmflow.language.terms import Terms
from glmflow.language.values import Factor
from glmflow.terms.smooths.smooth import is_smooth


def refuse_moved_origins(candidate: Candidate, evaluator: Evaluator) -> None:
    """Centring x in a term adds a multiple of the rest of that term, which the formula must already hold."""
    for terms in (candidate.formulas if candidate.mean_form is None else candidate.parts).values():
        for term in terms.terms:
            for variable in term.variables:
                if is_smooth(variable) or (scaling := evaluator.scaling(variable)) is None:
                    continue
                rest = [other for other in term.variables if other != variable]
                if abs(scaling.centre) > 1e-9 * scaling.unit and not _holds(terms, rest, evaluator):
                    lacking = f"the term `{':'.join(map(deparse, rest))}`" if rest else "an intercept"
                    with candidate.blamed():
                        raise refusal(
                            f"`standardise` centres `{deparse(variable)}`, which changes the model where "
                            f"`{term.label}` comes without {lacking}.",
                            f"Add {lacking}, or remove `standardise` and write `scale()` where you want it.",
                        )


def _holds(terms: Terms, variables: Iterable[Expression], evaluator: Evaluator) -> bool:
    """Whether the term of these `variables` is there, alone or split by further factors."""
    wanted = frozenset(variables)

    def is_factor(variable: Expression) -> bool:
        return not is_smooth(variable) and isinstance(evaluator.value(variable), Factor)

    if not wanted and terms.intercept:
        return True
    return any(wanted <= term.key and all(map(is_factor, term.key - wanted)) for term in terms.terms)
