"""What each detailed model says: sentences, effect plots, coefficients, the tests of its terms, and R²."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from glmflow.report import numbers
from glmflow.report.effect_words import Wording, limits_name, reading_note
from glmflow.report.figures.effects import EffectChart, coefficient_chart, roc_chart
from glmflow.report.sets import records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, Reference, Text, listed, say

MOST_COEFFICIENTS = 40
MOST_TERMS = 60
MOST_CURVES = 4
TEST_NAMES = {"chi-square": "Likelihood ratio, χ²"}
MEASURES = {
    "r2": ("R²", "R² is the share of the variance accounted for, on the scale of the model's left side."),
    "r2_adjusted": ("Adjusted R²", ""),
    "r2_deviance": ("Deviance R²", "Deviance R² is the share of the null model's deviance accounted for."),
    "r2_lr": ("Cox–Snell R²", "Cox–Snell R² compares likelihoods; for counts and outcomes it stays below 1."),
    "r2_marginal": ("Marginal R²", "Marginal R² counts the fixed effects alone."),
    "r2_conditional": ("Conditional R²", "Conditional R² adds the random effects."),
    "r2_tjur": ("Tjur's R²", "Tjur's R² is the mean fitted probability of successes less that of failures."),
    "auc": ("AUC", "AUC is the chance that a success has a higher fitted probability than a failure."),
}
ARNOLD = Reference(
    "Arnold 2010",
    "Arnold, T. W. (2010). Uninformative parameters and model selection using Akaike's Information "
    "Criterion. Journal of Wildlife Management, 74, 1175–1178.",
)
TJUR = Reference(
    "Tjur 2009",
    "Tjur, T. (2009). Coefficients of determination in logistic regression models – a new proposal: "
    "the coefficient of discrimination. The American Statistician, 63, 366–372.",
)

Row = dict[str, Any]


def prepare(source: Source) -> Content | None:
    described = _rows(source.summary.details, "effect_models")
    if not described:
        return None
    bests = {name for group in source.sets for name in group.ranked["model"].head(1)}
    ranking = source.summary.tables["ranking"]
    ranked = {
        row["model"]: row for row in records(ranking[ranking["model"].isin([m["model"] for m in described])])
    }
    models = [_model(source, about, ranked[about["model"]]) for about in described]
    # A best model with no predictors says nothing, so the next one is opened too.
    telling = [model["name"] for model in models if model["statements"]]
    for model in models:
        model["open"] = model["name"] in bests or (model["name"] in telling[:1] and bests.isdisjoint(telling))
    fits = [
        row for row in _detailed_rows(source, "fit") if any(row.get(name) is not None for name in MEASURES)
    ]
    detailed = sum(bool(model["detail"]) for model in source.models.values())
    return {
        "models": models,
        "more": detailed - len(models),
        "measures": _measures(fits),
        "roc": _roc(source, fits),
    }


def _rows(frames: Any, name: str, model: str | None = None) -> list[Row]:
    if name not in frames:
        return []
    frame = frames[name]
    return records(frame if model is None else frame[frame["model"] == model])


def _detailed_rows(source: Source, table: str) -> list[Row]:
    frame = source.summary.tables[table]
    return records(
        frame[frame["model"].isin([name for name, model in source.models.items() if model["detail"]])]
    )


def _arrays(source: Source, name: str, model: str) -> dict[str, np.ndarray] | None:
    frame = source.summary.details.get(name)
    if frame is None or not (own := (frame["model"] == model).to_numpy()).any():
        return None
    return {str(key): frame[key].to_numpy()[own] for key in frame.columns if key != "model"}


def _model(source: Source, about: Row, ranked: Row) -> Content:
    name, details = about["model"], source.summary.details
    standing = f"rank {numbers.count(ranked['rank'])}" if ranked["rank"] else "not ranked"
    return {
        "name": name,
        "standing": f"set {ranked['set']}, {standing}" if len(source.sets) > 1 else standing,
        "formula": ranked["formula"],
        "kind": source.kind_of(ranked),
        "note": reading_note(source, about),
        "statements": list(Wording(source, about).statements(_rows(details, "effect_statements", name))),
        "effects": _effect_figure(source, about),
        "coefficients": _coefficient_figure(source, about),
        "terms": _terms(source, name),
    }


def _effect_figure(source: Source, about: Row) -> object:
    name = about["model"]
    if (curves := _arrays(source, "effect_curves", name)) is None:
        return None
    panels = _rows(source.summary.details, "effect_panels", name)
    drawing = EffectChart(source, about, curves, _arrays(source, "effect_points", name))
    chart = drawing.draw(panels)
    caption = Text(tuple(_caption(source, about, panels, drawing)))
    return source.figure(f"effects-{name}", chart, caption)


def _caption(source: Source, about: Row, panels: list[Row], drawing: EffectChart) -> Iterator[object]:
    value = {"geometric": "Geometric means", "typical": "Back-transformed means", "mean": "Expected values"}
    pattern = "{value} under {model}, with {limits}."
    kind = value.get(about["measure"], "Probabilities") if not about["zero_kind"] else "Expected values"
    yield say(pattern, value=kind, model=Name(about["model"]), limits=limits_name(source, about))
    if about["zero_kind"]:
        yield " Each row gives the whole response, and then its two parts."
    if drawing.has_prediction:
        typical = " with the median number of trials" if about["measure"] == "share" else ""
        group = " in a new group" if about["mixed"] else ""
        yield f" Dashed limits should hold {source.spec.confidence * 100:g}% of new observations{typical}{group}."
    if about["several"]:
        yield " Other numeric predictors are at their means, and other factors are averaged over their levels."
    if about["mixed"]:
        yield " Random effects are at zero."
    for name, mean in json.loads(about["exposures"]):
        yield say(
            " In the offset, {x} is at its mean, {mean}.",
            x=source.label(name),
            mean=numbers.significant(mean),
        )
    if about["rows_shown"]:
        yield " Points are " + ("the shares observed in bins of rows" if about["binned"] else "the data")
        if about["rows_shown"] < about["rows"]:
            yield f" (a random {numbers.count(about['rows_shown'])} of {numbers.count(about['rows'])} rows)"
        is_adjusted = any(panel["adjusted"] for panel in panels)
        yield (
            ", adjusted to the values at which the other predictors are shown (partial residuals)."
            if is_adjusted
            else "."
        )
    if drawing.hidden:
        yield f" {numbers.counted(drawing.hidden, 'adjusted point')} far off the scale {'is' if drawing.hidden == 1 else 'are'} left out."
    if np.isnan(drawing.curves["conf_low"]).any():
        yield " What the data cannot estimate is left blank, and a value at a boundary has no limits."
    if undrawn := json.loads(about["undrawn"]):
        yield say(
            " There is no room to draw {names}.", names=listed([source.label(name) for name in undrawn])
        )


def _coefficient_figure(source: Source, about: Row) -> object:
    name = about["model"]
    rows = _rows(source.summary.details, "effect_coefficients", name)
    if len(rows) < 2:
        return None
    pattern = "Coefficients of {model}, with {limits}."
    if source.spec.confidence > 0.85:
        pattern += " Thick lines are 85% limits"
        pattern += (
            ": a single coefficient that AIC favours excludes zero at about that level."
            if about["method"] == "ml"
            else "."
        )
    if any(row["per_sd"] for row in rows):
        pattern += (
            " Those of numbers are per standard deviation (SD), so that different units can be compared."
        )
    if any(":" in row["term"] for row in rows):
        pattern += " A predictor in an interaction has its own coefficient only where the other is zero or at its first level."
    if len(rows) > MOST_COEFFICIENTS:
        pattern += f" The first {MOST_COEFFICIENTS} of {len(rows):,} are drawn."
    chart = coefficient_chart(source, rows[:MOST_COEFFICIENTS], source.colour(name))
    return source.figure(
        f"coefficients-{name}", chart, say(pattern, model=Name(name), limits=limits_name(source, about))
    )


def _terms(source: Source, model: str) -> Table | None:
    every = _rows(source.summary.tables, "terms", model)
    if not (rows := every[:MOST_TERMS]):
        return None
    statistic = ["chisq" if row["f"] is None else "f" for row in rows]
    tests = [
        f"Wald, {'F' if column == 'f' else 'χ²'}"
        if row["test"] == "Wald"
        else TEST_NAMES.get(row["test"], row["test"])
        for row, column in zip(rows, statistic, strict=True)
    ]
    columns = [
        Column("Term dropped", [source.label(row["term"]) for row in rows], "name"),
        Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]),
        Column(
            "Statistic", [numbers.fixed(row[column]) for row, column in zip(rows, statistic, strict=True)]
        ),
        Column("df", numbers.degrees(row["df"] for row in rows)),
        Column("Test", tests, "text"),
    ]
    notes: list[object] = [
        "Each term is tested with all the others kept. One that lies in an interaction is not tested alone."
    ]
    if model in _spared(source):
        pattern = (
            "Refitting this model many times would be slow, so {spared}. Name it under {key} to have them."
        )
        lacks = (
            "its tests are Wald's and it has no profile limits"
            if rows[0]["test"] == "Wald"
            else "it has no profile limits"
        )
        pattern = (
            pattern.replace("to have them", "for refitted tests and limits")
            if rows[0]["test"] == "Wald"
            else pattern
        )
        notes.append(say(pattern, spared=lacks, key=Name("report.detail")))
    if len(every) > MOST_TERMS:
        notes.append(say("All {count} are in {file}.", count=len(every), file=Name("terms.csv")))
    return Table(f"Tests of the terms of {model}", columns, notes)


def _spared(source: Source) -> set[str]:
    return {row["model"] for row in _rows(source.summary.details, "unprofiled")}


def _measures(fits: list[Row]) -> Table | None:
    shown = [name for name in MEASURES if any(row.get(name) is not None for row in fits)]
    if all(row.get("r2") is not None for row in fits):
        shown = shown[:2]  # in a linear model the others repeat R²
    if not fits:
        return None
    columns = [Column("Model", [Name(row["model"]) for row in fits], "name")]
    columns += [
        Column(MEASURES[name][0], [numbers.fixed(row.get(name), 3) for row in fits]) for name in shown
    ]
    notes = [MEASURES[name][1] for name in shown if MEASURES[name][1]]
    notes.append("All are measured on the rows fitted, so they flatter larger models: do not choose by them.")
    return Table("Variation accounted for", columns, notes)


def _roc(source: Source, fits: list[Row]) -> object:
    areas = {row["model"]: numbers.fixed(row["auc"], 3) for row in fits if row.get("auc") is not None}
    curves = {name: curve for name in list(areas)[:MOST_CURVES] if (curve := _arrays(source, "roc", name))}
    caption = "ROC curves in the rows fitted. A model that tells successes from failures bends towards the top left."
    return source.figure("roc", roc_chart(source, curves, areas), caption) if curves else None


def methods(source: Source) -> Iterator[Text | str]:
    tables, details = source.summary.tables, source.summary.details
    names = {"F": "F tests", "chi-square": "likelihood-ratio tests", "Wald": "Wald tests"}
    if "terms" in tables and (
        tests := [names.get(test, f"{test} tests") for test in tables["terms"]["test"].unique()]
    ):
        yield f"Each term that lay in no interaction was tested with the others kept, by {' or '.join(tests)}."
    if panels := _rows(details, "effect_panels"):
        if any(about["several"] for about in _rows(details, "effect_models")):
            residuals = any(panel["adjusted"] for panel in panels) and "effect_points" in details
            yield (
                "Effects were plotted with the other numeric predictors at their means and the other factors "
                f"averaged over their levels{', over partial residuals' if residuals else ''}."
            )
    counts = (
        details["effect_coefficients"]["model"].value_counts() if "effect_coefficients" in details else ()
    )
    if source.spec.confidence > 0.85 and len(counts) and max(counts) > 1:
        yield say(
            "Coefficient plots also show 85% limits, which agree with selection by AIC ({r}).", r=ARNOLD
        )
    if "auc" in tables["fit"] and tables["fit"]["auc"].notna().any():
        pattern = "Discrimination was measured in the rows fitted, by the area under the ROC curve and Tjur's R² ({r})."
        yield say(pattern, r=TJUR)
