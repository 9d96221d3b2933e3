import jsonschema
import pytest

from glmflow.spec.json_schema import json_schema
from glmflow.spec.load import load_spec

MODELS = {"models": {"full": "y ~ x"}}


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize(
    "keys",
    [
        {"data": {"path": ["a.csv", "b.csv"]}},
        {"data": {"path": "a.csv", "factors": {"plot": None}, "na": -999, "header_row": None}},
        {"data": {"path": "a.csv", "join": {"path": "b.csv", "by": "site"}}},
        {"validate": "no", "reml": "yes"},
        {"validate": {"cross_validation": "on", "influence": "off"}},
        {"models": {"full": {"formula": "y ~ x", "family": None, "link": "none"}}},
        {"report": {"figures": "pdf", "detail": "all"}, "rank": "AIC"},
    ],
)
def test_what_a_spec_may_hold_is_accepted(validator, keys):
    load_spec(MODELS | keys)
    validator.validate(MODELS | keys)


def test_every_key_may_be_left_empty(validator):
    keys = dict.fromkeys(json_schema()["properties"]) | MODELS
    load_spec(keys)
    validator.validate(keys)


def test_an_extending_spec_may_change_one_key_of_a_model_or_remove_it(validator):
    validator.validate({"extends": "_base.yaml", "models": {"full": {"family": "poisson"}, "null": None}})
