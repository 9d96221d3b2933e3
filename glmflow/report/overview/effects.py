"""Each effect across the groups or responses, in one figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.report.figures import Axis, Chart, Panel, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.overview.cases import Cases
from glmflow.report.source import Source
from glmflow.selection.stack import CASE
from glmflow.terms.design import INTERCEPT

MOST_PANELS = 12
MOST_NAMED = 40
MOST_DRAWN = 300
TALLEST_OPENING = 320  # pixels: a taller figure would push the warnings off the first screen


@dataclass(frozen=True)
class AcrossFacts:
    figure: Figure

    @property
    def fits_opening(self) -> bool:
        return self.figure.page.height <= TALLEST_OPENING


@dataclass(frozen=True)
class AcrossCaption:
    noun: str
    limits_name: str
    omits_other_baselines: bool
    is_sorted: bool
    shown: int  # coefficients, of `total`
    total: int


@dataclass(frozen=True)
class Averages:
    """The full averages of the first set's mean, but for any that are against another baseline."""

    table: pd.DataFrame
    omits_other_baselines: bool


def comparable_averages(source: Source, cases: Cases) -> Averages | None:
    table = source.summary.tables.get("averaged")
    if table is None:
        return None
    table = table[(table["kind"] == "full") & (table["set"] == 1) & (table["term"] != INTERCEPT)]
    table = table[(table["part"] == "mean") & table["estimate"].notna()]
    unlike = _against_another_baseline(source, cases, table)
    return None if unlike.all() else Averages(table[~unlike], bool(unlike.any()))


def across_facts(
    source: Source, cases: Cases, names: Sequence[str], averages: Averages
) -> AcrossFacts | None:
    table = averages.table
    terms = table["term"].unique()
    is_named = len(cases) <= MOST_NAMED

    words = source.wording("overview")
    chart = Chart(share_y=is_named)
    estimates = Axis(words.coefficient_axis())
    order = _by_response(cases)
    listed = Axis(levels=[names[number] for number in order])
    for term in terms[:MOST_PANELS]:
        rows = table[table["term"] == term]
        if is_named:
            places = np.argsort(order)[cases.numbers(rows)]
            _draw_named(chart.panel(estimates, listed, source.label(term)), places, rows)
        else:
            shares = Axis(words.share_axis(cases.noun), percent=True, limits=(0, 1))
            _draw_sorted(chart.panel(shares, estimates, source.label(term)), rows)
    caption = AcrossCaption(
        noun=cases.noun,
        limits_name=source.limits_name,
        omits_other_baselines=averages.omits_other_baselines,
        is_sorted=not is_named,
        shown=min(len(terms), MOST_PANELS),
        total=len(terms),
    )
    figure = source.figure("effects-overview", chart, words.across_caption(caption))
    return AcrossFacts(figure) if figure else None


def _against_another_baseline(source: Source, cases: Cases, averaged: pd.DataFrame) -> Mask:
    """A case that lacks a factor's first level has coefficients of the same name, and another meaning."""
    numbers = cases.numbers(averaged)
    unlike = np.zeros(len(averaged), bool)
    for factor, own_cases in source.summary.details["baselines"].groupby("factor")[CASE]:
        terms = [term for term in averaged["term"].unique() if _is_level_of(source, term, str(factor))]
        unlike |= np.isin(numbers, own_cases) & averaged["term"].isin(terms).to_numpy()
    return unlike


def _is_level_of(source: Source, coefficient: str, factor: str) -> bool:
    return any(variable == factor and level for variable, level in source.labels.factors(coefficient))


def _by_response(cases: Cases) -> Index:
    """The cases' numbers, with each response's groups together."""
    if "response" not in cases.keys:
        return np.arange(len(cases))
    return np.argsort(pd.factorize(cases.labels["response"])[0], kind="stable")


def _draw_named(panel: Panel, places: Index, rows: pd.DataFrame) -> None:
    centre, low, high = _estimates(rows)
    panel.rule(x=0)
    panel.intervals(places, low, high, centre, _shades(low, high), horizontal=True)


def _draw_sorted(panel: Panel, rows: pd.DataFrame) -> None:
    evenly_spaced = np.unique(np.linspace(0, len(rows) - 1, MOST_DRAWN).round().astype(int))
    centre, low, high = _estimates(rows.sort_values("estimate").iloc[evenly_spaced])
    shares = (np.arange(len(centre)) + 0.5) / len(centre)
    panel.intervals(shares, low, high, None, _shades(low, high), width=0.8, fit=False)
    panel.line(shares, centre, colours.INK)
    panel.rule(y=0)


def _estimates(rows: pd.DataFrame) -> tuple[Array, Array, Array]:
    return rows["estimate"].to_numpy(), rows["conf_low"].to_numpy(), rows["conf_high"].to_numpy()


def _shades(low: Array, high: Array) -> list[str]:
    return [colours.BLUE if excludes_zero else colours.GREY for excludes_zero in (low > 0) | (high < 0)]
