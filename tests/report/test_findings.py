import pytest

from glmflow.report import findings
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
        "best is the best of 3 candidates by AICc, with 88% of the weight. No other candidate is within "
        "2 AICc of it: the next, b, trails by 4.00. The null model, flat, trails by 20.00."
    )


def test_a_passenger_is_not_called_a_rival(summarise):
    said = answer(
        summarise(BEST, {"model": "b", "delta": 1}, {"model": "c", "delta": 1.5, "extends": "best"})
    )
    assert "b (ΔAICc 1.00) is a rival" in said
    assert "c is also within 2 AICc of the best, but is no rival: it only adds to best" in said
    assert "No other candidate" not in said


def test_a_tie_has_no_single_best(summarise):
    said = answer(summarise(BEST, {"model": "twin", "delta": 1e-9}))
    assert said.startswith("best ties for best")
    assert "twin has the same AICc" in said


def test_many_rivals_are_counted(summarise):
    said = answer(summarise(BEST, *({"model": f"m{i}", "delta": i / 10} for i in range(1, 11))))
    assert "m4 (ΔAICc 0.40) and 6 more are rivals" in said


@pytest.mark.parametrize(
    ("null", "words"),
    [
        ("best", "The best is the null model"),
        ("b", "trails by only 1.00"),
        (None, "no model without predictors"),
    ],
)
def test_how_the_null_model_stands(summarise, null, words):
    assert words in answer(summarise(BEST, {"model": "b", "delta": 1}, null=null))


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
