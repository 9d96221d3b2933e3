"""What each detailed model says: sentences, effect plots, coefficients, the tests of its terms, and R²."""

import json
from collections.abc import Iterator

import numpy as np

from glmflow.inference.effects.coefficients import AIC_LEVEL
from glmflow.report import numbers
from glmflow.report.effect_words import Wording, limits_name, reading_note
from glmflow.report.figures.effects import EffectChart, coefficient_chart, roc_chart
from glmflow.report.formulas import INTERCEPT
from glmflow.report.paper.references import ARNOLD
from glmflow.report.sets import Row
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import Name, Reference, Text, listed, say

MOST_COEFFICIENTS = 40
MOST_TERMS = 60
MOST_CURVES = 4
TEST_NAMES = {"chi-square": "Likelihood ratio, χ²"}
VALUES = {
    "geometric": "Geometric means",
    "typical": "Back-transformed means",
    "mean": "Expected values",
    "proportion": "Expected proportions",
}
MEASURES = {
    "r2": ("R²", "R² is the share of the variance accounted for, after any transform of the response."),
    "r2_adjusted": ("Adjusted R²", ""),
    "r2_deviance": ("Deviance R²", "Deviance R² is the share of the null model's deviance accounted for."),
    "r2_lr": ("Cox–Snell R²", "Cox–Snell R² compares likelihoods with the null model's."),
    "r2_marginal": ("Marginal R²", "Marginal R² counts the fixed effects alone."),
    "r2_conditional": ("Conditional R²", "Conditional R² adds the random effects."),
    "r2_tjur": ("Tjur's R²", "Tjur's R² is the mean fitted probability of successes less that of failures."),
    "auc": ("AUC", "AUC is the chance that a success has a higher fitted probability than a failure."),
}
TJUR = Reference(
    "Tjur 2009",
    "Tjur, T. (2009). Coefficients of determination in logistic regression models – a new proposal: "
    "the coefficient of discrimination. The American Statistician, 63, 366–372.",
)
DEFINITIONS: dict[str, object] = {
    "r2": "R²",
    "r2_deviance": "the share of the null deviance explained",
    "r2_lr": "Cox and Snell's likelihood-ratio R²",
    "r2_tjur": say("the coefficient of discrimination ({r})", r=TJUR),
    "auc": "the area under the ROC curve",
}


def prepare(source: Source) -> Content | None:
    described = source.rows("effect_models")
    if not described:
        return None
    bests = set(source.bests)
    ranked = {row["model"]: row for row in source.rows("ranking", [about["model"] for about in described])}
    models = [_model(source, about, ranked[about["model"]]) for about in described]
    # A best model with no predictors says nothing, so the next one is opened too.
    telling = [model["name"] for model in models if model["statements"]]
    for model in models:
        model["open"] = model["name"] in bests or (model["name"] in telling[:1] and bests.isdisjoint(telling))
    fits = [
        row
        for row in source.rows("fit", source.detailed)
        if any(row.get(name) is not None for name in MEASURES)
    ]
    return {
        "models": models,
        "more": len(source.detailed) - len(models),
        "measures": _measures(fits, any("offset(" in row["formula"] for row in ranked.values())),
        "roc": _roc(source, fits),
    }


def _arrays(source: Source, name: str, model: str) -> dict[str, np.ndarray] | None:
    frame = source.summary.details.get(name)
    if frame is None or not (own := (frame["model"] == model).to_numpy()).any():
        return None
    return {str(key): frame[key].to_numpy()[own] for key in frame.columns if key != "model"}


def _model(source: Source, about: Row, ranked: Row) -> Content:
    name = about["model"]
    settled = _settled_by_profiles(source, name)
    wording = Wording(source, about, settled)
    return {
        "name": name,
        "settled": listed([source.label(term) for term in settled]) if settled else None,
        "standing": source.standing(ranked),
        "formula": ranked["formula"],
        "kind": source.kind_of(ranked),
        "note": reading_note(source, about),
        "statements": list(wording.statements(source.rows("effect_statements", [name]))),
        "effects": _effect_figure(source, about),
        "coefficients": _coefficient_figure(source, about),
        "terms": _terms(source, name, about["interacts"]),
    }


def _settled_by_profiles(source: Source, model: str) -> list[str]:
    """The slopes whose profile limits exclude zero though Wald's do not, as happens near separation."""

    def is_settled(row: Row) -> bool:
        ends = [row.get(key) for key in ("conf_low", "conf_high", "profile_low", "profile_high")]
        return (
            None not in ends
            and row["conf_low"] * row["conf_high"] < 0 < row["profile_low"] * row["profile_high"]
        )

    rows = source.rows("coefficients", [model])
    return [
        row["term"] for row in rows if row["part"] == "mean" and row["term"] != INTERCEPT and is_settled(row)
    ]


def _effect_figure(source: Source, about: Row) -> object:
    name = about["model"]
    if (curves := _arrays(source, "effect_curves", name)) is None:
        return None
    panels = source.rows("effect_panels", [name])
    drawing = EffectChart(source, about, curves, _arrays(source, "effect_points", name))
    chart = drawing.draw(panels)
    caption = Text((*_caption(source, about, drawing), *_about_points(about, panels, drawing.hidden)))
    return source.figure(f"effects-{name}", chart, caption)


def _caption(source: Source, about: Row, drawing: EffectChart) -> Iterator[object]:
    kind = "Expected values" if about["zero_kind"] else VALUES.get(about["measure"], "Probabilities")
    pattern = "{kind} under {model}, with {limits}."
    yield say(pattern, kind=kind, model=Name(about["model"]), limits=limits_name(source, about))
    if "zero" in drawing.views and about["zero_kind"]:
        yield " Each row gives the whole response, and then its two parts."
    if about["mean_trials"]:
        yield f" All are for a row of {numbers.counted(int(about['mean_trials']), 'trial')}."
    if about["has_scale"]:
        yield " The latent score is in units of its spread where the dispersion part is zero."
    if drawing.has_prediction:
        has_trials = about["measure"] in ("share", "proportion") and not about["mean_trials"]
        trials = " with the median number of trials" if has_trials else ""
        group = " in a new group" if about["mixed"] else ""
        yield f" Dashed limits should hold {source.level} of new observations{trials}{group}."
    if about["several"]:
        yield f" Each panel has {_held([about])}."
    if about["mixed"]:
        yield " Random effects are at zero."
    for name, mean in json.loads(about["exposures"]):
        pattern = " In the offset, {x} is at its mean, {mean}."
        yield say(pattern, x=source.label(name), mean=numbers.significant(mean))
    if np.isnan(drawing.curves["conf_low"]).any():
        yield " What the data cannot estimate is left blank, and a value at a boundary has no limits."
    if undrawn := [source.label(name) for name in json.loads(about["undrawn"])]:
        yield say(" There is no room to draw all of {names}.", names=listed(undrawn))


def _held(models: list[Row]) -> str:
    ways = {
        "has_numbers": "other numeric predictors at their means",
        "has_factors": "other factors averaged equally over their levels",
    }
    return ", and ".join(way for key, way in ways.items() if any(about[key] for about in models))


def _about_points(about: Row, panels: list[Row], hidden: int) -> Iterator[str]:
    if not about["rows_shown"]:
        return
    yield " Points are " + ("the shares observed in bins of rows" if about["binned"] else "the data")
    if about["rows_shown"] < about["rows"]:
        yield f" (a random {numbers.count(about['rows_shown'])} of {numbers.count(about['rows'])} rows)"
    is_adjusted = any(panel["adjusted"] for panel in panels)
    yield ", adjusted to where the other predictors are held (partial residuals)." if is_adjusted else "."
    if hidden:
        yield f" Far off the scale and left out: {numbers.counted(hidden, 'adjusted point')}."


def _coefficient_figure(source: Source, about: Row) -> object:
    name = about["model"]
    rows = source.rows("effect_coefficients", [name])
    if len(rows) < 2:
        return None
    pattern = "Coefficients of {model}, with {limits}."
    if source.spec.confidence > AIC_LEVEL:
        pattern += " Thick lines are 85% limits"
        pattern += (
            ": roughly, AIC keeps a coefficient if these exclude zero."
            if about["method"] == "ml" and _ranks_by_aic(source)
            else "."
        )
    if any(row["per_sd"] for row in rows):
        pattern += " Slopes are per standard deviation (SD) of their predictor, to compare across units."
    if any(":" in row["term"] for row in rows):
        pattern += " In an interaction, each main effect holds only where the other is zero or its baseline."
    if len(rows) > MOST_COEFFICIENTS:
        pattern += f" The first {MOST_COEFFICIENTS} of {len(rows):,} are drawn."
    chart = coefficient_chart(source, rows[:MOST_COEFFICIENTS], about["link"], source.colour(name))
    return source.figure(
        f"coefficients-{name}", chart, say(pattern, model=Name(name), limits=limits_name(source, about))
    )


def _ranks_by_aic(source: Source) -> bool:
    return any("AIC" in group.criterion and len(group.ranked) for group in source.sets)


def _terms(source: Source, model: str, interacts: bool) -> Table | None:
    every = source.rows("terms", [model])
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
        "Each is tested with the others kept" + "; one inside an interaction is not tested" * interacts + "."
    ]
    if rows[0]["test"] == "F" and source.models[model]["family"] not in ("gaussian", "lognormal"):
        notes.append(
            "F takes the dispersion from the deviance, so it can differ a little from that under Tests."
        )
    if source.rows("unprofiled", [model]):
        spared = "these are Wald tests, and there are" if rows[0]["test"] == "Wald" else "there are"
        pattern = "To save time, {spared} no profile limits. To get them, name the model under {key}."
        notes.append(say(pattern, spared=spared, key=Name("report.detail")))
    notes += first_of(MOST_TERMS, len(every), "terms.csv")
    return Table(f"Tests of the terms of {model}", columns, notes)


def _shown_measures(fits: list[Row]) -> list[str]:
    """In a linear model the other measures repeat R²."""
    linear = [row for row in fits if row.get("r2") is not None]
    others = [row for row in fits if row.get("r2") is None]
    rows = {"r2": linear, "r2_adjusted": linear}
    return [name for name in MEASURES if any(row.get(name) is not None for row in rows.get(name, others))]


def _measures(fits: list[Row], has_offset: bool) -> Table | None:
    if not (shown := _shown_measures(fits)):
        return None
    columns = [Column("Model", [Name(row["model"]) for row in fits], "name")]
    columns += [
        Column(MEASURES[name][0], [numbers.fixed(row.get(name), 3) for row in fits]) for name in shown
    ]
    notes = [MEASURES[name][1] for name in shown if MEASURES[name][1]]
    if has_offset and "r2_tjur" not in shown:
        notes.append("No R² counts what an offset accounts for.")
    notes.append("All are measured on the rows fitted, so they flatter larger models.")
    return Table("Variation accounted for", columns, notes)


def _roc(source: Source, fits: list[Row]) -> object:
    areas = {row["model"]: numbers.fixed(row["auc"], 3) for row in fits if row.get("auc") is not None}
    curves = {name: curve for name in list(areas)[:MOST_CURVES] if (curve := _arrays(source, "roc", name))}
    caption = "ROC curves in the rows fitted. A model that sorts them well bends towards the top left."
    return source.figure("roc", roc_chart(source, curves, areas), caption) if curves else None


def methods(source: Source) -> Iterator[Text | str]:
    tables, details = source.summary.tables, source.summary.details
    described = source.rows("effect_models")
    if "terms" in tables:
        which = "Terms outside interactions" if any(about["interacts"] for about in described) else "Terms"
        kinds = (test.replace("chi-square", "likelihood-ratio") for test in tables["terms"]["test"].unique())
        yield f"{which} were tested with the others kept, by {' or '.join(kinds)} tests."
    if several := [about for about in described if about["several"]]:
        yield f"Effects were plotted with {_held(several)}."
    plotted = details.get("effect_coefficients")
    if source.spec.confidence > AIC_LEVEL and plotted is not None and plotted["model"].duplicated().any():
        reason = say(", which agree with selection by AIC ({r})", r=ARNOLD) if _ranks_by_aic(source) else ""
        yield say("Coefficient plots add 85% limits{reason}.", reason=reason)
    shown = _shown_measures(source.rows("fit", source.detailed))
    if names := [DEFINITIONS[name] for name in shown if name in DEFINITIONS]:
        yield say("Fit to the same rows was summarised by {names}.", names=listed(names, most=len(names)))
