"""The wide selection table of each set, and what each candidate is."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from glmflow.report import numbers
from glmflow.report.sets import RankedSet, records, status_words
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, from_note, listed, say

TOP_ROWS = 25
MOST_NAMED = 100
UNTABLED = "…"

Rows = list[dict[str, Any]]


def prepare(source: Source) -> Content:
    return {"sets": [_tables(source, group) for group in source.sets]}


def _tables(source: Source, group: RankedSet) -> Content:
    rows = _shown(source, group)
    return {
        "number": group.number,
        "response": source.label(group.response),
        "selection": _selection(source, group, rows),
        "candidates": _candidates(source, rows),
        "remarks": _remarks(rows),
    }


def _shown(source: Source, group: RankedSet) -> Rows:
    """The top of the set, then its named, null and global models wherever they rank."""
    top, rest = group.candidates.iloc[:TOP_ROWS], group.candidates.iloc[TOP_ROWS:]
    if rest.empty:
        return records(top)
    named = [name for name, model in source.models.items() if model["named"] and model["set"] == group.number]
    wanted = [name for name in (*named[:MOST_NAMED], group.null, group.largest) if name is not None]
    return records(top) + records(rest[rest["model"].isin(wanted)])


def _selection(source: Source, group: RankedSet, rows: Rows) -> Table:
    def each(column: str) -> list[Any]:
        return [row.get(column) for row in rows]

    weights = each("weight")
    columns = [
        Column("Rank", [numbers.count(rank) for rank in each("rank")]),
        Column("Model", [say("{m}{mark}", m=Name(row["model"]), mark=_mark(row)) for row in rows], "name"),
        Column(group.delta_name, [numbers.fixed(delta) for delta in each("delta")]),
        Column(
            "Weight", [numbers.proportion(w) for w in weights], "number weight", [w or 0 for w in weights]
        ),
        Column(group.criterion_column, [numbers.fixed(value) for value in each(group.criterion_column)]),
        Column("df", numbers.degrees(each("df"))),
    ]
    if any(loglik is not None for loglik in each("loglik")):
        columns.append(Column("Log-lik.", [numbers.fixed(loglik) for loglik in each("loglik")]))
    terms = list(_term_columns(source, each("model")))
    styles = ["best" if row["rank"] == 1 else "" if row["rank"] else "unranked" for row in rows]
    return Table("Ranking", columns + terms, list(_notes(group, rows, terms)), styles)


def _mark(row: dict[str, Any]) -> str:
    marks = ("†" if row["extends"] else "") + ("" if row["status"] == "ok" else "‡")
    return marks and f"\N{NO-BREAK SPACE}{marks}"


def _term_columns(source: Source, models: list[str]) -> Iterator[Column]:
    selection = source.summary.tables["selection"]
    names = list(selection.columns)
    tabled = {row["model"]: row for row in records(selection[selection["model"].isin(models)])}
    _fill_gaps(tabled, source.summary.tables["coefficients"])
    style = "number term first-term"
    for term in names[names.index("set") + 1 : names.index("df")]:
        values = [tabled[model][term] if model in tabled else UNTABLED for model in models]
        if all(value is None or value == UNTABLED for value in values):
            continue
        shown = numbers.aligned(None if isinstance(value, str) else value for value in values)
        cells = [
            v if isinstance(v, str) else "" if pd.isna(v) else s for v, s in zip(values, shown, strict=True)
        ]
        yield Column(source.label(term), cells, style)
        style = "number term"


def _fill_gaps(tabled: dict[str, dict[str, Any]], coefficients: pd.DataFrame) -> None:
    """Left blank, an infinite or aliased coefficient would look like a term that the model lacks."""
    noted = coefficients[coefficients["note"].notna() & coefficients["model"].isin(list(tabled))]
    for row in records(noted[noted["part"] == "mean"]):
        cells, quoted = tabled[row["model"]], f"`{row['term']}`"
        column = quoted if quoted in cells else row["term"]
        if column in cells and cells[column] is None:
            cells[column] = row["note"]


def _notes(group: RankedSet, rows: Rows, terms: list[Column]) -> Iterator[object]:
    if len(rows) < len(group.candidates):
        yield say(
            "{shown} of {all} candidates are shown; {file} has them all.",
            shown=len(rows),
            all=numbers.count(len(group.candidates)),
            file=Name("ranking.csv"),
        )
    if any("+" in term.cells for term in terms):
        yield "Under each term is its coefficient, or + for a factor, an offset or a term of several columns."
    elif terms:
        yield "Under each term is its coefficient."
    if any(UNTABLED in term.cells for term in terms):
        yield f"{UNTABLED} Too far down the ranking for its coefficients to be kept."
    if any(row["extends"] for row in rows):
        yield "† Adds to a simpler model that ranks higher."
    if any(row["status"] != "ok" for row in rows):
        yield "‡ The fit needs attention: see below."


def _candidates(source: Source, rows: Rows) -> Table | None:
    """The named models. A dredged one's name is already its formula."""
    rows = [row for row in rows if source.models.get(row["model"], {}).get("named")]
    if not rows:
        return None
    columns = [
        Column("Model", [Name(row["model"]) for row in rows], "name"),
        Column("Formula", [Name(row["formula"]) for row in rows], "prose"),
        Column("Family (link)", [f"{row['family']} ({row['link']})" for row in rows], "text"),
    ]
    weights = [source.models.get(row["model"], {}).get("weights") for row in rows]
    if any(weights):
        columns.append(Column("Row weights", [Name(w) if w else numbers.DASH for w in weights], "text"))
    if any(row["extends"] for row in rows):
        simpler = [Name(row["extends"]) if row["extends"] else "" for row in rows]
        columns.append(Column("Adds to", simpler, "name"))
    return Table("Candidates", columns)


def _remarks(rows: Rows) -> list[Content]:
    """Each status and note once, with the models that have it."""
    models = defaultdict(list)
    for row in rows:
        if row["note"] or row["status"] != "ok":
            models[row["status"], row["note"]].append(Name(row["model"]))
    return [
        {
            "models": listed(names, most=len(names)),
            "status": "" if status == "ok" else status_words(status),
            "note": from_note(note) or "",
        }
        for (status, note), names in models.items()
    ]
