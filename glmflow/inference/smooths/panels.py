"""The panels in which the report draws each smooth: a curve, the curves of many groups, or maps."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from glmflow.inference.smooths import shapes
from glmflow.inference.smooths.fitted import FittedSmooth, smooths_of, working
from glmflow.language.deparse import deparse
from glmflow.model.drawn_rows import drawn_rows
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

STRAIGHT = 0.05  # edf above those of the unpenalised part
MOST_PANELS = 12  # for the levels of one smooth. More curves share a panel, and more maps are left out.
SLICES = (0.1, 0.5, 0.9)  # the quantiles of a third variable at which maps are drawn

Drawing = tuple[dict[str, object], dict[str, shapes.Cells]]  # what a panel is, and its cells in each frame


def figure_frames(study: Study) -> dict[str, pd.DataFrame]:
    drawings = [drawing for model in study.detailed for drawing in _drawings(study, model)]
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for panel, (_, cells) in enumerate(drawings):
        for name, own in cells.items():
            parts[name].append(pd.DataFrame({"panel": panel, **own}))
    frames = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    if drawings:
        frames["smooth_panels"] = pd.DataFrame([{"panel": i, **own} for i, (own, _) in enumerate(drawings)])
    return frames | drawn_rows(study, (points["row"].to_numpy() for points in parts.get("smooth_points", ())))


def _drawings(study: Study, model: FittedModel) -> Iterator[Drawing]:
    smooths = [one for one in smooths_of(model) if one.finite and len(one.rows)]
    for call, group in groupby(smooths, lambda one: one.smooth.call):
        levels = list(group)
        first = levels[0]
        if len(call.covariates) > 1:
            most = MOST_PANELS // (len(SLICES) if len(call.covariates) > 2 else 1)
            for one in levels[:most]:
                yield from _maps(one, _facts(study, one) | {"has_undrawn_levels": len(levels) > most})
        elif call.group is not None:
            facts = _facts(study, first) | {"groups": deparse(call.group)}
            yield facts, {"smooth_curves": shapes.group_curves(first)}
        elif call.by is not None and len(levels) > MOST_PANELS:
            facts = _facts(study, first) | {"term": call.label, "groups": deparse(call.by)}
            plain = {"by": "", "level": "", "is_straight": False}
            yield facts | plain, {"smooth_curves": shapes.level_curves(levels)}
        else:
            for one in levels:
                curve = shapes.curve(one, study.spec.confidence)
                points = shapes.partial_residuals(one, working(model))
                yield _facts(study, one), {"smooth_curves": curve, "smooth_points": points}


def _maps(one: FittedSmooth, facts: dict[str, object]) -> Iterator[Drawing]:
    if len(one.covariates) == 2:
        yield facts, {"smooth_maps": shapes.surface(one), "smooth_points": shapes.sites(one)}
        return
    for third in np.unique(np.quantile(one.covariates[2], SLICES, method="nearest")):
        cells = {"smooth_maps": shapes.surface(one, third), "smooth_points": shapes.sites(one)}
        yield facts | {"z_value": third}, cells


def _facts(study: Study, one: FittedSmooth) -> dict[str, object]:
    call = one.smooth.call
    axes = dict(zip("xyz", (*map(deparse, call.covariates), "", ""), strict=False))
    by = "" if call.by is None else deparse(call.by)
    level = "" if one.smooth.level is None else one.smooth.label.removeprefix(f"{call.label}:{by}")
    dataset = study.comparison.sample.dataset
    dates = {
        f"{axis}_is_date": name in dataset.names and dataset.is_date(name) for axis, name in axes.items()
    }
    # One df is a straight line only where the one column without a penalty is that line.
    can_be_line = not axes["y"] and bool(level or not by) and one.free == 1
    return {
        "model": one.model.name,
        "term": one.smooth.label,
        **axes,
        **dates,
        "z_value": np.nan,
        "by": by,
        "level": level,
        "groups": "",
        "is_straight": can_be_line and abs(one.edf - 1) < STRAIGHT,
        "is_isotropic": not call.is_tensor,
        "has_undrawn_levels": False,
    }
