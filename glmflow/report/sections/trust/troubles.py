"""Refits that failed, levels that draws lacked, and what was not refitted."""

from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.sets import Row
from glmflow.report.source import Source
from glmflow.report.text import Name, Text, from_note, listed, say

SERIOUS = 0.05  # the share of refits that may fail before the opening warns of it
WORDS = {
    "subsamples": ("subsamples", "subsample"),
    "bootstrap": ("bootstrap", "resample"),
    "p_bootstrap": ("simulated tests", "simulation"),
    "cross_validation": ("cross-validation", "fold"),
    "influence": ("search for deciding rows", "draw"),
    "power": ("power analysis", "simulation"),
}


def _failures(run: Row) -> Text:
    counts = {key: numbers.count(run[key]) for key in ("failed", "fits")}
    return say("In the {kind}, {failed} of {fits} refits failed", kind=WORDS[run["kind"]][0], **counts)


def warnings(source: Source) -> Iterator[Text | None]:
    yield from (from_note(row["note"]) for row in source.rows("refit_notes"))
    for run in source.rows("refits"):
        if run["failed"] > SERIOUS * run["fits"]:
            yield say("{failures}.", failures=_failures(run))


def sentences(source: Source) -> Iterator[object]:
    yield from (from_note(row["note"]) for row in source.rows("refit_notes"))
    troubles = sorted(source.rows("refit_troubles"), key=lambda row: -row["count"])
    for run in source.rows("refits"):
        yield from _of_run(run, [row for row in troubles if row["kind"] == run["kind"]])
    if (table := source.summary.tables.get("validation")) is not None:
        names = table.loc[table["note"].str.contains("`method:", na=False), "model"]
        if len(names):
            pattern = "Bayesian, Firth and robust fits are not refitted, which leaves out {names}."
            yield say(pattern, names=listed([Name(name) for name in names[:5]], len(names)))
    asked, tests = source.spec.validation, source.summary.tables.get("tests")
    wants_p = asked and asked.bootstrap and tests is not None and len(tests)
    if wants_p and tests is not None and ("p_bootstrap" not in tests or tests["p_bootstrap"].isna().any()):
        yield (
            "A test has no simulated p-value if its models could not be fitted, or give no distribution to "
            "simulate from: a quasi family, c-hat, or weights that are not counts."
        )


def _of_run(run: Row, troubles: list[Row]) -> Iterator[Text]:
    kind, draw = WORDS[run["kind"]]
    named = {
        trouble: listed(
            [
                say(pattern, name=Name(row["name"]), level=Name(row["level"]), n=numbers.count(row["count"]))
                for row in troubles
                if row["trouble"] == trouble
            ]
        )
        for trouble, pattern in (("failed", "{name} ({n})"), ("lacking", "{level} of {name} ({n})"))
    }
    if run["failed"]:
        yield say("{failures}: {models}.", failures=_failures(run), models=named["failed"])
    patterns = {
        "lacking": ("{n} lacked a level: {levels}.", draw),
        "separated": ("{n} had infinite estimates (separation).", "refit"),
        "undecided": ("{n} had no winner, and went uncounted.", draw),
        "too_large": (
            "{n} had too few rows for the criterion in some or all, and could not win there.",
            "model",
        ),
    }
    for key, (pattern, noun) in patterns.items():
        if run.get(key):
            yield say(
                "In the {kind}, " + pattern,
                kind=kind,
                n=numbers.counted(run[key], noun),
                levels=named["lacking"],
            )
