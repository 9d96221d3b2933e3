"""Coefficients averaged over the candidates of each set, and the sums of weights."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from glmflow.report import numbers
from glmflow.report.figures.subsets import averaged_coefficients
from glmflow.report.figures.svg import Figure
from glmflow.report.formulas import INTERCEPT
from glmflow.report.labels import split_outside
from glmflow.report.paper import references
from glmflow.report.sets import RankedSet, Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import Name, Text, listed, say

MOST_ROWS = 60
MOST_DRAWN = 40


def prepare(source: Source) -> Content | None:
    sets = [_content(source, group, counts) for group, counts in _averaged(source) if counts["alike"] > 1]
    return {"sets": sets, "several": len(source.sets) > 1} if sets else None


def warnings(source: Source) -> Iterator[Text]:
    if any(_wanted(source, counts) and _cautions(source, group) for group, counts in _averaged(source)):
        yield say(
            "Some averaged coefficients may mislead, as their meaning changes from one model to the next."
        )


def methods(source: Source) -> Iterator[Text]:
    rule, averaged = source.spec.average, _averaged(source)
    alike = [(group, counts) for group, counts in averaged if counts["alike"] > 1]
    predicted = bool(averaged) and "predictions" in source.summary.tables
    if not (alike or predicted):
        return
    which = "all ranked candidates"
    if rule.delta is not None:
        which = f"the candidates less than {rule.delta:g} from the best"
    elif rule.cum_weight is not None:
        which = f"the best candidates up to a cumulative weight of {rule.cum_weight:g}"
    pattern = "Model averaging used " + which
    pattern += ", without those that only add to a better one ({arnold})" if rule.nested == "drop" else ""
    stacked = all(group.criterion == "LOO" for group, _ in averaged)
    weight = "stacking weight" if stacked else "weight"
    is_whole = all(counts["averaged"] == len(group.ranked) for group, counts in averaged)
    pattern += f", each by its {weight}." if is_whole else f", with their {weight}s rescaled to sum to one."
    if alike:
        pattern += " Full averages count an absent coefficient as zero, and their standard errors include "
        pattern += "the variance between models" + ("." if stacked else " ({burnham}).")
    if any(counts["alike"] < counts["averaged"] for _, counts in alike):
        pattern += (
            " Coefficients were averaged only over candidates that shared the best one's family, link, "
        )
        pattern += "response scale, offset, kind of zero part, ordinal dispersion formula (if any) "
        pattern += "and coding of factors."
    pattern += " Predictions were averaged on the scale of the response." if predicted else ""
    yield say(pattern, arnold=references.ARNOLD, burnham=references.BURNHAM_2004)


def paper_tables(source: Source) -> list[Table]:
    """The averages that the spec asks for, each with its sums of weights."""
    tables = []
    for group, counts in _averaged(source):
        if counts["alike"] > 1 and _wanted(source, counts):
            full, conditional, importance = _frames(source, group)
            models = f"{counts['alike']:,} models of {source.label(group.response)}"
            over = f"Averaged over {models}, on the best one's scale."
            if len(full):
                tables.append(
                    replace(
                        _table(source, full, conditional),
                        notes=[over, *first_of(MOST_ROWS, len(full), "averaged.csv")],
                    )
                )
            if sums := _importance(source, group, importance):
                tables.append(replace(sums, notes=sums.notes[1:]))
    return tables


def _frames(source: Source, group: RankedSet) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The set's full and conditional averages, and its sums of weights."""
    averaged, importance = (source.summary.tables[name] for name in ("averaged", "importance"))
    own = averaged[averaged["set"] == group.number]
    return (
        own[own["kind"] == "full"],
        own[own["kind"] == "conditional"],
        importance[importance["set"] == group.number],
    )


def _averaged(source: Source) -> list[tuple[RankedSet, Row]]:
    found = ((group, source.averaging(group)) for group in source.sets)
    return [(group, counts) for group, counts in found if counts and counts["averaged"] > 1]


def _wanted(source: Source, counts: Row) -> bool:
    """A few named models are usually read one by one, so their averages start folded."""
    return bool(counts["dredged"]) or "average" in source.spec.model_fields_set


def _content(source: Source, group: RankedSet, counts: Row) -> Content:
    full, conditional, importance = _frames(source, group)
    wanted = _wanted(source, counts)
    return {
        "number": group.number,
        "response": source.label(group.response),
        "open": wanted,
        "models": numbers.counted(counts["alike"], "model"),
        "weight": "all" if counts["alike"] == len(group.ranked) else numbers.percent(counts["alike_weight"]),
        "unlike": numbers.counted(counts["averaged"] - counts["alike"], "other model")
        if counts["alike"] < counts["averaged"]
        else "",
        "cautions": _cautions(source, group),
        "interacts": _has_optional_interaction(importance),
        "table": _table(source, full, conditional) if len(full) else None,
        "figure": _figure(source, group, full, conditional) if wanted else None,
        "importance": _importance(source, group, importance),
    }


def _has_optional_interaction(importance: pd.DataFrame) -> bool:
    """Whether some of the averaged models have one of an interaction's main effects without it."""
    models = dict(zip(importance["term"], importance["n_models"], strict=True))
    return any(
        models.get(main, 0) > count for term, count in models.items() for main in split_outside(term, ":")
    )


def _table(source: Source, full: pd.DataFrame, conditional: pd.DataFrame) -> Table:
    columns = [Column("Term", [source.label(term) for term in full["term"].head(MOST_ROWS)], "name")]
    for header, table in (("Full average", full), ("Conditional", conditional)):
        rows = records(table.head(MOST_ROWS))
        columns += [
            Column(header, [numbers.estimate(row) for row in rows]),
            Column(source.limits_name, [numbers.limits(row) for row in rows]),
        ]
    notes: list[object] = [
        "The full average counts a coefficient as zero in models that lack it, and is the one to report. The "
        "conditional one leaves those models out, and so overstates weak effects."
    ]
    if full["estimate"].isna().any():
        notes.append(f"{numbers.DASH} Infinite in at least one model.")
    return Table("Averaged coefficients", columns, notes + first_of(MOST_ROWS, len(full), "averaged.csv"))


def _figure(source: Source, group: RankedSet, full: pd.DataFrame, conditional: pd.DataFrame) -> Figure | None:
    drawn = ((full["term"] != INTERCEPT) & full["estimate"].notna()).to_numpy()
    if not 0 < drawn.sum() <= MOST_DRAWN:
        return None
    chart = averaged_coefficients(
        [source.label(t) for t in full["term"][drawn]], full[drawn], conditional[drawn]
    )
    caption = f"Averages with their {source.limits_name}. Each is in its own predictor's units."
    return source.figure(f"averaged-{group.number}" if len(source.sets) > 1 else "averaged", chart, caption)


def _importance(source: Source, group: RankedSet, importance: pd.DataFrame) -> Table | None:
    rows = records(importance.head(MOST_ROWS))
    sums = [row["sum_of_weights"] for row in rows]
    columns = [
        Column("Term", [source.label(row["term"]) for row in rows], "name"),
        Column("Sum of weights", [numbers.proportion(total) for total in sums], "number weight", sums),
        Column("Models", [numbers.count(row["n_models"]) for row in rows]),
    ]
    note = (
        "A sum of weights is not an effect size: it is the support for having the term at all. Pure noise "
        "often reaches 0.3 to 0.5, and a term that is in more of the models starts ahead."
    )
    notes = [note, *first_of(MOST_ROWS, len(importance), "importance.csv")]
    if (counts := source.averaging(group)) and counts["alike"] < len(group.ranked):
        notes.append("Candidates left out of the average do not count: the other weights are rescaled.")
    return Table("Sums of weights", columns, notes) if rows else None


def _cautions(source: Source, group: RankedSet) -> list[Text]:
    rows = [row for row in source.rows("averaging_cautions") if row["set"] == group.number]
    pairs = [
        say(
            "{a} with {b} (r = {r})", a=Name(row["term"]), b=Name(row["other"]), r=numbers.fixed(row["value"])
        )
        for row in rows
        if row["kind"] == "collinear"
    ]
    uncentred = list(dict.fromkeys(row["term"] for row in rows if row["kind"] == "uncentred"))
    cautions = []
    if pairs:
        pattern = (
            "Some predictors are collinear: {pairs}. The coefficient of one means something else when the "
        )
        pattern += "other is in the model, so its average is hard to read. Average predictions instead"
        pattern += ", or keep them apart with {mend}." if source.spec.dredge else "."
        cautions.append(say(pattern, pairs=listed(pairs), mend=Name("max_correlation: 0.7")))
    if uncentred:
        pattern = (
            "{names} {verb} in an interaction but not centred. In models with the interaction, the other "
        )
        pattern += (
            "main effect holds only at zero, so its average mixes two meanings. Write {mend} in the formulas."
        )
        names = listed([Name(name) for name in uncentred])
        verb = "is" if len(uncentred) == 1 else "are"
        cautions.append(say(pattern, names=names, verb=verb, mend=Name(f"scale({uncentred[0]})")))
    return cautions
