"""A commented spec for a user's own data file, which runs as it stands."""

import json
import re
from pathlib import Path

import numpy as np
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from glmflow import stages
from glmflow.data.reading import read_table
from glmflow.data.table import Table
from glmflow.errors import GlmflowError, Place, nearest, refusal
from glmflow.language.deparse import quote_name
from glmflow.language.factors import to_factor, without_unused
from glmflow.language.values import Column, Factor, is_missing
from glmflow.scaffold.families import BINARY, Guess, guess_family
from glmflow.scaffold.predictors import Predictors, choose_predictors, distinct
from glmflow.scaffold.reading_options import (
    Options,
    as_data_keys,
    placeholders_in,
    placeholders_of,
    with_options,
)
from glmflow.spec.load import load_spec

PLAIN_SCALAR = re.compile(r"[\w~][\w~+./ -]*(?<! )")


def draft_spec(data: Path, link: Path, response: str, options: Options) -> str:
    """`link` is the path by which the spec will reach `data`."""
    try:
        placeholders = placeholders_of(read_table(data, as_data_keys(options), str(data)))
        while True:
            try:
                return _planned_draft(data, link, response, options, placeholders)
            except GlmflowError as error:  # a code such as -9999 shows only beside a model's other numbers
                if not (more := [word for word in placeholders_in(error) if word not in placeholders]):
                    raise
                placeholders += dict.fromkeys(more)
    except GlmflowError as error:
        raise with_options(error) from None


def _planned_draft(data: Path, link: Path, response: str, options: Options, placeholders: list[str]) -> str:
    """Planning the draft finds any fault that would stop it from running."""
    given = options.get("na", ())
    na = (*(given if isinstance(given, tuple) else ()), *placeholders)
    table = read_table(data, as_data_keys({**options, "na": na}), str(data))
    keys = {key: str(value) for key, value in options.items() if key != "na"}
    text = _draft(table, response, data, path=link.as_posix(), keys=keys, na=na, placeholders=placeholders)
    stages.plan(load_spec(yaml.load(text, yaml.BaseLoader)), {"data": table})
    return text


def _draft(table: Table, response: str, data: Path, **reading: object) -> str:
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
            **reading,
            groups=predictors.groups,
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
    random = "".join(f" + (1 | {quote_name(name)})" for name in predictors.groups)
    return {name: formula + random for name, formula in models.items()}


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
