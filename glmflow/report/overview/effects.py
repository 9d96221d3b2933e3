"""Each effect across the groups or responses, in one figure."""

import re
from collections.abc import Sequence

import numpy as np

from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.formulas import INTERCEPT
from glmflow.report.overview.cases import Cases
from glmflow.report.source import Source
from glmflow.selection.stack import CASE

MOST_PANELS = 12
MOST_NAMED = 40
MOST_DRAWN = 300


def effects_figure(source: Source, cases: Cases, names: Sequence[str]) -> Figure | None:
    table = source.summary.tables.get("averaged")
    if table is None:
        return None
    table = table[(table["kind"] == "full") & (table["set"] == 1) & (table["term"] != INTERCEPT)]
    baselines, numbers = source.summary.details["baselines"], cases.numbers(table)
    unlike = np.zeros(len(table), bool)
    for factor, own in baselines.groupby("factor")[CASE]:
        unlike |= np.isin(numbers, own) & table["term"].str.contains(
            f"(?:^|:){re.escape(str(factor))}."
        ).to_numpy(bool)
    table = table[~unlike]
    terms, named = table["term"].unique(), len(cases) <= MOST_NAMED
    chart = Chart(share_y=named)
    for term in terms[:MOST_PANELS]:
        rows = table[(table["term"] == term) & table["estimate"].notna()]
        if not named and len(rows):
            rows = rows.sort_values("estimate").iloc[
                np.unique(np.linspace(0, len(rows) - 1, MOST_DRAWN).round().astype(int))
            ]
        centre, low, high = (rows[column].to_numpy() for column in ("estimate", "conf_low", "conf_high"))
        shades = [colours.BLUE if clear else colours.GREY for clear in (low > 0) | (high < 0)]
        if named:
            panel = chart.panel(x=Axis("Coefficient"), y=Axis(levels=names), title=source.label(term))
            panel.rule(x=0)
            panel.intervals(cases.numbers(rows), low, high, centre, shades, horizontal=True)
        elif len(rows):
            at = (np.arange(len(rows)) + 0.5) / len(rows)
            panel = chart.panel(
                x=Axis(f"Share of {cases.noun}s", percent=True, limits=(0, 1)),
                y=Axis("Coefficient"),
                title=source.label(term),
            )
            panel.intervals(at, low, high, None, shades, width=0.8, fit=False)
            panel.line(at, centre, colours.INK)
            panel.rule(y=0)
    also = ", as are those against another baseline level" if unlike.any() else ""
    caption = (
        f"Each coefficient's full model average and its {source.limits_name}, on the scale of the best "
        f"model's link. Blue limits exclude zero; among many {cases.noun}s, some do so by chance. "
        "A lone dot at zero means that models with the term have little weight, not that it has no effect. "
        f"Infinite estimates are left out{also}."
    )
    more = (
        f" The first {MOST_PANELS} of {len(terms)} coefficients are shown."
        if len(terms) > MOST_PANELS
        else ""
    )
    order = "" if named else f" The {cases.noun}s are sorted by their estimates."
    return source.figure("effects-overview", chart, caption + order + more)
