"""The table `smooths`, and the details that the report draws."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import chunks
from glmflow.candidates.block import Block
from glmflow.inference.smooths.fitted import FittedSmooth, smooths_of, working
from glmflow.inference.smooths.panels import figure_frames
from glmflow.inference.smooths.significance import Test, tests_of
from glmflow.language.deparse import deparse
from glmflow.model.fitted import FittedModel, with_roots
from glmflow.model.study import Study, Tables
from glmflow.terms.smooths.smooth import Smooth, covariates_of

MODELS_AT_ONCE = 128


class MarginRow(NamedTuple):
    """One spline of a smooth. Its `variable` is named only where the smooth has several splines."""

    term: str
    kind: str
    variable: str
    basis: str
    k: int
    period: float


def tables_of(study: Study) -> Tables:
    smooths = {model.number: smooths_of(model) for model in _tabled_models(study)}
    in_order = [own for number in study.tabled if (own := smooths.get(number))]
    if not in_order:
        return Tables()
    distinct = {one.smooth: one for own in in_order for one in own}
    margins = {smooth: _margins(one) for smooth, one in distinct.items()}
    table = pd.DataFrame([row for own in in_order for row in _rows(own, margins)])
    details = figure_frames(study)
    details["smooth_margins"] = pd.DataFrame(
        [
            {"model": one.model.name, **own._asdict()}
            for one in chain(*in_order)
            for own in margins[one.smooth]
        ]
    ).drop_duplicates()
    details["smooth_method"] = pd.DataFrame({"chosen": _ways_of_choosing(study)}, dtype=str)
    return Tables({"smooths": table}, details)


def _ways_of_choosing(study: Study) -> list[str]:
    return sorted({_way_of_choosing(block) for block in study.comparison.blocks if block.is_penalised})


def _way_of_choosing(block: Block) -> str:
    """How smoothness was estimated: "reml", "mixed" for that with random effects, or another estimator."""
    if not block.estimator.maximises_likelihood:
        return block.estimator.name
    return "mixed" if block.random else "reml"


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


def _rows(smooths: list[FittedSmooth], margins: dict[Smooth, list[MarginRow]]) -> list[dict[str, object]]:
    model = smooths[0].model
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
            "period": next((own.period for own in margins[one.smooth] if own.period > 0), np.nan),
        }
        for one, test in zip(smooths, tests, strict=True)
    ]


def _margins(one: FittedSmooth) -> list[MarginRow]:
    call, evaluator = one.smooth.call, one.model.block.context.evaluator
    return [
        MarginRow(
            term=call.label,
            kind=call.kind,
            variable=deparse(margin.covariates[0]) if len(call.margins) > 1 else "",
            basis=margin.basis.name,
            k=margin.k,
            period=margin.basis.period(covariates_of(margin, evaluator)) or np.nan,
        )
        for margin in call.margins
    ]
