"""Coefficients as ratios and odds ratios, which is how journals print those of log and logit links."""

import numpy as np

from glmflow.model.info import ModelInfo
from glmflow.report import numbers
from glmflow.report.records import CoefficientRow
from glmflow.report.sections.coefficients import MOST_ROWS
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid


def ratio_tables(source: Source) -> list[Grid]:
    rows = [
        row for row in source.read(CoefficientRow, source.detailed) if row.term not in source.labels.constants
    ]
    return [
        _table(source, info, part, own)
        for info in map(source.info.__getitem__, source.detailed)
        for part in ("mean", "zero")
        if _link(info, part) in ("log", "logit")
        and (own := [row for row in rows if (row.model, row.part) == (info.model, part)])
    ]


def _link(info: ModelInfo, part: str) -> str | None:
    """Where the spread of a latent score varies, no one odds ratio holds."""
    if part == "zero":
        return info.zero_link
    return None if info.distribution.words.threshold_symbol and info.dispersion else info.scale


@np.errstate(over="ignore")
def _table(source: Source, info: ModelInfo, part: str, everything: list[CoefficientRow]) -> Grid:
    words, headers = source.wording("paper"), source.wording("coefficients")
    rows = everything[:MOST_ROWS]
    is_profiled = info.estimator.penalised_test and any(row.profile_low is not None for row in rows)
    limits = [(r.profile_low, r.profile_high) if is_profiled else (r.conf_low, r.conf_high) for r in rows]
    values = np.exp(np.array([(row.estimate, *ends) for row, ends in zip(rows, limits, strict=True)], float))
    texts = [numbers.ratio_and_limits(*own) for own in values]
    is_odds = _link(info, part) == "logit"
    columns = [
        Column(headers.header("term"), [source.labels.of(row.term) for row in rows], "name"),
        Column(words.ratio_header(info, is_odds), [own[0] for own in texts]),
        Column(source.limits_name, [numbers.between(*own[1:]) for own in texts]),
    ]
    if any(row.p_value is not None for row in rows):
        columns.append(Column(headers.header("p_value"), [numbers.proportion(row.p_value) for row in rows]))
    notes = [
        words.ratio_notes(info, part, source.label(info.left), is_profiled, source.spec.standardise),
        source.wording("tables").first_of(len(rows), len(everything), "coefficients.csv"),
    ]
    return Grid.of(words.ratio_title(info, part, is_odds), columns, notes).of_model(info.model)
