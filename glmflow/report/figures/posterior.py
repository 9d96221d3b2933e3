"""Charts of a posterior: densities, traces and predictive checks."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Panel

LOW_PANEL = 110
SOURCES = {"prior": "Prior", "posterior": "Posterior"}
HISTOGRAM_BINS = 20
FENCE = 3  # interquartile ranges


def density_chart(densities: pd.DataFrame, titles: Sequence[object], colour: str) -> Chart:
    chart = Chart(columns=3)
    for _, own in densities.groupby("parameter"):
        top = 1.15 * own["posterior"].max()
        y = Axis(limits=(0, top or None), ticks={}, grid=False)
        panel = chart.panel(y=y, title=titles[own["parameter"].iloc[0]], height=LOW_PANEL)
        panel.band(own["value"], 0, own["posterior"], colour)
        panel.line(own["value"], own["posterior"], colour)
        panel.line(own["value"], own["prior"], colours.DARK_GREY, 1.5, dashed=True, fit=False)
    chart.key("posterior", colour, "line")
    chart.key("prior", colours.DARK_GREY, "line", dashed=True)
    return chart


def trace_chart(traces: pd.DataFrame, titles: Sequence[object]) -> Chart:
    chart = Chart(columns=3)
    for parameter in traces["parameter"].unique():
        own = traces[traces["parameter"] == parameter]
        panel = chart.panel(x=Axis("Draw", whole=True, grid=False), title=titles[parameter], height=LOW_PANEL)
        chains, draws, values = (own[name].to_numpy() for name in ("chain", "draw", "value"))
        for chain in np.unique(chains).tolist():
            colour = colours.series(chain - 1)
            panel.line(draws[chains == chain], values[chains == chain], colour, 0.7, opacity=0.7)
            chart.key(f"chain {chain}", colour, "line")
    return chart


def predictive_chart(frames: dict[str, pd.DataFrame], label: Callable[[str], object], colour: str) -> Chart:
    """The prior on the left and the posterior on the right, with a row for each kind of check."""
    chart, response = Chart(columns=2), label(frames["shares"]["response"].iloc[0])
    for kind in ("shares", "values", "groups"):
        for source, title in SOURCES.items() if kind in frames else ():
            own = frames[kind][frames[kind]["source"] == source]
            if kind == "shares":
                _shares(chart, own, response, f"{title}: distribution", colour)
            elif kind == "values":
                lead = frames["statistics"].iloc[0]
                x, y = str(lead["statistic"]).capitalize(), Axis("Simulations", whole=True, limits=(0, None))
                panel = chart.panel(x, y, f"{title}: {lead['statistic']}", height=150)
                _statistic(panel, own["value"].to_numpy(), lead["observed"], colour)
            else:
                _groups(chart, own, response, f"{title}: by {label(own['column'].iloc[0])}", colour)
    chart.key("data", colours.INK)
    chart.key("simulated", colour, "boxes")
    return chart


def _shares(chart: Chart, shares: pd.DataFrame, response: object, title: str, colour: str) -> None:
    classes = shares["label"].tolist() if shares["label"].iloc[0] else []
    at = np.arange(len(shares)) if classes else shares["position"].to_numpy()
    y = Axis("Share of rows", limits=(0, None), percent=True)
    panel = chart.panel(Axis(response, levels=classes), y, title, height=170)
    panel.boxes(
        at - 0.3 * (at[1] - at[0]), shares["low"], at + 0.3 * (at[1] - at[0]), shares["high"], colour, 0.35
    )
    panel.points(at, shares["observed"], colours.INK, 5, 1)


def _statistic(panel: Panel, values: np.ndarray, observed: float, colour: str) -> None:
    """A prior's long tails would leave a single bar, so the end bins gather them."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    reach = FENCE * (upper - lower) or np.inf
    ends = np.clip([lower - reach, upper + reach], values.min(), values.max())
    low, high = min(ends[0], observed), max(ends[1], observed)
    margin = (high - low) / 100 or max(abs(low), 1) / 100
    edges = np.linspace(low - margin, high + margin, HISTOGRAM_BINS + 1)
    # A share moves in steps, and bins that held one step or two by turns would look ragged.
    distinct = np.unique(values[(values >= low) & (values <= high)])
    if len(distinct) > 1 and (step := np.diff(distinct).min()) > (high - low) / (10 * HISTOGRAM_BINS):
        width = step * np.ceil((high - low) / HISTOGRAM_BINS / step)
        edges = np.arange(distinct[0] - step / 2, distinct[-1] + width, width)
    counts = np.histogram(np.clip(values, low, high), edges)[0]
    gap = (edges[1] - edges[0]) / 20
    panel.boxes(edges[:-1] + gap, 0, edges[1:] - gap, counts, colour, 0.35)
    panel.rule(x=observed, colour=colours.INK, dashed=False)


def _groups(chart: Chart, groups: pd.DataFrame, response: object, title: str, colour: str) -> None:
    at = np.arange(len(groups))
    panel = chart.panel(f"Mean of {response}", Axis(levels=groups["level"].tolist()), title)
    panel.boxes(groups["low"], at - 0.25, groups["high"], at + 0.25, colour, 0.35)
    panel.points(groups["observed"], at, colours.INK, 6, 1)
