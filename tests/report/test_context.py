"""What a manuscript must say for its numbers to be read rightly."""

import html
import re

import docx
import pandas as pd
import pytest

import glmflow


@pytest.fixture
def told(tmp_path):
    """Runs a spec, and gives the text of the Methods, the tables and the page."""

    def run(frame=None, **spec):
        out = tmp_path / "out"
        glmflow.analyse({"validate": False, "report": {"manuscript": False}} | spec, frame).save(out)
        pages = [(out / name).read_text(encoding="utf-8") for name in ("paper/tables.html", "report.html")]
        return " ".join(html.unescape(re.sub("<[^>]+>", "", " ".join(pages))).split())

    return run


@pytest.mark.parametrize(
    ("formula", "request_", "depends"),
    [
        ("Gas ~ Insul * Temp", {}, True),
        ("Gas ~ Insul + Temp", {}, False),
        ("Gas ~ Insul * Temp", {"at": {"Temp": 2}}, False),
        ("Gas ~ Insul * log(Temp + 5)", {"slope": "Temp"}, True),
    ],
)
def test_a_contrast_says_where_an_interacting_number_is_held(told, dataset, formula, request_, depends):
    planned = {"vary": ["Insul"], "contrasts": {"saving": [-1, 1]}} | request_
    text = told(dataset("whiteside"), models={"m": formula}, means={"planned": planned})
    # R: mean(MASS::whiteside$Temp) is 4.875
    assert ("vary with Temp, so it is made at its mean, 4.88." in text) == depends


def test_a_number_with_two_values_is_not_said_to_be_at_its_mean(told, dataset):
    text = told(dataset("mtcars"), models={"m": "mpg ~ factor(cyl) + am"}, means={"m": {"vary": ["cyl"]}})
    assert "They are averaged equally over the levels of am." in text
    assert "For this, am counted as a factor." in text
    assert "numeric predictors at their means" not in text


def test_the_methods_tell_of_a_join_and_of_rows_without_a_match(told, tmp_path):
    (tmp_path / "plots.csv").write_text("site,y\na,1\na,3\nb,4\nb,7\nc,6\nc,9\nd,2\n", encoding="utf-8")
    (tmp_path / "sites.csv").write_text("id,x\na,1\nb,2\nc,4\n", encoding="utf-8")
    join = {"path": str(tmp_path / "sites.csv"), "by": {"site": "id"}}
    text = told(data={"path": str(tmp_path / "plots.csv"), "join": [join]}, models={"m": "y ~ x"})
    assert "sites.csv to the data by matching site; 1 row of the data had no match." in text


def test_a_comparative_study_tells_of_its_tree_even_if_the_best_model_ignores_it(tmp_path):
    tree = tmp_path / "tree.nwk"
    tree.write_text("(((a:1,b:1):1,(c:1,d:1):1):1,((e:1,f:1):1,(g:1,h:1):1):1,i:3);", encoding="utf-8")
    rows = tmp_path / "species.csv"
    rows.write_text("species,y\na,1\nb,9\nc,2\nd,7\ne,3\nf,8\ng,2\nh,6\n", encoding="utf-8")
    spec = {
        "data": {"path": str(rows), "tree": str(tree)},
        "models": {"m": {"formula": "log(y) ~ 1", "correlation": ["none", "phylo(species)"]}},
        "validate": False,
    }
    glmflow.analyse(spec).save(tmp_path / "out")
    text = " ".join(one.text for one in docx.Document(tmp_path / "out/paper/paper.docx").paragraphs)
    assert "tree.nwk) had 9 tips" in text
    assert "residual correlation came from the profile likelihood" in text
    # Sisters are the least alike, so the likelihood is highest at the bound.
    assert "In the model m[phylo(species)], Pagel's λ of the residuals is 0 " in text
    assert "Likelihoods are of maximum-likelihood fits, and not of REML. Likelihoods include the Jac" in text


def test_a_series_is_not_spoken_of_as_groups(told):
    model = {"formula": "y ~ x + ar1(year)", "family": "poisson"}
    counts = [1, 2, 4, 9, 14, 11, 15, 6, 4, 1, 2, 0, 3, 7, 13, 12]
    text = told(pd.DataFrame({"y": counts, "x": [0, 1, 3, 2] * 4, "year": range(16)}), models={"m": model})
    assert "They hold at equal values of the random effects." in text
    assert "within a group" not in text
    assert "We computed marginal and conditional R² (Nakagawa" in text
    assert "parameters of a correlated random effect were Wald intervals" in text


def test_a_table_s_names_are_readable_without_labels(told, dataset):
    text = told(dataset("quine"), family="poisson", models={"age": "Days ~ Eth * Sex"})
    coefficients, _, ratios = text.partition("Coefficients of the model age")[2].partition(
        "Ratios from the model age"
    )
    assert "Eth: N × Sex: M" in coefficients
    assert "Eth: N × Sex: M" in ratios
