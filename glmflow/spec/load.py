"""From a YAML file or a dict to a checked `Spec`, reporting all of its faults at once."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from glmflow.errors import Fault, Faults, GlmflowError, located, refusal
from glmflow.language.parser import parse_expression, parse_formula
from glmflow.spec.document import Document, Keys, document_from_file, document_from_mapping
from glmflow.spec.extension import extended
from glmflow.spec.grids import all_models, is_none
from glmflow.spec.messages import named_keys, plain_faults, suggestion
from glmflow.spec.schema import Spec

OWNERS = ("models.*", "dredge")
FORMULAS = ("models.*", "dredge", *(f"{owner}.formula" for owner in OWNERS))
PARTS = tuple(
    f"{owner}.{part}"
    for owner in OWNERS
    for part in ("zero_inflation", "hurdle", "dispersion", "parameters.*")
)
WEIGHTS = ("weights", *(f"{owner}.weights" for owner in OWNERS))
# `response` is parsed once the columns are known, since it may name an awkward one without backticks.
EXPRESSIONS = ("data.derive.*", "data.filter", "dredge.fixed", "dredge.rule", "dredge.never_together.*")


def load_spec(source: str | Path | Mapping[Any, Any]) -> Spec:
    faults = Faults()
    document = extended(_read(source, faults), faults)
    spec = None
    with faults.gathering():
        try:
            spec = Spec.from_document(document)
        except ValidationError as error:
            raise GlmflowError(*plain_faults(error, document)) from None
        raise GlmflowError(*_reference_faults(spec))
    _check_syntax(document, faults)
    if faults.found or spec is None:
        raise GlmflowError(*sorted(faults.found, key=lambda fault: (fault.place and fault.place.line) or 0))
    return spec


def _read(source: object, faults: Faults) -> Document:
    if isinstance(source, Mapping):
        return document_from_mapping(source, faults)
    if not isinstance(source, str | Path) or "\n" in str(source) or "\0" in str(source):
        raise refusal("a spec is the path of a YAML file, or a dict.", "Give one of these.")
    document = document_from_file(source, faults)
    if not isinstance(document.tree, dict):
        cause = "the spec is empty." if document.tree is None else "this is not a spec: it has no keys."
        raise refusal(cause, "A spec is a YAML file with `data:` and `models:`.", document.place())
    return document


def _texts(document: Document, patterns: tuple[str, ...]) -> Iterator[tuple[Keys, str]]:
    """The text at these paths, whether alone or in a list."""
    for pattern in patterns:
        for keys, value in document.find(pattern):
            items = (
                [((*keys, i), v) for i, v in enumerate(value)] if isinstance(value, list) else [(keys, value)]
            )
            yield from ((at, item) for at, item in items if isinstance(item, str) and item.strip())


def _subject(keys: Keys) -> str:
    if keys[0] != "models":
        return named_keys(keys)
    part = f"`{keys[2]}` of " if len(keys) > 2 and keys[2] != "formula" else ""
    return f"{part}model `{keys[1]}`"


def _check_syntax(document: Document, faults: Faults) -> None:
    has_response = any(document.find("response"))
    for keys, text in _texts(document, FORMULAS):
        with faults.gathering(), located(document.place(*keys), _subject(keys)):
            if parse_formula(text).left is None and not has_response:
                raise refusal(
                    "the formula has no left side, and the spec no `response`.",
                    "Name the response before the `~`, or add `response:` at the top of the spec.",
                )
    for keys, text in _texts(document, PARTS):
        with faults.gathering(), located(document.place(*keys), _subject(keys)):
            if not is_none(text) and parse_formula(text).left is not None:
                raise refusal("the formula cannot have a left side.", "Start it with `~`.")
    for keys, text in _texts(document, WEIGHTS + EXPRESSIONS):
        with faults.gathering(), located(document.place(*keys), _subject(keys)):
            parse_expression(text)


def _reference_faults(spec: Spec) -> Iterator[Fault]:
    """Faults in how the keys of a well-formed spec refer to one another."""
    if not spec.models and not spec.dredge:
        mend = "Add `models:`, with a line such as `full: y ~ x` indented under it."
        yield Fault("the spec names no candidates.", mend, spec.place("models"))
        return
    models = all_models(spec)
    for model in models:
        if model.zero_inflation and model.hurdle:
            cause = f"{model.subject} has both `zero_inflation` and `hurdle`."
            yield Fault(cause, "Give each a model of its own.", model.place)
    if spec.dredge:
        if spec.dredge.search == "stepwise" and "average" in spec.model_fields_set:
            cause = "a stepwise path is no fair sample of the subsets, so it is not averaged."
            yield Fault(cause, "Remove `average`, or use `search: best`.", spec.place("average"))
        return  # its candidates are named only once the data are read
    names = [model.name for model in models]
    for keys, name in _mentioned_models(spec):
        if name not in names:
            cause = f"{_subject(keys)} names `{name}`, but no model has that name."
            yield Fault(cause, suggestion(name, names, "models"), spec.place(*keys))


def _mentioned_models(spec: Spec) -> Iterator[tuple[Keys, str]]:
    yield from ((("tests", i), name) for i, pair in enumerate(spec.tests) for name in pair)
    if spec.report.detail != ("all",):
        yield from ((("report", "detail", i), name) for i, name in enumerate(spec.report.detail))
    plots = spec.report.plots.items()
    yield from ((("report", "plots", name, "model"), plot.model) for name, plot in plots if plot.model)
    if spec.validation and spec.validation.power and spec.validation.power.model:
        yield ("validate", "power", "model"), spec.validation.power.model
