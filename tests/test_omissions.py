"""A check, figure or table that cannot be made says so, and costs nothing else."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow import table_makers
from glmflow.checks import tables as check_tables
from glmflow.checks.registry import CHECKS
from glmflow.families import FAMILIES
from glmflow.inference import details
from glmflow.model.omissions import STRICT
from glmflow.report import source
from glmflow.report.sections import random
from glmflow.validation import subsamples

SPEC = {
    "models": {"null": "y ~ (1 | site)", "full": "y ~ x + f + (1 | site)"},
    "means": {"f": {"vary": ["f"]}},
    "validate": {"subsamples": 20},
}
RNG = np.random.default_rng(1)
PLOTS = pd.DataFrame({"x": RNG.normal(size=48), "f": list("ab") * 24, "site": np.arange(48) // 6})
PLOTS["y"] = PLOTS["x"] + RNG.normal(size=8)[PLOTS["site"]] + RNG.normal(size=48)


def broken(*arguments):
    raise ValueError("<struck>")


def run(tmp_path, spec=SPEC, frame=PLOTS):
    """The result, its page, and the causes that the page gives for what it left out."""
    result = glmflow.analyse(spec, frame)
    result.save(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    return result, page, re.findall(r'could not be made\. <span class="aside">(.*?)</span>', page)


@pytest.fixture
def as_users_run_it(monkeypatch):
    monkeypatch.delenv(STRICT)


@pytest.mark.parametrize("name", ["poisson", "negbin", "nbinom1"])
def test_a_count_can_be_drawn_at_any_mean(name):
    family = FAMILIES[name]()
    own = [np.array([12.0 if name == "negbin" else 0.0])] * len(family.parameters)
    drawn = family.draw(np.random.default_rng(1), None, np.array([30.0, 80.0]), *own)
    assert np.log(drawn) == pytest.approx([30, 80], abs=0.02)


@pytest.mark.parametrize(("family", "hurdle"), [("negbin", "~ depth"), ("poisson", "~ 1")])
def test_a_species_seen_three_times_has_results_and_no_false_verdict(tmp_path, family, hurdle):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"depth": rng.normal(size=40), "area": rng.lognormal(size=40), "y": 0})
    frame.loc[:2] = [[-0.8, 3.4, 1], [0.3, 10, 1], [-1.3, 1.9, 3]]
    model = {"formula": "y ~ depth + area", "family": family, "hurdle": hurdle}
    result, _, causes = run(tmp_path, {"models": {"m": model}}, frame)
    assert not causes
    assert set(result.checks.query("verdict != 'ok'")["check"]) == {"separation"}


def test_the_tests_see_every_error(tmp_path, monkeypatch):
    monkeypatch.setattr(table_makers, "TABLE_MAKERS", (broken,))
    with pytest.raises(ValueError, match="struck"):
        run(tmp_path)


@pytest.mark.usefixtures("as_users_run_it")
class TestAFault:
    @pytest.mark.parametrize("maker", table_makers.TABLE_MAKERS, ids=lambda maker: maker.__name__)
    def test_in_a_table_costs_no_section_of_the_page(self, tmp_path, monkeypatch, maker):
        makers = tuple(broken if own is maker else own for own in table_makers.TABLE_MAKERS)
        monkeypatch.setattr(table_makers, "TABLE_MAKERS", makers)
        result, _, causes = run(tmp_path, SPEC | {"validate": False})
        assert causes == ["ValueError: &lt;struck&gt;"]
        assert list(result.ranking["model"]) == ["full", "null"]

    def test_in_one_case_is_named_with_it(self, tmp_path, monkeypatch):
        terms = table_makers.MODEL_MAKERS["terms"]

        def make(study, model):
            return broken() if study.case.labels["group"] == "b" else terms.make(study, model)

        monkeypatch.setitem(table_makers.MODEL_MAKERS, "terms", terms._replace(make=make))
        result, page, causes = run(tmp_path, {"by": "f", "models": {"m": "y ~ x"}})
        assert len(causes) == 2  # in the overview, and on the case's own page
        assert re.search(r"b:\s+The tests of terms\s+of <code>m</code> could not", page)
        assert list(result.terms["group"]) == ["a"]

    def test_in_a_check_costs_no_other(self, tmp_path, monkeypatch, caplog):
        monkeypatch.setitem(CHECKS, "outliers", replace(CHECKS["outliers"], examine=broken))
        result, _, causes = run(tmp_path, {"models": {"m": "y ~ x"}})
        checks = result.checks.set_index("check")
        assert checks.loc["outliers", "meaning"].startswith("Not tested")
        assert checks.loc["uniformity", "p_value"] > 0
        assert len(causes) == 1
        assert "outliers" in caplog.text

    @pytest.mark.parametrize(
        ("module", "name"),
        [
            (check_tables, "residual_figures"),
            (check_tables, "data_figures"),
            (details, "effect_rows"),
            (subsamples, "run"),
            (random, "prepare"),
            (source, "lay_out"),
        ],
    )
    def test_elsewhere_leaves_the_checks_and_the_coefficients(self, tmp_path, monkeypatch, module, name):
        monkeypatch.setattr(module, name, broken)
        _, page, causes = run(tmp_path)
        assert set(causes) == {"ValueError: &lt;struck&gt;"}
        assert all(
            f'<section id="{own}">' in page for own in ("answer", "checks", "means", "coefficients", "data")
        )
