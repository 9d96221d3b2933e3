import pytest

from glmflow.report import findings
from glmflow.report.render import render_report
from glmflow.report.sections.answer import one_line
from glmflow.report.sets import ranked_sets
from glmflow.report.source import Source
from glmflow.report.templating import shipped_templates

BEST = {"model": "best", "delta": 0}
wording = shipped_templates().wording


def answer(summary):
    (group,) = ranked_sets(summary)
    lead = findings.lead_of(group)
    comparison = wording("answer").comparison(lead, findings.contenders_of(group))
    return f"{wording('answer').headline(lead)} {comparison}".strip()


def test_a_clear_winner(summarise):
    # The weights are 1, exp(-2) and exp(-10) over their sum, so the first is 0.881.
    summary = summarise(BEST, {"model": "b", "delta": 4}, {"model": "flat", "delta": 20}, null="flat")
    assert answer(summary) == (
        "best is the best of 3 candidates by AICc, with 88% of the weight. The next, b, trails by 4.00. "
        "The model with no predictors trails by 20.00."
    )


def test_a_passenger_is_not_called_a_rival(summarise):
    said = answer(
        summarise(BEST, {"model": "b", "delta": 1}, {"model": "c", "delta": 1.5, "extends": "best"})
    )
    assert said.endswith("weight. b does about as well (within 2 AICc).")
    said = answer(summarise(BEST, {"model": "c", "delta": 1.5, "extends": "best"}))
    assert said.endswith("weight. c comes close, but only adds to it.")


def test_a_tie_has_no_single_best(summarise):
    said = answer(summarise(BEST, {"model": "twin", "delta": 1e-9}))
    assert said.startswith("best ties for best")
    assert "twin has the same AICc" in said


def test_many_rivals_are_counted(summarise):
    said = answer(summarise(BEST, *({"model": f"m{i}", "delta": i / 10} for i in range(1, 11))))
    assert "m4 and 6 more do about as well" in said


@pytest.mark.parametrize(
    ("null", "words"),
    [
        ("best", "It has no predictors."),
        ("b", "no predictors trails by only 1.00, so the best is not clearly better"),
        (None, "no model without predictors"),
    ],
)
def test_how_the_null_model_stands(summarise, spec_with, null, words):
    summary = summarise(BEST, {"model": "b", "delta": 1}, null=null)
    assert words in " ".join(render_report(spec_with(), summary).html.split())


def test_a_lone_model_wins_nothing(summarise):
    assert "only ranked candidate" in answer(summarise(BEST, {"model": "b", "status": "failed"}))
    assert answer(summarise({"model": "b", "status": "failed"})) == "No candidate could be ranked."


def test_every_status_is_told(summarise, spec_with):
    statuses = ["singular", "separated", "not_converged", "too_few_rows", "failed", "ok"]
    summary = summarise(BEST, *({"model": f"<{s}>", "status": s, "note": "It broke."} for s in statuses))
    said = " ".join(str(wording("troubles").trouble(group)) for group in findings.troubled_fits(summary))
    assert all(f"<{status}>" in said for status in statuses)
    assert "<failed> could not be fitted, and is not ranked. It broke." in said
    assert "best" not in said
    assert str(one_line(Source(spec_with(), summary))).endswith("5 fits need attention.")


def test_rows_are_accounted_for(summarise):
    rows = findings.rows_used(summarise(BEST, dropped=2))
    assert str(wording("rows").used(rows)) == (
        "Every candidate uses the same 50 of the 52 rows of plots.csv: 2 were dropped for missing values."
    )
