"""Expected values follow from the rules in docs/reference/spec.md."""

import hashlib
from pathlib import Path

import pytest

from glmflow.errors import GlmflowError
from glmflow.spec.extension import MOST_EXTENDED
from glmflow.spec.load import load_spec

COMMON = """\
data:
  path: [a.csv, b.csv]
  join: [{path: sites.csv, by: site}]
  derive: {since: year - 2019, big: 'kind == "a: b"'}
  factors: [plot]
  filter: visit == 1
response: count
family: poisson
models:
  null: ~ 1
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shared").mkdir()

    def load(text, common=COMMON):
        Path("shared/_common.yaml").write_bytes(common.encode())
        Path("own.yaml").write_text(f"extends: shared/_common.yaml\n{text}")
        return load_spec("own.yaml")

    return load


def test_mappings_merge_by_key_and_other_values_are_replaced(load):
    spec = load(
        "family: negbin\ndata: {derive: {half: since / 2}, factors: {t: [b, a]}}\nmodels: {m: ~ half}"
    )
    assert (spec.family, spec.response, list(spec.models)) == ("negbin", "count", ["null", "m"])
    assert list(spec.data.derive) == ["since", "big", "half"]
    assert spec.data.factors == {"plot": (), "t": ("b", "a")}


def test_a_short_form_replaces_only_its_key_and_an_empty_key_removes(load):
    spec = load("data: c.csv\nmodels:\n  null:\n  m: ~ since")
    assert (spec.data.paths, spec.data.filter, list(spec.models)) == (("c.csv",), "visit == 1", ["m"])
    assert load("data:\n  filter:\n").data.filter is None


def test_paths_start_from_the_spec_that_names_them(load, tmp_path):
    spec = load("predict: new.csv")
    names = ["shared/a.csv", "shared/b.csv", "shared/sites.csv", "new.csv", "shared/_common.yaml"]
    assert spec.files() == [tmp_path / name for name in names]
    assert spec.bases[0].sha256 == hashlib.sha256(COMMON.encode()).hexdigest()


def test_the_text_of_an_extending_spec_stands_alone(load):
    spec = load("models: {m: ~ since}")
    Path("copy.yaml").write_text(spec.text)
    Path("shared/_common.yaml").unlink()
    assert load_spec("copy.yaml").fitting_hash() == spec.fitting_hash()


def test_a_fault_is_placed_in_the_spec_that_holds_it(load):
    with pytest.raises(GlmflowError, match=r"_common\.yaml, line 3: `bye` is not a key of `data\.join`"):
        load("title: Counts", COMMON.replace("by: site", "by: site, bye: x"))


def test_a_circle_and_a_long_chain_are_refused(load):
    with pytest.raises(GlmflowError, match=r"leads back to own\.yaml"):
        load("", "extends: ../own.yaml")
    for link in range(MOST_EXTENDED):
        Path(f"shared/{link}.yaml").write_text(f"extends: {link + 1}.yaml")
    with pytest.raises(GlmflowError, match="limit of 10 specs"):
        load("", "extends: 0.yaml")
