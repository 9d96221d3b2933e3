"""A commented spec for a user's own data file, which runs as it stands."""

import json
import re
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from glmflow.data.reading import read_table
from glmflow.data.table import Table
from glmflow.errors import Place, nearest, refusal
from glmflow.language.deparse import quote_name
from glmflow.language.factors import to_factor, without_unused
from glmflow.language.values import Column, Factor, is_missing
from glmflow.scaffold.families import BINARY, Guess, guess_family
from glmflow.scaffold.predictors import Predictors, choose_predictors, distinct
from glmflow.spec.schema import Data

PLAIN_SCALAR = re.compile(r"[\w~][\w~+./ -]*(?<! )")


def draft_spec(data: Path, link: Path, response: str) -> str:
    """`link` is the path by which the spec will reach `data`."""
    table = read_table(data, Data(), str(data))
    y = _response(table, response, Place(str(data)))
    predictors = choose_predictors(table, response)
    guess = _guess(y)
    needs_levels = guess is BINARY and (isinstance(y, Factor) or set(y) != {0, 1})
    outcomes = {response: without_unused(to_factor(y)).levels} if needs_levels else {}
    return (
        _templates()
        .get_template("draft.yaml.j2")
        .render(
            title=f"Candidate models of {response}",
            path=link.as_posix(),
            response=quote_name(response),
            factors=outcomes | predictors.levels,
            guess=guess,
            models=_models(predictors),
            aliased=[name for name in predictors.chosen if name not in predictors.together],
            left_out=predictors.left_out,
        )
    )


def _response(table: Table, name: str, place: Place) -> Column:
    """The values of the response that are not missing."""
    if name not in table.names:
        close = nearest(name, table.names)
        mend = f"Write `{close}`." if close else f"Its columns are {', '.join(table.names)}."
        raise refusal(f"there is no column `{name}`.", mend, place)
    column = table.column(name)
    y = column[~is_missing(column)]
    mend = "Choose a column of numbers, or one with two levels."
    if distinct(y) < 2:
        raise refusal(f"`{name}` does not vary, so there is nothing to explain.", mend, place)
    if isinstance(y, Factor) and distinct(y) > 2:
        raise refusal(f"`{name}` is text with {distinct(y):,} levels.", mend, place)
    if not isinstance(y, Factor) and not np.isfinite(y).all():
        raise refusal(f"`{name}` has infinite values.", "Empty those cells.", place)
    return y


def _guess(y: Column) -> Guess:
    return BINARY if isinstance(y, Factor) or distinct(y) == 2 else guess_family(y)


def _models(predictors: Predictors) -> dict[str, str]:
    models = {"null": "~ 1"}
    chosen = predictors.chosen
    if len(chosen) > 1:
        models |= {f"{name} alone": f"~ {quote_name(name)}" for name in chosen}
    if len(chosen) == 1 or len(predictors.together) > 1:
        models["full"] = "~ " + " + ".join(map(quote_name, predictors.together))
    return models


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(scalar=_scalar, comment=_comment)
    return templates


def _scalar(text: str) -> str:
    """Text as YAML, in which JSON's quoting is valid."""
    return text if PLAIN_SCALAR.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
