"""A zero part or a dispersion that depends on the response gives no likelihood, and would win any ranking."""

from collections.abc import Iterator

from glmflow.candidates.candidate import PART_KEYS, Candidate
from glmflow.data.dataset import Dataset
from glmflow.errors import Faults, refusal
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call, Expression, Name, names_in, parts_of
from glmflow.language.transform import unwrapped

OF_OTHER_ROWS = ("lag",)  # an earlier response is a predictor like any other


def refuse_response_in_parts(candidate: Candidate, dataset: Dataset) -> None:
    if not candidate.parts:
        return
    response = _ResponseColumns(candidate.left, dataset)
    faults = Faults()
    for key, part in PART_KEYS.items():
        if part not in candidate.parts or not getattr(candidate.spec, key):
            continue
        if part == "dispersion" and candidate.has_known_variances and _are_measured(candidate, dataset):
            continue
        used: set[str] = set()
        with faults.gathering(), candidate.blamed(key):
            for variable in candidate.parts[part].variables:
                used |= response.columns_behind(variable)
                if any(columns <= used for columns in response.telling):
                    left = deparse(candidate.left)
                    form = "is" if variable == candidate.left else "depends on"
                    raise refusal(
                        f"`{deparse(variable)}` {form} the response, `{left}`, so `{key}` cannot use it: "
                        "a model that is told the response has no likelihood.",
                        "Use the predictors of the mean in its place.",
                        excerpt=variable.excerpt,
                    )
    faults.raise_any()


def _are_measured(candidate: Candidate, dataset: Dataset) -> bool:
    """Whether known variances rest on more than the response's value.

    An effect size and its standard error are worked out from the same counts, and often one from the other.
    """
    response = _ResponseColumns(candidate.left, dataset)
    response.given = set(names_in(candidate.left))
    behind = set().union(*map(response.columns_behind, candidate.parts["dispersion"].variables))
    return any(dataset.definition(name) is None for name in behind)


class _ResponseColumns:
    """Each set of `telling` gives the response away to whatever uses all its columns.

    What is `given` does not, whatever it is worked out from: the trials, or the effort that divides a count.
    """

    def __init__(self, left: Expression, dataset: Dataset) -> None:
        self._dataset = dataset
        self.given: set[Expression] = set()
        self._followed: set[str] = set()
        self.telling = list(self._telling(left))

    def _telling(self, expression: Expression) -> Iterator[set[str]]:
        expression = unwrapped(expression)
        parts = [unwrapped(part) for part in parts_of(expression) if self._columns_in(part)]
        match expression:
            case Name(name) if name in self._dataset.names and name not in self._followed:
                self._followed.add(name)
                yield {name}
                if definition := self._dataset.definition(name):
                    yield from self._telling(definition)
            case Call("cbind" | "Surv", _):
                self.given |= {Call("+", tuple(parts)), Call("+", tuple(reversed(parts)))}
                for part in parts:
                    yield from self._telling(part)
            case Call("/", _) if len(parts) == 2:
                self.given.add(parts[1])
                yield from self._telling(parts[0])
            case Call() if len(parts) == 1:
                yield from self._telling(parts[0])
            case Call() if parts:  # of `after - before`, either alone may be what is held fixed
                yield self._columns_in(expression)

    def _columns_in(self, expression: Expression) -> set[str]:
        if isinstance(expression, Name):
            return {expression.name} & set(self._dataset.names)
        if isinstance(expression, Call) and expression.function in OF_OTHER_ROWS:
            return set()
        return set().union(*map(self._columns_in, parts_of(expression)))

    def columns_behind(self, variable: Expression) -> set[str]:
        """The columns, of the file or derived, that a predictor's value in a row is worked out from."""
        found: set[str] = set()
        pending = [variable]
        while pending:
            match expression := unwrapped(pending.pop()):
                case _ if expression in self.given:
                    pass
                case Name(name) if name not in found:
                    found.add(name)
                    pending += filter(None, [self._dataset.definition(name)])
                case Call(function, _) if function not in OF_OTHER_ROWS:
                    pending += parts_of(expression)
        return found
