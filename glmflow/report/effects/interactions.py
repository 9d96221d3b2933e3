"""Each interaction's own size, and what the evidence lets a sentence say of it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from glmflow.report.effects.described import value_text
from glmflow.report.effects.records import StatementRow
from glmflow.report.effects.statements import Change, Contrasted, change_of, contrasted_in
from glmflow.report.source import Source
from glmflow.report.support import term_p_values


@dataclass(frozen=True, kw_only=True)
class InteractionRow(StatementRow, frame="effect_interactions"):
    """A comparison `where` the partner has one value, against the same at `partner_baseline`."""

    partners: str  # JSON
    term: str  # whose test is that of the interaction; empty if none is
    partner_baseline: str | None = None


@dataclass(frozen=True)
class InteractionStatement:
    """`changes` is empty where no few numbers give its size, and `is_shown` None where nothing tests it."""

    part: str
    term: str
    names: list[str]  # of `x` and its `partners`, as the data have them
    x: object
    partners: list[object]
    reading: str | None
    contrasted: Contrasted
    partner_baseline: str
    changes: list[Change]
    p_value: float | None
    is_shown: bool | None


def interactions(source: Source, model: str) -> Iterator[InteractionStatement]:
    rows = source.read(InteractionRow, [model])
    p_values = term_p_values(source, model) if rows else {}
    for (part, x, partners), run in groupby(rows, lambda row: (row.part, row.variable, row.partners)):
        own = list(run)
        p_value = p_values.get((part, own[0].term))
        yield InteractionStatement(
            part=part,
            term=own[0].term,
            names=[x, *json.loads(partners)],
            x=source.label(x),
            partners=[source.label(name) for name in json.loads(partners)],
            reading=own[0].reading,
            contrasted=contrasted_in(own),
            partner_baseline=value_text(own[0].partner_baseline or ""),
            changes=[change_of(source, row, ()) for row in own if row.form != "tangled"],
            p_value=p_value,
            is_shown=_by_limits(own) if p_value is None else p_value < 1 - source.spec.confidence,
        )


def _by_limits(rows: list[InteractionRow]) -> bool | None:
    """The limits of a lone size serve as its test. Of several, some would exclude none by chance."""
    return rows[0].excludes_no_change if len(rows) == 1 else None
