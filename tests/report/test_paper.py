import re
from html import unescape
from xml.etree import ElementTree

import pytest

import glmflow
from glmflow.report.labels import Labels
from glmflow.report.paper.latex_text import latex
from glmflow.report.paper.markup import markdown, markdown_table
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Code, Phrase
from glmflow.results.names import NameInfo


@pytest.fixture
def written(dataset, tmp_path):
    """Runs a spec on the quine data, and reads a file of its results."""

    def run(**spec):
        glmflow.analyse({"validate": False} | spec, dataset("quine").assign(day=range(1, 147))).save(tmp_path)
        return lambda name: (tmp_path / name).read_text(encoding="utf-8")

    return run


def equation_of(html):
    lines = re.findall("<p>(<math>.*)</p>", html.partition('class="equation"')[2].partition("</div>")[0])
    roots = [ElementTree.fromstring(f"<p>{line.replace('<wbr>', '')}</p>") for line in lines]
    return ["".join(root.itertext()).replace("\xa0", " ").replace("\u2009", "") for root in roots]


def test_an_ordinal_scale_divides_the_equation(dataset, tmp_path):
    model = {"formula": "rating ~ contact", "family": "ordinal", "dispersion": "~ temp"}
    glmflow.analyse({"models": {"m": model}}, dataset("wine")).save(tmp_path)
    assert equation_of((tmp_path / "report.html").read_text(encoding="utf-8")) == [
        "logit(P(rating≤j))=(αj−β1·[contact = yes])/σ",
        "log(σ)=δ1·[temp = warm]",
    ]


def test_the_methods_tell_what_was_run_and_nothing_else(written):
    models = {"raw": "Days ~ Eth", "logged": "log(Days) ~ Eth + Sex"}
    text = written(data={"filter": "Days > 0"}, models=models, rank="BIC")("methods.md")
    # R: sum(MASS::quine$Days > 0) is 137, of 146
    assert "137 observations, after we excluded 9 that did not meet the condition `Days > 0`" in text
    assert "Likelihoods of `log(Days)` include the Jacobian" in text
    assert "(BIC; Schwarz 1978)" in text
    assert "\nSchwarz, G. (1978)" in text
    assert f"glmflow {glmflow.__version__}" in text
    assert not re.search("AICc|Akaike weights|Nested models|subsets|Model averaging", text)


def test_a_lone_model_is_not_said_to_be_ranked(written):
    text = written(family="quasipoisson", models={"m": "Days ~ Eth"})("methods.md")
    assert "one model of Days" in text
    assert "quasi-likelihood" in text
    assert "ranked" not in text


def test_a_dredge_is_reported_as_exploratory(written):
    dredge = {"formula": "Days ~ Eth + Sex + Age + Lrn", "fixed": ["Eth"], "max_terms": 3}
    read = written(family="negbin", dredge=dredge, average={"delta": 4})
    assert "We fitted 7 candidate models" in read("methods.md")
    assert "with `Eth` always included and at most 3 terms; this search was exploratory" in read("methods.md")
    assert "candidates less than 4 from the best" in read("methods.md")
    html = read("report.html")
    assert "p-values and confidence intervals are optimistic" in html
    assert "95% confidence set" in html
    assert "A sum of weights is not an effect size" in html
    assert html.index("Full average") < html.index("Conditional")
    assert "Cumulative weight" in read("figures/terms-in-models.svg")


def test_averages_across_an_uncentred_interaction_are_warned_of(dataset, tmp_path):
    spec = {"dredge": "log(Volume) ~ Girth * Height", "validate": False}
    glmflow.analyse(spec, dataset("trees")).save(tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.index("Some averaged coefficients may mislead") < html.index('id="ranking"')
    assert "in an interaction but not centred" in html


def test_predictions_are_shown(written, tmp_path):
    (tmp_path / "new.csv").write_text("Eth\nA\nN\n")
    html = written(family="poisson", models={"m": "Days ~ Eth"}, predict=str(tmp_path / "new.csv"))(
        "report.html"
    )
    # R: tapply(MASS::quine$Days, MASS::quine$Eth, mean) is 21.23188, 12.18182
    assert re.search("21.23.*12.18", html.partition('id="predictions"')[2].partition("</section>")[0], re.S)
    assert str(tmp_path) not in html


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            {"formula": "Days ~ Eth * Sex", "family": "negbin"},
            ["Days∼NegBin(μ,θ)", "log(μ)=β0+β1·[Eth = N]+β2·[Sex = M]+β3·[Eth = N]·[Sex = M]"],
        ),
        (
            {"formula": "Days ~ 1", "family": "poisson", "zero_inflation": "~ Sex"},
            ["Days=0 with probability π,else∼Poisson(μ)", "log(μ)=β0", "logit(π)=γ0+γ1·[Sex = M]"],
        ),
        (
            {"formula": "Days ~ 1", "dispersion": "~ Sex"},
            ["Days∼Normal(μ,σ)", "μ=β0", "log(σ)=δ0+δ1·[Sex = M]"],
        ),
        ({"formula": "Days ~ (1 | Age)"}, ["Days∼Normal(μ,σ)", "μ=β0+bAge", "bAge∼Normal(0,σ1)"]),
        (
            {"formula": "Days ~ s(day, k = 4) + offset(log(day))", "family": "poisson"},
            ["Days∼Poisson(μ)", "log(μ)=β0+f1(day)+log(day)"],
        ),
        ({"formula": "Age ~ Sex", "family": "ordinal"}, ["logit(P(Age≤j))=αj−β1·[Sex = M]"]),
    ],
)
def test_equations(written, model, expected):
    ordered = {"factors": {"Age": ["F0", "F1", "F2", "F3"]}}
    assert equation_of(written(data=ordered, models={"m": model})("report.html")) == expected


def test_a_user_can_reword_the_methods_and_cite_a_source(written, tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    (folder / "wording").mkdir()
    (folder / "wording" / "methods.html").write_text(
        "{% macro candidates(counts) %} We tried {{ counts.total }} ideas "
        '({{ cite("Chamberlin 1890", "Chamberlin, T. C. (1890). Science, 15, 92-96.") }}). {% endmacro %}'
    )
    read = written(models={"a": "Days ~ Eth", "b": "Days ~ 1"}, report={"templates": str(folder)})
    assert "We tried 2 ideas (Chamberlin 1890). All used the same 146 observations." in read("methods.md")
    assert "\nChamberlin, T. C. (1890)" in read("methods.md")
    assert "We tried 2 ideas" in read("report.html")
    assert "We fitted" not in read("report.html")


def test_the_tables_agree_in_every_format(written):
    read = written(family="negbin", models={"a_b": "Days ~ Eth + Age"}, report={"labels": {"Eth": "R&D"}})
    # R: logLik(MASS::glm.nb(Days ~ Eth + Age, MASS::quine)) is -547.900602
    assert all("547.90" in read(f"paper/{name}") for name in ("selection.tex", "selection.md", "tables.html"))
    assert r"R\&D: N" in read("paper/coefficients.tex")
    assert "<td>R&D: N</td>" in unescape(read("paper/tables.html"))
    assert not re.search("<(div|span|code)", read("paper/tables.html"))


def test_users_text_stays_text_in_latex_and_markdown():
    assert latex(r"\input{x} 5% $ [a]") == r"\textbackslash{}input\{x\} 5\% \$ {[}a{]}"
    assert markdown(Phrase(("*<b>* ", Code("`x`")))) == r"\*\<b\>\* `` `x` ``"
    assert r"| (1 \| g) x |" in markdown_table(Grid("T", [Column("Formula", ["(1 | g)\nx"], "text")]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("x1", "Mass"),
        ("x10", "x10"),
        ("fb:x1", "Site: b × Mass"),
        ("x1:z", "Mass × z"),
        ("f10:30", "Site: 10:30"),
        ("log(x1)", "log(Mass)"),
        ("fish", "fish"),
    ],
)
def test_labels_apply_inside_terms(name, expected):
    names = [
        NameInfo("fb:x1", "coefficient", '[["f", "b"], ["x1", ""]]'),
        NameInfo("f10:30", "coefficient", '[["f", "10:30"]]'),
        NameInfo("x1:z", "term", '[["x1", ""], ["z", ""]]'),
    ]
    labels = Labels({"x1": "Mass", "f": "Site", "log": "Logs"}, names)
    assert str(labels.of(name)) == expected
