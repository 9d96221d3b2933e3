"""The rows whose removal changes the winner, or the sign of an effect."""

from collections.abc import Iterator

import pandas as pd

from glmflow.report import numbers
from glmflow.report.sections.trust.common import Assessment, by_set, titled
from glmflow.report.sets import RankedSet, Row, records
from glmflow.report.source import Source
from glmflow.report.tables import Column, Table, cut_short
from glmflow.report.text import Name, Text, listed, say

MOST_LISTED = 8
MOST_COMPARED = 4
MOST_TERMS = 40


def _row_name(row: Row) -> Text:
    return say(
        "row {row} ({id})" if row.get("id") else "row {row}", row=row["row"], id=Name(row.get("id") or "")
    )


def _decisive(table: pd.DataFrame) -> pd.DataFrame:
    chosen = table[table["changes_winner"] | (table["signs_flipped"] > 0)]
    return chosen.sort_values(["changes_winner", "delta", "signs_flipped"], ascending=False, kind="stable")


def finding(group: RankedSet, table: pd.DataFrame) -> Text | None:
    """Such as "without row 17, `additive` wins"."""
    changing = int(table["changes_winner"].sum())
    if len(group.ranked) < 2 or table["best_model"].isna().all():
        return None
    if not changing:
        return say("no single row changes the winner")
    row = records(_decisive(table).head(1))[0]
    text = say("without {row}, {other} wins", row=_row_name(row), other=Name(row["best_model"]))
    if changing == 1:
        return text
    others = numbers.counted(changing - 1, "other row")
    return say("{text}, and {others} would also change the winner", text=text, others=others)


def parts(source: Source) -> Iterator[Assessment]:
    effects = {group.number: own for group, own in by_set(source, "influence_effects")}
    for group, table in by_set(source, "influence"):
        decisive, best = _decisive(table), Name(group.ranked["model"].iloc[0])
        rows, own = records(decisive.head(MOST_LISTED)), effects.get(group.number)
        found = finding(group, table)
        sentences = [
            say(
                "Each row was left out in turn: {found}." if found else "Each row was left out in turn.",
                found=found,
            )
        ]
        flipped = [] if own is None else own.loc[own["flips"], "term"].unique().tolist()
        pattern = (
            "One row can flip the sign of {terms} in {best}." if flipped else "None flips a sign in {best}."
        )
        sentences.append(say(pattern, terms=listed([source.label(term) for term in flipped]), best=best))
        if undecided := int(table["best_model"].isna().sum()):
            pattern = "For {rows}, no candidate could be ranked on the rest."
            sentences.append(say(pattern, rows=numbers.counted(undecided, "row")))
        tables = [_rows(source, group, rows, own, len(decisive))] if rows else []
        if own is not None:
            tables.append(_estimates(source, rows[:MOST_COMPARED], own))
        yield Assessment(titled(source, "Whether one row decides", group), sentences, tables)


def _rows(
    source: Source, group: RankedSet, rows: list[Row], effects: pd.DataFrame | None, total: int
) -> Table:
    def flips(row: int) -> object:
        if effects is None:
            return numbers.DASH
        terms = effects.loc[effects["flips"] & (effects["row"] == row), "term"]
        return listed([source.label(term) for term in terms]) if len(terms) else numbers.DASH

    columns = [
        Column("Without", [_row_name(row) for row in rows], "text"),
        Column("Winner", [Name(row["best_model"] or numbers.DASH) for row in rows], "name"),
        Column(f"Its lead, {group.delta_name}", [numbers.fixed(row["delta"]) for row in rows]),
        Column("Signs that flip", [flips(row["row"]) for row in rows], "text"),
    ]
    notes = [
        "The lead is over the best model of all rows. Under 2, the two were close anyway.",
        "Check such a row for a mistake, and report both results. Being influential is no reason to drop it.",
        *cut_short(len(rows), total, "such rows", "influence.csv"),
    ]
    return Table("Rows that change the conclusion", columns, notes)


def _estimates(source: Source, rows: list[Row], effects: pd.DataFrame) -> Table:
    without = [records(effects[effects["row"] == row["row"]].head(MOST_TERMS)) for row in rows]
    terms = without[0]
    cells = [
        numbers.aligned([term["estimate"], *(own[i]["estimate_without"] for own in without)])
        for i, term in enumerate(terms)
    ]
    names = [
        say(
            "{term}" if one["part"] == "mean" else "{term} ({part})",
            term=source.label(one["term"]),
            part=one["part"],
        )
        for one in terms
    ]
    headers = ["All rows", *(f"Without row {row['row']}" for row in rows)]
    columns = [Column("Term", names, "name")]
    columns += [Column(header, [own[j] for own in cells]) for j, header in enumerate(headers)]
    note = say(
        "Estimates of {model}; {file} has more.",
        model=Name(terms[0]["model"]),
        file=Name("influence_effects.csv"),
    )
    return Table("Estimates with and without those rows", columns, [note])
