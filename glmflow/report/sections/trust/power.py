"""The power curve."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.sections.trust.common import MOST_ROWS, Assessment, run_of
from glmflow.report.source import Source
from glmflow.report.tables import Column, Table, cut_short
from glmflow.report.text import Name, Text, listed, say

ENOUGH = 0.8
MOST_CURVES = 6
MOST_SIZES = 8


def basis(source: Source) -> Text:
    """The model that was simulated, with what the spec assumes of it."""
    asked = source.spec.validation and source.spec.validation.power
    assumed = [
        say("{name} = {value}", name=Name(name), value=f"{value:g}".replace("-", numbers.MINUS))
        for name, value in (asked.coefficients.items() if asked else ())
    ]
    pattern = "{model}, assuming {assumed}" if assumed else "{model} as it was fitted"
    model = Name(source.summary.tables["power"]["model"].iloc[0])
    return say(pattern, model=model, assumed=listed(assumed, most=MOST_ROWS))


def parts(source: Source) -> Iterator[Assessment]:
    table, run = source.summary.tables.get("power"), run_of(source, "power")
    if table is None or run is None:
        return
    curves = {str(term): own for term, own in table.groupby("term", sort=False)}
    sentence = say(
        "New studies were simulated from {basis}, {count} times at each size. "
        "Power is the share in which a term has p < 0.05.",
        basis=basis(source),
        count=numbers.count(table["simulations"].iloc[0]),
    )
    figure = _figure(source, dict(list(curves.items())[:MOST_CURVES]))
    yield Assessment(
        "How many rows a new study needs", [sentence], [_table(source, curves, run["unit"])], figure
    )


def _needed(curve: pd.DataFrame) -> str:
    """The least size tried from which power stays at 80% or more."""
    enough = np.logical_and.accumulate(curve["power"].to_numpy()[::-1] >= ENOUGH)[::-1]
    return f"{curve['n'].iloc[int(enough.argmax())]:,}" if enough.any() else f"over {curve['n'].iloc[-1]:,}"


def _table(source: Source, curves: dict[str, pd.DataFrame], unit: str) -> Table:
    shown = dict(list(curves.items())[: 3 * MOST_ROWS])
    first, whole = next(iter(shown.values())), source.summary.tables["power"]
    places = np.unique(np.linspace(0, len(first) - 1, MOST_SIZES).round().astype(int))
    columns = [Column("Term", [source.label(term) for term in shown], "name")]
    columns += [
        Column(
            f"{first['n'].iloc[i]:,} rows", [numbers.share(own["power"].iloc[i]) for own in shown.values()]
        )
        for i in places
    ]
    columns.append(Column(f"Rows for {ENOUGH:.0%}", [_needed(own) for own in shown.values()]))
    notes: list[object] = [f"Monte-Carlo errors are at most {100 * whole['mc_error'].max():.1f} points."]
    if unit:
        groups = listed([numbers.count(first["n_groups"].iloc[i]) for i in places], most=MOST_SIZES)
        rows = listed([numbers.count(round(first["mean_rows"].iloc[i])) for i in places], most=MOST_SIZES)
        pattern = "The rows come as {groups} whole, new groups of {unit}, which on average hold {rows} rows."
        notes.append(say(pattern, groups=groups, unit=Name(unit), rows=rows))
    if untested := int(whole["untested"].sum()):
        notes.append(f"{numbers.counted(untested, 'test')} could not be made; each counts as a miss.")
    notes.append(
        "Effects estimated from a small study, and chosen for being large, promise too much: "
        "assume the smallest that would matter."
    )
    return Table("Power", columns, notes + cut_short(len(shown), len(curves), "terms", "power.csv"))


def _figure(source: Source, curves: dict[str, pd.DataFrame]) -> object:
    if len(next(iter(curves.values()))) < 2:
        return None
    chart = Chart(columns=1)
    panel = chart.panel(x=Axis("Rows", whole=True), y=Axis("Power", limits=(0, 1.03), percent=True))
    panel.rule(y=ENOUGH)
    for k, (term, own) in enumerate(curves.items()):
        n, power, reach = own["n"], own["power"], 2 * own["mc_error"]
        panel.band(n, (power - reach).clip(0), (power + reach).clip(upper=1), colours.series(k))
        panel.line(n, power, colours.series(k), label=str(source.label(term)))
        panel.points(n, power, colours.series(k), 6, 1)
    caption = "Bands are two Monte-Carlo errors either side. The dashed line is the customary aim of 80%."
    return source.figure("power", chart, caption)
