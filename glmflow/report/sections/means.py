"""The estimated marginal means that the spec asks for, and their contrasts."""

from collections.abc import Iterator

import numpy as np

from glmflow.report import numbers
from glmflow.report.effect_words import Wording, value_text
from glmflow.report.figures import Axis, Chart
from glmflow.report.sets import Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import Reference, Text, say
from glmflow.spec.schema import Means

MOST_ROWS = 60
MOST_MODELS = 8
MOST_DRAWN = 3  # models
MEASURES = {
    "geometric": "These are geometric means.",
    "typical": "These are means of the transformed response, transformed back.",
    "blended": "Candidates of a transformed response contribute geometric or other back-transformed means.",
    "class": "These are expected class numbers, counting the classes from 1.",
}
SEARLE = Reference(
    "Searle et al. 1980",
    "Searle, S. R., Speed, F. M. & Milliken, G. A. (1980). Population marginal means in the linear model: "
    "an alternative to least squares means. The American Statistician, 34, 216–221.",
)


def prepare(source: Source) -> Content | None:
    return (
        {"requests": [_request(source, *item) for item in source.spec.means.items()]}
        if source.spec.means
        else None
    )


def _rows(source: Source, table: str, name: str) -> dict[tuple[str, int], tuple[list[Row], int]]:
    """The first rows of each model, and how many it has. Each set has its own `averaged`."""
    if (frame := source.summary.tables.get(table)) is None:
        return {}
    frame = frame[frame["name"] == name]
    keys = list(zip(frame["model"].tolist(), frame["set"].tolist(), strict=True))
    at: dict[tuple[str, int], list[int]] = {}
    for position, key in enumerate(keys):
        at.setdefault(key, []).append(position)
    return {key: (records(frame.iloc[own[:MOST_ROWS]]), len(own)) for key, own in at.items()}


def _request(source: Source, name: str, request: Means) -> Content:
    means, contrasts = _rows(source, "means", name), _rows(source, "contrasts", name)
    variables = list(dict.fromkeys((*request.vary, *request.at, *request.within)))
    kinds = {row["model"]: row for row in source.rows("effect_models")}
    keys = [key for k, key in enumerate(means) if k < MOST_MODELS or key[0] == "averaged"]
    firsts = {number: model for model, number in reversed(keys)}
    models = [
        {
            "name": model,
            "set": f"set {number}" if len(source.sets) > 1 else "",
            "open": firsts[number] == model,
            "means": _means(source, *means[model, number], variables, _measure(source, kinds, model, number)),
            "contrasts": _contrasts(source, *contrasts[model, number], request)
            if (model, number) in contrasts
            else None,
        }
        for model, number in keys
    ]
    drawn = {key: means[key][0] for key in keys if key[1] == keys[0][1]}
    return {
        "name": name,
        "models": models,
        "figure": _figure(source, name, drawn, variables, kinds) if drawn else None,
    }


def _measure(source: Source, kinds: dict[str, Row], model: str, number: int) -> str | None:
    """What a model's means are. An average is told by the described models of its set."""
    averaged = model not in source.models
    names = [name for name in kinds if (source.models[name]["set"] == number if averaged else name == model)]
    # A zero part makes any mean a plain expected value.
    measures = {
        "mean" if kinds[name]["zero_kind"] and kinds[name]["measure"] in MEASURES else kinds[name]["measure"]
        for name in names
    }
    if averaged and measures & {"geometric", "typical"}:
        return "blended"
    return measures.pop() if len(measures) == 1 else None


def _cell(row: Row, variable: str) -> str:
    value = row.get(f"`{variable}`", row.get(variable))
    return value if isinstance(value, str) else value_text(f"{value:.12g}")


def _limits(source: Source, rows: list[Row]) -> Column:
    return Column(source.limits_name, [numbers.limits(row) for row in rows])


def _means(source: Source, rows: list[Row], total: int, variables: list[str], measure: str | None) -> Table:
    columns = [Column(source.label(name), [_cell(row, name) for row in rows], "text") for name in variables]
    columns += [
        Column(
            "Probability" if measure in ("outcome", "share") else "Mean",
            [numbers.estimate(row) for row in rows],
        ),
        _limits(source, rows),
        Column("Std. error", [numbers.estimate(row, "std_error") for row in rows]),
    ]
    notes: list[object] = [MEASURES[measure]] if measure in MEASURES else []
    own = source.models.get(rows[0]["model"])
    blended = [model for model in source.models.values() if model["set"] == rows[0]["set"]]
    if trials := max((model["mean_trials"] for model in ([own] if own else blended)), default=0):
        notes.append(
            f"Under a hurdle they depend on the trials, and are for a row of {numbers.count(trials)}."
        )
    if rows[0]["model"] == "averaged":
        notes.append("Each candidate counts by its weight, and the limits allow for their disagreement.")
    if any(row["estimate"] is None for row in rows):
        notes.append("A dash marks a mean that needs what no row has, such as a combination of levels.")
    return Table(f"Means under {rows[0]['model']}", columns, notes + first_of(MOST_ROWS, total, "means.csv"))


def _contrasts(source: Source, rows: list[Row], total: int, request: Means) -> Table:
    of = rows[0].get("ratio_of")
    names = [
        row["contrast"].replace(" - ", " / " if of else f" {numbers.MINUS} ")
        if row["contrast"].count(" - ") == 1
        else row["contrast"]
        for row in rows
    ]
    columns = [
        Column(source.label(name), [_cell(row, name) for row in rows], "text") for name in request.within
    ]
    columns.append(Column("Contrast", names, "text"))
    if of:
        ratio, low, high = (
            [numbers.significant(row[key]) for row in rows] for key in ("ratio", "ratio_low", "ratio_high")
        )
        columns += [
            Column("Odds ratio" if of == "odds" else "Ratio", ratio),
            Column(source.limits_name, list(map(numbers.between, low, high))),
        ]
    else:
        columns += [Column("Difference", [numbers.estimate(row) for row in rows]), _limits(source, rows)]
    notes: list[object] = [] if of else ["Differences are on the model's own scale, like its coefficients."]
    if any(row["p_value"] is not None for row in rows):
        columns.append(Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]))
        if len({row["contrast"] for row in rows}) > 1:
            family = (
                ", separately for each level of " + " and ".join(str(source.label(x)) for x in request.within)
                if request.within
                else ""
            )
            notes.append(
                f"Limits and p-values are adjusted by Tukey's method for comparing every pair{family}."
            )
    return Table(
        f"Contrasts under {rows[0]['model']}", columns, notes + first_of(MOST_ROWS, total, "contrasts.csv")
    )


def _figure(
    source: Source,
    name: str,
    means: dict[tuple[str, int], list[Row]],
    variables: list[str],
    kinds: dict[str, Row],
) -> object:
    models = {model: rows for (model, _), rows in means.items()}
    shown = list(dict.fromkeys([*list(models)[: MOST_DRAWN - 1], list(models)[-1]]))
    first = models[shown[0]]
    varying = [one for one in variables if len({_cell(row, one) for row in first}) > 1]
    if not varying or len(first) > MOST_ROWS / 2:
        return None
    about = kinds.get(shown[0])
    response: object = source.label(about["response"]) if about else "Mean"
    if about and about["measure"] in ("outcome", "share"):
        response = f"Probability of {Wording(source, about).event()}"
    cells = [", ".join(_cell(row, one) for one in varying) for row in first]
    chart = Chart(columns=1)
    down = Axis(", ".join(str(source.label(one)) for one in varying), cells)
    panel = chart.panel(response, down, height=len(cells) * (18 + 8 * len(shown)))
    for k, model in enumerate(shown):
        at = np.arange(len(first)) + (k - (len(shown) - 1) / 2) * 0.25
        low, high, estimate = (
            np.array([row[key] for row in models[model]], float)
            for key in ("conf_low", "conf_high", "estimate")
        )
        panel.intervals(at, low, high, estimate, source.colour(model), horizontal=True)
        if len(shown) > 1:
            chart.key(model, source.colour(model))
    caption = f"Marginal means, with {source.limits_name}. Overlap of limits is no test of a difference."
    return source.figure(f"means-{name}", chart, caption)


def methods(source: Source) -> Iterator[Text | str]:
    tables = source.summary.tables
    if "means" not in tables or tables["means"].empty:
        return
    pattern = (
        "Estimated marginal means ({r}) weighted the levels of other factors equally, held other numeric "
        "predictors at their means, and were transformed back from the link scale."
    )
    yield say(pattern, r=SEARLE)
    if "contrasts" in tables and tables["contrasts"]["p_value"].notna().any():
        yield "They were compared in pairs on the link scale, with Tukey's adjustment for three or more."
    if (tables["means"]["model"] == "averaged").any():
        yield "Model-averaged means weighted each candidate's means on the scale of the response."
