"""What the overview says that its cases have in common. The data are simulated, so the truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.model import study
from glmflow.report.overview import embedding
from glmflow.report.render import render_report
from glmflow.spec.load import load_spec


@pytest.fixture(scope="module")
def ponds():
    """The mean doubles with each unit of `warmth` in three ponds and halves in one, whatever the `noise`."""
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"pond": np.repeat(list("ABCD"), 60), "noise": rng.normal(size=240)})
    rows = rows.assign(warmth=rng.uniform(0, 1, 240), fish=np.tile(["no", "yes"], 120))
    mean = (
        20 * np.where(rows["pond"] == "D", 0.5, 2) ** rows["warmth"] * np.where(rows["fish"] == "no", 1, 0.5)
    )
    return rows.assign(mass=rng.gamma(100, mean / 100))


def report_of(ponds, formula, **keys):
    spec = {
        "by": "pond",
        "family": "gamma",
        "link": "log",
        "validate": False,
        "models": {"m": formula},
    } | keys
    return render_report(load_spec(spec), glmflow.analyse(spec, ponds).summary)


@pytest.fixture
def finding(ponds, monkeypatch):
    monkeypatch.setattr(study, "MOST_PAGES", 0)
    return lambda formula, **keys: " ".join(report_of(ponds, formula, **keys).abstract.finding)


def test_the_overview_opens_with_each_direction_and_size(finding):
    found = finding("mass ~ warmth + fish + noise")
    assert "mass rises with warmth in 3 of 4 groups (A; B; C), but falls in 1 (D)." in found
    assert "mass is lower where fish is yes than at its first level in all 4 groups." in found
    assert "No group shows a clear association of mass with noise." in found
    sizes = {way: float(size) for size, way in re.findall(r"(\d+)% (higher|lower)", found)}
    assert sizes == pytest.approx({"higher": 100, "lower": 50}, rel=0.15)


@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("mass ~ warmth + fish", {"link": "inverse"}),
        ("mass ~ warmth * fish", {}),
        ("mass ~ warmth + I(warmth^2)", {}),
        ("mass ~ warmth + offset(2 * warmth)", {}),
    ],
)
def test_a_sign_that_need_not_be_the_direction_is_told_as_a_sign(finding, formula, keys):
    found = finding(formula, **keys)
    assert "coefficient of" in found
    assert not re.search("rises|falls|higher|lower|association", found)


@pytest.mark.long
def test_a_few_clear_cases_among_many_are_put_down_to_chance():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["x", "y"]).assign(pond=np.arange(2000) // 20)
    found = report_of(rows, "y ~ x", family="gaussian", link="identity").abstract.finding
    assert found[0].endswith("no more than chance could give.")


def test_cases_past_the_pages_room_keep_a_brief_and_no_link(ponds, monkeypatch):
    monkeypatch.setattr(embedding, "MOST_BYTES", 1000)
    report = report_of(ponds[ponds["pond"] < "C"], "mass ~ warmth")
    assert report.html.count("no room for the full report") == report.html.count('class="brief"') == 2
    assert 'href="details' not in report.html
    assert "details/2-b/report.html" in report.files
