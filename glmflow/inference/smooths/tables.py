"""The table `smooths`, and the details that the report draws."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmflow.arrays import chunks
from glmflow.candidates.block import Block
from glmflow.inference.smooths import shapes
from glmflow.inference.smooths.fitted import FittedSmooth, WorkingRows, smooths_of, working
from glmflow.inference.smooths.significance import Test, tests_of
from glmflow.language.deparse import deparse
from glmflow.model.fitted import FittedModel, with_roots
from glmflow.model.study import Study, Tables
from glmflow.terms.smooths.smooth import covariates_of

MODELS_AT_ONCE = 128
STRAIGHT = 0.05  # edf above those of the unpenalised part


def tables_of(study: Study) -> Tables:
    rows = {model.number: _rows(model) for model in _tabled_models(study)}
    table = pd.DataFrame([row for number in study.tabled for row in rows.get(number, ())])
    if table.empty:
        return Tables()
    smooths = {model: own for model in study.detailed if (own := smooths_of(model))}
    at_fit = {model: working(model) for model in smooths}
    drawn = [(one, at_fit[model]) for model, own in smooths.items() for one in own if _can_be_drawn(one)]
    details = _figure_frames(study, drawn)
    details["smooth_method"] = pd.DataFrame({"chosen": _ways_of_choosing(study)}, dtype=str)
    return Tables({"smooths": table}, details)


def _can_be_drawn(one: FittedSmooth) -> bool:
    return one.finite and len(one.rows) > 0


def _figure_frames(study: Study, drawn: list[tuple[FittedSmooth, WorkingRows]]) -> dict[str, pd.DataFrame]:
    """A panel for each smooth: a curve of one variable, or a map of two."""
    frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for panel, (one, at_fit) in enumerate(drawn):
        if len(one.covariates) == 1:
            shape = {"smooth_curves": shapes.curve(one, study.spec.confidence)}
            shape["smooth_points"] = shapes.partial_residuals(one, at_fit)
        else:
            shape = {"smooth_maps": shapes.surface(one), "smooth_points": shapes.sites(one)}
        for name, cells in shape.items():
            frames[name].append(pd.DataFrame({"panel": panel, **cells}))
    details = {name: pd.concat(own, ignore_index=True) for name, own in frames.items()}
    if drawn:
        panels = [{"panel": panel, **_panel(study, one)} for panel, (one, _) in enumerate(drawn)]
        details["smooth_panels"] = pd.DataFrame(panels)
    return details


def _ways_of_choosing(study: Study) -> list[str]:
    return sorted({_way_of_choosing(block) for block in study.comparison.blocks if block.is_penalised})


def _way_of_choosing(block: Block) -> str:
    """How smoothness was estimated: "reml", "mixed" for that with random effects, or another estimator."""
    if not block.estimator.maximises_likelihood:
        return block.estimator.name
    return "reml" if block.rows_are_independent else "mixed"


def _tabled_models(study: Study) -> Iterator[FittedModel]:
    """Those that have smooths. Covariances that were not kept are made again, a batch at a time."""
    comparison = study.comparison
    by_block: dict[int, dict[int, int]] = defaultdict(dict)
    for number in study.tabled[study.ranking.usable[study.tabled]].tolist():
        index, member = comparison.locate(number)
        if not comparison.blocks[index].is_parametric(member):
            by_block[index][member] = number
    for index, numbers in by_block.items():
        block = comparison.blocks[index]
        for members in chunks(np.array(sorted(numbers)), MODELS_AT_ONCE):
            fits = with_roots(study.ranking, index, members)
            for i, member in enumerate(members.tolist()):
                number = numbers[member]
                yield FittedModel(
                    name=comparison.name_of(number),
                    number=number,
                    block=block,
                    member=member,
                    fit=fits.take(slice(i, i + 1)),
                    sample=comparison.sample,
                )


def _rows(model: FittedModel) -> list[dict[str, object]]:
    smooths = smooths_of(model)
    if model.uncertainty.has_p_values:
        tests = tests_of(smooths, working(model).weights)
    else:
        tests = [Test(np.nan, np.nan, np.nan)] * len(smooths)
    return [
        {
            "model": model.name,
            "term": one.smooth.label,
            "basis": one.smooth.call.kind,
            "k": one.smooth.call.k,
            "edf": one.edf,
            "max_edf": int(one.kept.sum()),
            **test._asdict(),
            "period": _period(one),
        }
        for one, test in zip(smooths, tests, strict=True)
    ]


def _period(one: FittedSmooth) -> float:
    call = one.smooth.call
    return call.basis.period(covariates_of(call, one.model.block.context.evaluator)) or np.nan


def _panel(study: Study, one: FittedSmooth) -> dict[str, object]:
    call = one.smooth.call
    x, y = (*map(deparse, call.covariates), "")[:2]
    by = "" if call.by is None else deparse(call.by)
    level = "" if one.smooth.level is None else one.smooth.label.removeprefix(f"{call.label}:{by}")
    dataset = study.comparison.sample.dataset
    dates = {
        f"{axis}_is_date": name in dataset.names and dataset.is_date(name)
        for axis, name in (("x", x), ("y", y))
    }
    # One df is a straight line only in a curve of one variable that neither cycles nor multiplies a number.
    can_be_line = not y and bool(level or not by) and call.kind != "cc"
    return {
        "model": one.model.name,
        "term": one.smooth.label,
        "x": x,
        "y": y,
        "by": by,
        "level": level,
        "is_straight": can_be_line and abs(one.edf - 1) < STRAIGHT,
        **dates,
    }
