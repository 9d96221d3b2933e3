"""The tests between nested candidates."""

from glmflow.report import numbers
from glmflow.report.labels import split_outside
from glmflow.report.sets import Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import Name, say

MOST_ROWS = 100
TEST_NAMES = {"F": "F", "chi-square": "χ²", "boundary": "χ², boundary"}
BOUNDARY_NOTE = (
    "Boundary: the smaller model sets a parameter to the edge of its range, such as a variance to zero. "
    "The p-value allows for that, by an equal mixture of χ² on df − 1 and on df."
)


def prepare(source: Source) -> Content | None:
    tests = source.summary.tables.get("tests")
    if tests is None or tests.empty:
        return None
    rows = records(tests.head(MOST_ROWS))
    columns = [
        Column("Smaller", [_name(source, row["reduced"], row["full"]) for row in rows], "name"),
        Column("Larger", [_name(source, row["full"], row["reduced"]) for row in rows], "name"),
        Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]),
        Column("Statistic", [numbers.fixed(row["f" if row["test"] == "F" else "chisq"]) for row in rows]),
        Column("df", _degrees(source, rows)),
        Column("Test", [TEST_NAMES.get(row["test"], row["test"] or numbers.DASH) for row in rows], "text"),
    ]
    if any(row.get("p_bootstrap") is not None for row in rows):
        columns.insert(3, Column("p, simulated", [numbers.proportion(row["p_bootstrap"]) for row in rows]))
    notes: list[object] = ["df counts the parameters that the larger model adds."]
    if any(row["test"] == "F" for row in rows):
        notes.append("For F, its residual df follow.")
    if any(row["test"] == "boundary" for row in rows):
        notes.append(BOUNDARY_NOTE)
    notes += first_of(MOST_ROWS, len(tests), "tests.csv")
    return {"table": Table("Tests between nested models", columns, notes)}


def _name(source: Source, name: str, other: str) -> object:
    """The neighbours of the best dredged model are named by the term in which they differ from it."""
    if source.models.get(name, {}).get("named") or source.models.get(other, {}).get("named"):
        return Name(name)
    own, theirs = (set(split_outside(text, " + ")) - {"0", "1"} for text in (name, other))
    if name in source.bests:
        return "the best"
    if other not in source.bests or len(own ^ theirs) != 1:
        return Name(name)
    (term,) = own ^ theirs
    return say("the best {how} {term}", how="with" if term in own else "without", term=source.label(term))


def _degrees(source: Source, rows: list[Row]) -> list[str]:
    fit = source.summary.tables["fit"]
    residual = dict(zip(fit["model"], fit["df_residual"], strict=True))
    added = numbers.degrees(row["df"] for row in rows)
    left = numbers.degrees(residual.get(row["full"]) for row in rows)
    return [f"{a}, {b}" if row["test"] == "F" else a for row, a, b in zip(rows, added, left, strict=True)]
