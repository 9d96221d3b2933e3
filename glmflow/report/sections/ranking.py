"""The wide selection table of each set, and what each candidate is."""

from collections import defaultdict
from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.findings import named_or_ranked
from glmflow.report.formulas import term_cells
from glmflow.report.sets import RankedSet, Row, records, status_words
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, cut_short
from glmflow.report.text import Name, from_note, say

TOP_ROWS = 15
MOST_NAMED = 100
UNTABLED = "…"

Rows = list[Row]


def prepare(source: Source) -> Content:
    by_loo = any(group.criterion == "LOO" for group in source.sets)
    return {"sets": [_tables(source, group) for group in source.sets], "by_loo": by_loo}


def _tables(source: Source, group: RankedSet) -> Content:
    rows = shown(source, group)
    return {
        "number": group.number,
        "response": source.label(group.response),
        "selection": _selection(source, group, rows),
        "candidates": _candidates(source, rows),
        "remarks": _remarks(rows),
    }


def shown(source: Source, group: RankedSet) -> Rows:
    """The top of the set, then its named, null and global models wherever they rank."""
    top, rest = group.candidates.iloc[:TOP_ROWS], group.candidates.iloc[TOP_ROWS:]
    if rest.empty:
        return records(top)
    named = [name for name, model in source.models.items() if model["named"] and model["set"] == group.number]
    wanted = [name for name in (*named[:MOST_NAMED], group.null, group.largest) if name is not None]
    return records(top) + records(rest[rest["model"].isin(wanted)])


def figure_columns(group: RankedSet, rows: Rows) -> dict[str, Column]:
    """The columns that have a number in any row."""
    weights = [row["weight"] for row in rows]

    def column(header: str, name: str) -> Column:
        return Column(header, [numbers.fixed(row.get(name)) for row in rows])

    columns = {
        "delta": column(group.delta_name, "delta"),
        "delta_se": column("Its SE", "delta_se"),
        "weight": Column(
            "Weight", list(map(numbers.proportion, weights)), "number weight", [w or 0 for w in weights]
        ),
        "criterion": column(group.criterion, group.criterion),
        "elpd": column("elpd", "elpd_loo"),
        "df": Column("df", numbers.degrees(row["df"] for row in rows)),
        "loglik": column("Log-lik.", "loglik"),
    }
    return {name: own for name, own in columns.items() if set(own.cells) != {numbers.DASH}}


def _selection(source: Source, group: RankedSet, rows: Rows) -> Table:
    columns = [*_identities(source, group, rows), *figure_columns(group, rows).values()]
    terms = list(_term_columns(source, [row["model"] for row in rows]))
    styles = ["best" if row["rank"] == 1 else "" if row["rank"] else "unranked" for row in rows]
    for position in range(1, len(rows)):
        if (rows[position]["rank"] or 0) > (rows[position - 1]["rank"] or 0) + 1:
            styles[position] = "after-gap"
    return Table("Ranking", columns + terms, list(_notes(group, rows, terms)), styles)


def _identities(source: Source, group: RankedSet, rows: Rows) -> list[Column]:
    """Where all are dredged, the columns of terms say all that the names would."""
    named = [source.models.get(row["model"], {}).get("named") for row in rows]
    tabled = all(row["model"] in source.models and row["rank"] for row in rows)
    roles = {group.largest: " (global)", group.null: " (null)"}
    marks = [
        ("" if own else roles.get(row["model"], "")) + _mark(row)
        for row, own in zip(rows, named, strict=True)
    ]
    ranks = Column("Rank", [numbers.count(row["rank"]) for row in rows])
    if tabled and not any(named):
        return [ranks, Column("", marks, "text")]
    names = [
        say("{name}{mark}", name=Name(row["model"]), mark=mark) for row, mark in zip(rows, marks, strict=True)
    ]
    return [ranks, Column("Model", names, "name")]


def _mark(row: Row) -> str:
    marks = ("†" if row["extends"] else "") + ("" if row["status"] == "ok" else "‡")
    return marks and f"\N{NO-BREAK SPACE}{marks}"


def _term_columns(source: Source, models: list[str]) -> Iterator[Column]:
    cells = term_cells(source.summary, models)
    tabled = dict(zip(cells.index, records(cells), strict=True))
    style = "number term first-term"
    for term in map(str, cells.columns):
        values = [tabled[model][term] if model in tabled else UNTABLED for model in models]
        if all(value is None or value == UNTABLED for value in values):
            continue
        texts = numbers.aligned(None if isinstance(value, str) else value for value in values)
        filled = [
            v if isinstance(v, str) else "" if v is None else s for v, s in zip(values, texts, strict=True)
        ]
        yield Column(source.label(term), filled, style)
        style = "number term"


def _notes(group: RankedSet, rows: Rows, terms: list[Column]) -> Iterator[object]:
    yield from cut_short(len(rows), len(group.candidates), "candidates", "ranking.csv")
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
        Column("Formula", [Name(source.specification(row)) for row in rows], "prose"),
        Column("Family", [source.family_of(row) for row in rows], "text"),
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
            models[row["status"], row["note"]].append(row)
    return [
        {
            "models": named_or_ranked(
                [r["model"] for r in own], [r["rank"] for r in own], len(own), len(own)
            ),
            "status": "" if status == "ok" else status_words(status),
            "note": from_note(note) or "",
        }
        for (status, note), own in models.items()
    ]
