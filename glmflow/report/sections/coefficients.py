"""Each model's estimates, in the order of the ranking. Only the models in detail start unfolded."""

import math
from collections import defaultdict
from typing import Any

from glmflow.report import numbers
from glmflow.report.sets import records, status_words
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, say

MOST_FOLDED = 30
MOST_ROWS = 200
PARAMETERS = ("sigma", "shape", "theta", "phi", "power", "nu")
NOTES = {
    "aliased": "Aliased: the columns before this one already determine it, so it has no estimate.",
    "infinite": "Infinite: the likelihood keeps rising as this coefficient moves away from zero.",
}

Row = dict[str, Any]


def prepare(source: Source) -> Content | None:
    tables = source.summary.tables
    folded = [name for name, model in source.models.items() if model["named"] and not model["detail"]]
    wanted = [name for name, model in source.models.items() if model["detail"]] + folded[:MOST_FOLDED]

    def rows_of(table: str) -> list[Row]:
        return records(tables[table][tables[table]["model"].isin(wanted)])

    estimates = defaultdict(list)
    for row in rows_of("coefficients"):
        estimates[row["model"]].append(row)
    fits = {row["model"]: row for row in rows_of("fit")}
    models = [
        _model(source, row, estimates[row["model"]], fits.get(row["model"], {}))
        for row in rows_of("ranking")
        if row["model"] in estimates
    ]
    return {"models": models, "more": len(source.models) > len(wanted)} if models else None


def _model(source: Source, ranked: Row, estimates: list[Row], fit: Row) -> Content:
    standing = f"rank {numbers.count(ranked['rank'])}" if ranked["rank"] else "not ranked"
    return {
        "name": ranked["model"],
        "formula": ranked["formula"],
        "kind": source.kind_of(ranked),
        "standing": f"set {ranked['set']}, {standing}" if len(source.sets) > 1 else standing,
        "status": "" if ranked["status"] == "ok" else status_words(ranked["status"]),
        "open": bool(source.models[ranked["model"]]["detail"]),
        "table": _table(source, ranked, estimates, fit),
    }


def _table(source: Source, ranked: Row, estimates: list[Row], fit: Row) -> Table:
    rows = estimates[:MOST_ROWS]

    def to_error(column: str) -> list[str]:
        return [numbers.to_error(row[column], row["std_error"]) for row in rows]

    limits = zip(to_error("conf_low"), to_error("conf_high"), strict=True)
    columns = [
        Column("Term", [source.label(row["term"]) for row in rows], "name"),
        Column(
            "Estimate", [row["note"] or text for row, text in zip(rows, to_error("estimate"), strict=True)]
        ),
        Column(
            f"{source.spec.confidence * 100:g}% limits",
            [numbers.DASH if low == high == numbers.DASH else f"{low} to {high}" for low, high in limits],
        ),
        Column("Std. error", to_error("std_error")),
        Column(_statistic_name(rows), [numbers.fixed(row["statistic"]) for row in rows]),
        Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]),
    ]
    if any(row["part"] != "mean" for row in rows):
        columns.insert(0, Column("Part", [row["part"] for row in rows], "text"))
    notes: list[object] = [text for note, text in NOTES.items() if any(row["note"] == note for row in rows)]
    if ranked["family"] == "lognormal":
        notes.append("Estimates are on the scale of the response's logarithm.")
    if parameters := _parameters(ranked, fit):
        notes.append(parameters)
    if len(estimates) > MOST_ROWS:
        pattern = "The first {shown} of {all} are shown; {file} has them all."
        notes.append(
            say(pattern, shown=MOST_ROWS, all=numbers.count(len(estimates)), file=Name("coefficients.csv"))
        )
    return Table(f"Coefficients of {ranked['model']}", columns, notes)


def _statistic_name(rows: list[Row]) -> str:
    kinds = {"z" if math.isinf(row["df"]) else "t" for row in rows if row["df"] is not None}
    return " or ".join(sorted(kinds)) or "Statistic"


def _parameters(ranked: Row, fit: Row) -> str:
    names = (*PARAMETERS, "dispersion") if ranked["family"].startswith("quasi") else PARAMETERS
    values = [f"{name} = {numbers.significant(fit[name])}" for name in names if fit.get(name) is not None]
    return f"Also estimated: {', '.join(values)}." if values else ""
