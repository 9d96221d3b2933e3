"""The tables `effects` and `effect_sizes`: what the effect plots draw, and what the sentences say."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from glmflow.inference.effects.panels import PanelPlan
from glmflow.inference.frames import Rows
from glmflow.language.factors import iso_labels

VALUES = ("estimate", "conf_low", "conf_high")
MEASURES = {"difference": "difference", "ratio": "ratio", "odds": "odds ratio", "other": "difference"}


def plotted_values(curves: Rows, panels: Sequence[PanelPlan], response: str, classes: Sequence[str]) -> Rows:
    """From the `curves` of one view. A curve of an ordered class's probability is a line of the response."""
    levels: list[str | None] = []
    lines: list[str | None] = []
    for panel in panels:
        count = len(panel.position)
        if panel.x.has_levels:
            levels += [panel.x.labels[at] for at in panel.position.astype(np.intp)]
        else:
            levels += iso_labels(panel.position) if panel.x.variable.is_date else [None] * count
        lines += [panel.lines.labels[at] for at in panel.line] if panel.lines else [None] * count
    own = [panels[number] for number in curves["panel"].tolist()]
    of_classes = curves["view"] == "classes"
    where = [_conditions((focus.title, focus.labels[at]) for focus, at in panel.fixed) for panel in panels]
    return {
        "model": curves["model"],
        "plot": [None] * len(own),
        "panel": curves["panel"] + 1,
        "quantity": "class" if of_classes else curves["view"],
        "variable": [panel.x.title for panel in own],
        "value": np.where([level is None for level in levels], curves["x"], np.nan),
        "level": levels,
        "line_variable": response if of_classes else [panel.lines and panel.lines.title for panel in own],
        "line": classes[curves["line"]] if of_classes else lines,
        "where": [where[number] for number in curves["panel"].tolist()],
        **{name: curves.get(name) for name in (*VALUES, "pred_low", "pred_high", "note")},
    }


def effect_sizes(statement: Rows) -> Rows | None:
    """Its comparisons, if it makes any. Where no one number holds, `effects` has the values."""
    form = statement["form"]
    if form not in ("level", "step", "factor", "span"):
        return None
    return {
        "model": statement["model"],
        "part": statement["part"],
        "variable": statement["variable"],
        "from": statement.get("baseline", [None] * len(statement["where"])),
        "to": statement.get("level", [None] * len(statement["where"])),
        "plus": statement["step"] if form == "step" else np.nan,
        "times": statement["step"] if form == "factor" else np.nan,
        "where": [_conditions(json.loads(own)) for own in statement["where"]],
        "measure": MEASURES[statement["reading"]],
        **{name: statement[name] for name in (*VALUES, "note")},
    }


def _conditions(held: Iterable[Sequence[str]]) -> str | None:
    return ", ".join(f"{name} = {value}" for name, value in held) or None
