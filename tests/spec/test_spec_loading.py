import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from glmflow.errors import GlmflowError
from glmflow.spec.grids import dredge_models, named_models
from glmflow.spec.json_schema import json_schema
from glmflow.spec.load import load_spec

MODELS = "models:\n  null: y ~ 1\n  full: y ~ x\n"
EVERY_KEY = """\
title: Owls
description: Text.
seed: 2
confidence: 0.9
data:
  path: data/owls.csv
  na: [-999, "."]
  rename: {size: "Basal area (cm²)"}
  derive: {mass_c: Mass - mean(Mass)}
  filter: Native == 1 & Country != "Drear"
  factors: {fed: [no, yes], plot: [3, 1.10, null]}
  id: Nest
  coordinates: [E, N]
  time: Year
  sheet: 2
  delimiter: ";"
  decimal: ","
  encoding: cp1252
  header_row: 3
response: [y, z]
by: Region
family: poisson
link: sqrt
weights: trials
method: ml
reml: true
chains: 2
priors: {b: "normal(0, 1)"}
models:
  null: y ~ 1
  own: {formula: ~ x, family: gamma, weights: none, draws: 50, priors: {x: "normal(1, 1)"}}
  errors:
    zero_inflation: [none, ~ 1]
    formula: ~ x
    family: [poisson, negbin]
dredge: {formula: ~ a * b, fixed: [a], max_terms: 2, never_together: [[a, b]], max_correlation: 0.7}
rank: {criterion: QAICc, c_hat: 2}
tests: [[null, own]]
average: {delta: 4, nested: drop}
means: {mass: {at: {mass_c: [-1, 1]}, vary: [a], within: [b], contrasts: pairwise}}
predict: new.csv
validate:
  cross_validation: {folds: loo}
  subsamples: 10
  bootstrap: 10
  influence: true
  power: {model: own, n: [50, 100], simulations: 5, coefficients: {x: 0.5}}
report: {detail: all, labels: {y: Calls}, figures: [pdf], templates: mine}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8"):
        Path("owls.yaml").write_bytes(text.encode(encoding))
        return load_spec("owls.yaml")

    return load


def test_scalars_stay_text_and_keys_know_their_lines(load, tmp_path):
    spec = load(EVERY_KEY)
    assert spec.data.factors == {"fed": ("no", "yes"), "plot": ("3", "1.10", "null")}
    assert (spec.name, spec.text, spec.responses) == ("owls", EVERY_KEY, ["y", "z"])
    assert str(spec.place("data", "derive", "absent")) == "owls.yaml, line 9"
    assert spec.resolve("data\\owls.csv") == tmp_path / "data" / "owls.csv"
    assert spec.validation.power.coefficients == {"x": 0.5}
    assert load(MODELS + "validate: false").validation is None


def test_grids_are_named_in_written_order_and_defaults_are_inherited(load):
    spec = load(EVERY_KEY)
    null, own, *grid = named_models(spec)
    assert (null.family, null.link, null.weights, null.reml) == ("poisson", "sqrt", "trials", True)
    assert (own.link, own.weights, own.chains, own.draws, list(own.priors)) == (None, None, 2, 50, ["b", "x"])
    assert [(model.name, model.zero_inflation) for model in grid] == [
        ("errors[none, poisson]", None),
        ("errors[none, negbin]", None),
        ("errors[~1, poisson]", "~ 1"),
        ("errors[~1, negbin]", "~ 1"),
    ]
    assert (null.place_of("family").line, grid[0].place_of("family").line) == (22, 35)
    assert dredge_models(spec)[0].formula == "~ a * b"


@pytest.mark.parametrize(
    "expression",
    [
        "! is.na(x)",
        "!Burnt",
        "!(a & b)",
        "`leaf area` > 2",
        '"North" == Site',
        "'North' == Site",
        'Plot != "plot #2"',
        "`Plot #` > 2",
        'Note != "dead: no"',
        "- x > 2",
    ],
)
def test_an_expression_is_read_whole(load, expression):
    assert load(f"data:\n  filter: {expression}  # why\n{MODELS}").data.filter == expression


@pytest.mark.parametrize("title", ["Owls: a study", "Trial #2", "*Parus major* in May", "% cover", "@home"])
def test_a_title_is_read_whole(load, title):
    assert load(f"title: {title}\n{MODELS}").title == title


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text, "utf-16"),
        (lambda text: text.replace("  ", "\t"), "utf-8"),
        (lambda text: text.replace(": ", ":\t").replace("\n", "\t\n"), "utf-8"),
        (lambda text: text.replace("  ", "\xa0\xa0"), "utf-8"),
        (lambda text: f"```yaml\n---\n{text}---\n```\n", "utf-8"),
        (lambda text: text.replace("Owls", "Other").replace("Calls", "Cries") + "# note\n", "utf-8"),
    ],
)
def test_layout_and_wording_leave_the_fitting_hash_alone(load, change, encoding):
    assert load(change(EVERY_KEY), encoding).fitting_hash() == load(EVERY_KEY).fitting_hash()


@pytest.mark.parametrize(
    ("old", "new"), [("seed: 2", "seed: 3"), ("detail: all", "detail: own"), ("~ 1]", "~ a]")]
)
def test_what_changes_tables_changes_the_fitting_hash(load, old, new):
    assert load(EVERY_KEY.replace(old, new)).fitting_hash() != load(EVERY_KEY).fitting_hash()


def test_missing_codes_pasted_from_a_word_processor_still_match(load):
    assert load(MODELS + "data: {na: [“−999”]}").data.na == ("-999",)


def test_brackets_and_blocks_of_text_keep_their_punctuation(load):
    spec = load(
        "description: |\n  See: [0, 1) #2\n  !a: 'b' c\n"
        "data: {filter: !Burnt, factors: {size: [<5, >5]},\n  id: `plot id`, time: Year}\n"
        "title: Owls: trial #2\n" + MODELS
    )
    assert (spec.description, spec.title) == ("See: [0, 1) #2\n!a: 'b' c\n", "Owls: trial #2")
    assert (spec.data.filter, spec.data.factors) == ("!Burnt", {"size": ("<5", ">5")})
    assert (spec.data.id, spec.data.time) == ("`plot id`", "Year")


def test_merge_keys_and_aliases(load):
    spec = load(
        "models:\n  a: &base {formula: y ~ x, family: gamma}\n  b:\n    <<: *base\n    formula: y ~ 1\n"
    )
    assert [(m.formula, m.family) for m in named_models(spec)] == [("y ~ x", "gamma"), ("y ~ 1", "gamma")]


LAUGHS = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}x]\n" for i in range(9))
WIDE_GRID = "".join(f"    {key}: {list(range(30))}\n" for key in ("family", "link", "zero_link"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["empty"]),
        ("a,b\n1,2\n", ["not a spec"]),
        ("title: x\n", ["no candidates"]),
        (MODELS + "famly: poisson", ["line 4", "`famly`", "`family`"]),
        (MODELS + "filter: x > 1", ["under `data`"]),
        (MODELS + "  full: y ~ z", ["line 4", "twice", "line 3"]),
        (MODELS + "tests: [[null, ful]]", ["line 4", "`ful`", "`full`"]),
        (MODELS + "tests: [[null, full, x]]", ["two models"]),
        (MODELS + "report: {detail: [best]}", ["`best`"]),
        (MODELS + "  m: {formula: y ~ poly(x, 2)}", ["line 4", "comma", "quotes"]),
        (MODELS + "report: {labels: {y: Calls, per hour}}", ["per hour", "quotes"]),
        (MODELS + "\tm: y ~ x", ["line 4", "tab"]),
        (MODELS + "  m: ~", ["line 4", "model `m`"]),
        (MODELS + "  m:", ["line 4", "empty"]),
        (MODELS + "  m: ~ x", ["no left side"]),
        (MODELS + "  m: {family: gamma}", ["no `formula`"]),
        (MODELS + "  m: {formula: y ~ x, hurdle: ~ 1, zero_inflation: ~ 1}", ["both"]),
        (MODELS + "weights: * x", ["line 4", "`weights`"]),
        (MODELS + "weights: & x", ["line 4", "`weights`"]),
        (MODELS + "confidence: 95", ["below 1", "`95`"]),
        (MODELS + "data:\n  na: -999, -99", ["line 5", "brackets"]),
        (MODELS + 'data: {filter: x %in% c("a", "b")}', ["line 4", "comma", "quotes"]),
        (MODELS + "method: frith", ["line 4", "`frith`", "`firth`"]),
        (MODELS + "seed: one", ["whole number"]),
        (MODELS + "rank: {criterion: aicc}", ["`AICc`"]),
        (MODELS + "data: https://example.org/a.csv", ["address"]),
        (MODELS + 'data: "data\\new.csv"', ["backslash"]),
        (MODELS + 'data: "data\\plots.csv"', ["backslash"]),
        (MODELS + "data: {encoding: rot13}", ["rot13"]),
        (MODELS + 'title: "open\nseed: 1', ["line 4", "quote"]),
        (MODELS + "---\n" + MODELS, ["second spec"]),
        (MODELS + "  m:\n    formula: y ~ x\n" + WIDE_GRID, ["limit"]),
        (LAUGHS, ["limit"]),
        ("a: &a [*a]", ["limit"]),
        ("a: " + "[" * 2000, ["nested"]),
        ("#" * 600_000, ["limit"]),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(load, text, words):
    with pytest.raises(GlmflowError) as raised:
        load(text)
    assert all(word in str(raised.value) for word in words), str(raised.value)


def test_all_faults_come_at_once_in_order(load):
    with pytest.raises(GlmflowError) as raised:
        load("sede: 1\nmodels:\n  a: y ~ (x\n  a: y ~ x\nconfidence: high\n")
    assert [fault.place.line for fault in raised.value.faults] == [1, 3, 4, 5]


def test_a_dict_may_hold_python_values(load):
    data = {"path": Path("a/b.csv"), "na": -999, "factors": {"f": (3, 1.5, True)}, "filter": None}
    spec = load_spec({"data": data, "seed": 2, "models": {None: "y ~ 1", 1: "y ~ x"}, "tests": [(None, 1)]})
    assert (spec.data.paths, spec.data.na, spec.data.factors) == (
        ("a/b.csv",),
        ("-999",),
        {"f": ("3", "1.5", "TRUE")},
    )
    assert (spec.tests, str(spec.place("seed"))) == ((("null", "1"),), "the spec")
    assert load(spec.text).fitting_hash() == spec.fitting_hash()


def test_the_json_schema_suits_an_ordinary_yaml_reader():
    schema = json_schema()
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    validator.validate(yaml.safe_load(EVERY_KEY))
    for wrong in ("famly: poisson", "family: poison", "seed: one"):
        assert not validator.is_valid(yaml.safe_load(MODELS + wrong))
    for section in (schema, *schema["$defs"].values()):
        assert all(key["description"] for key in section["properties"].values())


def test_loading_a_spec_imports_no_array_library():
    code = "import sys; from glmflow.spec.load import load_spec; load_spec({'models': {'a': 'y ~ x'}}); "
    code += "print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_half_a_character_is_refused(tmp_path):
    (tmp_path / "spec.yaml").write_text('data: d.csv\nmodels: {m: y ~ 1}\ntitle: "\\ud800"\n')
    with pytest.raises(GlmflowError, match="line 3: a backslash"):
        load_spec(tmp_path / "spec.yaml")
