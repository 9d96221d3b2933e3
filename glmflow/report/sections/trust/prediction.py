"""How well each candidate predicts rows that it did not see."""

from collections.abc import Iterator

import pandas as pd

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart
from glmflow.report.sections.trust.common import MOST_ROWS, Assessment, by_set, run_of, titled
from glmflow.report.sets import RankedSet, Row, records
from glmflow.report.source import Source
from glmflow.report.tables import Column, Table, cut_short
from glmflow.report.text import Name, Text, from_note, listed, say

CLEAR_ERRORS = 2
SMALL_GAP = 4  # below this the standard error is unreliable (Sivula et al. 2020, arXiv:2008.10296)


def scheme(run: Row) -> Text:
    if run["unit"]:
        return say("each of the {n} groups of {name}", n=numbers.count(run["draws"]), name=Name(run["unit"]))
    return say("each row" if run["draws"] == run["units"] else "each of {n} random folds", n=run["draws"])


def _close(row: Row) -> bool:
    return bool(-row["elpd_diff"] < max(SMALL_GAP, CLEAR_ERRORS * (row["elpd_diff_se"] or 0)))


def finding(table: pd.DataFrame) -> Text | None:
    if table["elpd"].count() < 2:
        return None
    best, *others = records(table[table["elpd"].notna()].sort_values("elpd", ascending=False, kind="stable"))
    doubt = ", though not clearly" if any(map(_close, others)) else ""
    return say("{best} predicts held-out rows best" + doubt, best=Name(best["model"]))


def parts(source: Source) -> Iterator[Assessment]:
    if (run := run_of(source, "cross_validation")) is None:
        return
    for group, table in by_set(source, "validation"):
        scored = table[table["rows_scored"].notna()].sort_values("elpd", ascending=False, kind="stable")
        unscored = records(table[table["note"].str.startswith("Not scored", na=False)])
        if not len(scored) and not unscored:
            continue
        rows = records(
            scored[(scored.index.isin(scored.index[:MOST_ROWS])) | (scored.index == table.index[0])]
        )
        sentences = [
            say("The candidates were fitted without {fold} in turn, and predicted it.", fold=scheme(run))
        ]
        sentences += _verdict(records(scored[scored["elpd"].notna()]))
        if rows and (lost := run["units"] - rows[0]["rows_scored"]):
            pattern = "Every score leaves out {rows} whose level occurs in no other fold."
            sentences.append(say(pattern, rows=numbers.counted(lost, "row")))
        sentences += [
            say("{model}: {note}", model=Name(row["model"]), note=from_note(row["note"].replace("N", "n", 1)))
            for row in unscored[:3]
        ]
        if len(unscored) > 3:
            sentences.append(say("Nor were {n} more scored.", n=numbers.count(len(unscored) - 3)))
        tables = [_table(rows, len(scored))] if rows else []
        yield Assessment(
            titled(source, "Which model predicts best", group),
            sentences,
            tables,
            _figure(source, group, rows),
        )


def _verdict(rows: list[Row]) -> list[Text]:
    if len(rows) < 2:
        return []
    close = [Name(row["model"]) for row in rows[1:] if _close(row)]
    pattern = (
        "{best} predicts best, but not clearly better than {close}."
        if close
        else "{best} clearly predicts best."
    )
    return [say(pattern, best=Name(rows[0]["model"]), close=listed(close))]


def _table(rows: list[Row], total: int) -> Table:
    def filled(key: str) -> bool:
        return any(row[key] is not None for row in rows)

    headers = {"elpd": "elpd", "elpd_se": "SE", "elpd_diff": "Difference", "elpd_diff_se": "Its SE"}
    columns = [Column("Model", [Name(row["model"]) for row in rows], "name")]
    columns += [
        Column(h, [numbers.fixed(row[key]) for row in rows]) for key, h in headers.items() if filled(key)
    ]
    notes: list[object] = [
        "elpd is the log-likelihood of the held-out rows: higher is better. A difference is clear if it "
        f"is over {SMALL_GAP}, and also over {CLEAR_ERRORS} of its standard errors."
        if filled("elpd")
        else "Quasi families have no likelihood, and so no elpd."
    ]
    if separated := [Name(row["model"]) for row in rows if (row["note"] or "").startswith("Separated")]:
        pattern = "Some folds gave {models} infinite estimates; a miss there makes elpd arbitrarily low."
        notes.append(say(pattern, models=listed(separated)))
    if filled("rmse"):
        columns.append(Column("RMSE", numbers.aligned(row["rmse"] for row in rows)))
        notes.append("RMSE is the typical error of a prediction, in the response's units.")
    if filled("auc"):
        columns.append(Column("AUC", [numbers.fixed(row["auc"], 3) for row in rows]))
        notes.append("AUC is the chance that a success gets a higher prediction than a failure.")
    return Table("Cross-validation", columns, notes + cut_short(len(rows), total, "models", "validation.csv"))


def _figure(source: Source, group: RankedSet, rows: list[Row]) -> object:
    rows = [row for row in rows if row["elpd_diff_se"] is not None]
    if len(rows) < 3:
        return None
    chart = Chart(columns=1)
    panel = chart.panel(
        x="Difference in elpd from the best predictor", y=Axis(levels=[r["model"] for r in rows])
    )
    panel.rule(x=0)
    for place, row in enumerate(rows):
        gap, reach = row["elpd_diff"], CLEAR_ERRORS * row["elpd_diff_se"]
        panel.intervals(place, gap - reach, gap + reach, gap, source.colour(row["model"]), horizontal=True)
    caption = (
        "Bars are two standard errors either side. One that reaches the dashed line may predict as well."
    )
    return source.figure(titled(source, "cross-validation", group), chart, caption)
