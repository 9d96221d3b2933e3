"""The names by which a spec asks for its files' columns, found before any file is read."""

import re
from collections.abc import Iterator

from glmflow.spec.grids import all_models
from glmflow.spec.schema import Spec

# Text in quotes, a name in backticks, or a word that is neither a function's name nor an argument's.
TOKEN = re.compile(
    r"""["“][^"”]*["”]|['‘][^'’]*['’]|`([^`]+)`|((?![0-9])[\w.]++)(?!\s*(?:\(|=[^=]))|[\w.]+"""
)
NOT_COLUMNS = {".", "T", "F", "pi", "TRUE", "FALSE", "NA", "Inf"}


def file_columns(spec: Spec) -> list[str]:
    """As the files should spell them: with the old names under `rename`, and without derived columns."""
    data = spec.data
    made = set(data.rename)
    found = list(data.rename.values())
    for name, text in data.derive.items():
        found += [used for used in _names_in(text) if used not in made]
        made.add(name)
    in_expressions = (name for text in dict.fromkeys(_expressions(spec)) if text for name in _names_in(text))
    found += [name for name in (*in_expressions, *_plain_names(spec)) if name and name not in made]
    return list(dict.fromkeys(found))


def _names_in(text: str) -> list[str]:
    names = (quoted or plain for quoted, plain in TOKEN.findall(text))
    return [name for name in names if name and name not in NOT_COLUMNS]


def _expressions(spec: Spec) -> Iterator[str | None]:
    yield from (spec.data.filter, *spec.responses)
    for model in all_models(spec):
        yield from model.parameters.values()
        yield from (model.formula, model.weights, model.zero_inflation, model.hurdle, model.dispersion)


def _plain_names(spec: Spec) -> Iterator[str | None]:
    data = spec.data
    yield from (
        *spec.responses,
        spec.by,
        spec.frequencies,
        data.id,
        data.time,
        *data.coordinates,
        *data.factors,
    )
    yield None if spec.sample_size == "rows" else spec.sample_size
    if spec.validation and spec.validation.cross_validation:
        yield spec.validation.cross_validation.group
