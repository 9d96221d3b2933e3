"""The winners of subsamples, and the limits from the bootstrap."""

from collections.abc import Iterator

import pandas as pd

from glmflow.report import numbers
from glmflow.report.findings import best_named
from glmflow.report.sections.trust.common import MOST_ROWS, Assessment, by_set, run_of, titled, units
from glmflow.report.sets import RankedSet, records
from glmflow.report.source import Source
from glmflow.report.tables import Column, Table, cut_short
from glmflow.report.text import Name, Text, listed, say

MOST_EFFECTS = 60


def wins(source: Source, group: RankedSet, table: pd.DataFrame) -> Text | None:
    """Such as "`full` wins 58% of subsamples"."""
    if len(group.ranked) < 2 or table["selected"].isna().all():
        return None
    best, shares = group.ranked["model"].iloc[0], dict(zip(table["model"], table["selected"], strict=True))
    if pd.isna(shares[best]):
        return say("{best} has too many parameters to compete in subsamples", best=best_named(best))
    words = {0: "none of the", 1: "all"}.get(shares[best]) or f"{numbers.share(shares[best])} of"
    text = say("{best} wins {words} subsamples", best=best_named(best), words=words)
    if shares[top := table["model"].iloc[int(table["selected"].argmax())]] > shares[best]:
        text = say("{text} and {top} wins {most}", text=text, top=Name(top), most=numbers.share(shares[top]))
    if any(own is group for own, _ in by_set(source, "cramped_subsamples")):
        return say(
            "{text}, but they hold too few rows to be fair to {best}", text=text, best=best_named(best)
        )
    return text


def subsample_parts(source: Source) -> Iterator[Assessment]:
    if (run := run_of(source, "subsamples")) is None:
        return
    terms = {group.number: own for group, own in by_set(source, "selected_terms")}
    for group, table in by_set(source, "validation"):
        if len(group.ranked) < 2:
            continue
        found = wins(source, group, table)
        method = say(
            "The candidates were ranked again on {draws}, each of {size} of the {all} {units}.",
            draws=numbers.counted(run["draws"], "random subsample"),
            size=numbers.count(run["size"]),
            all=numbers.count(run["units"]),
            units=units(run),
        )
        sentences = [method, say("There, {found}.", found=found) if found else "None of them had a winner."]
        tables = [_winners(group, table, run["draws"])] if found else []
        by_term = [_terms(source, terms[group.number])] if group.number in terms else []
        title = titled(source, "Which model wins on part of the data", group)
        if "validation" in source.spec.model_fields_set:
            yield Assessment(title, sentences, tables + by_term)
        else:
            yield Assessment(title, sentences, tables, folded=by_term)


def _winners(group: RankedSet, table: pd.DataFrame, draws: int) -> Table:
    table = table[table["model"].isin(group.ranked["model"].head(1)) | (table["selected"] > 0)]
    shown = table.iloc[sorted({0, *(-table["selected"].to_numpy()).argsort(kind="stable")[:MOST_ROWS]})]
    ranked = group.ranked[group.ranked["model"].isin(shown["model"])]
    shares = shown["selected"].tolist()
    columns = [
        Column("Model", [Name(name) for name in shown["model"]], "name"),
        Column(
            "Subsamples won",
            [numbers.share(one) for one in shares],
            bars=shown["selected"].fillna(0).tolist(),
        ),
        Column("Rank on all rows", [numbers.count(rank) for rank in ranked["rank"]]),
        Column("Weight", [numbers.proportion(weight) for weight in ranked["weight"]]),
    ]
    notes: list[object] = [
        f"Each share is good to about ±{max(1, round(100 / draws**0.5))} points or better.",
        "Fewer rows favour smaller models, so a large one wins less often here than in a new study.",
        *cut_short(len(shown), len(table), "winners", "validation.csv"),
    ]
    if len(table) < len(group.ranked):
        notes.append("The other candidates never won.")
    return Table("Winners of the subsamples", columns, notes)


def _terms(source: Source, table: pd.DataFrame) -> Table:
    rows = records(table.head(2 * MOST_ROWS))
    shares = [row["selected"] for row in rows]
    columns = [
        Column("Term", [source.label(row["term"]) for row in rows], "name"),
        Column("In the winner", [numbers.share(one) for one in shares], bars=shares),
        Column("In the best model", ["yes" if row["in_best"] else "no" for row in rows], "text"),
    ]
    return Table(
        "How often each term is in the winner",
        columns,
        cut_short(len(rows), len(table), "terms", "selected_terms.csv"),
    )


def bootstrap_parts(source: Source) -> Iterator[Assessment]:
    if (run := run_of(source, "bootstrap")) is None:
        return
    for group, table in by_set(source, "bootstrap"):
        alike = table["candidates"].iloc[0]
        seldom = (table[["estimate", "conf_low", "conf_high"]] == 0).all(axis=1)
        if not (rows := records(table[~seldom].head(MOST_EFFECTS))):
            continue
        columns = [Column("Term", [source.label(row["term"]) for row in rows], "name")]
        columns += [
            Column("Best model", [numbers.estimate(row) for row in rows]),
            Column(source.limits_name, [numbers.limits(row) for row in rows]),
            Column("Std. error", [numbers.estimate(row, "std_error") for row in rows]),
        ]
        notes: list[object] = [
            "A term that a winner lacks counts as zero: a limit of exactly 0 means it is often left out."
        ]
        if any(row["resamples"] < run["draws"] for row in rows):
            columns.append(Column("Resamples", [numbers.count(row["resamples"]) for row in rows]))
            notes.append("A resample that could not estimate a coefficient is left out of its row.")
        if any(
            row[key] is None for row in rows for key in ("estimate", "conf_low", "conf_high", "std_error")
        ):
            notes.append("A dash stands where estimates were infinite, or too few.")
        if seldom.any():
            pattern = "Too seldom chosen to have limits, which does not show that they are zero: {terms}."
            notes.append(say(pattern, terms=listed([source.label(term) for term in table["term"][seldom]])))
        if alike < len(group.ranked):
            notes.append(
                f"The choice was among the {alike:,} of {len(group.ranked):,} candidates "
                "whose coefficients are on the best model's scale."
            )
        notes += cut_short(len(rows), int((~seldom).sum()), "coefficients", "bootstrap.csv")
        sentence = say(
            "The usual limits take the best model as given. For these, it was chosen again in each of "
            "{draws} of the {units}.",
            draws=numbers.counted(run["draws"], "bootstrap resample"),
            units=units(run),
        )
        title = titled(source, "Limits that allow for the choice of model", group)
        yield Assessment(title, [sentence], [Table("Bootstrap limits", columns, notes)])
