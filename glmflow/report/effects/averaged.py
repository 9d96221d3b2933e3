"""Effects averaged over a set's candidates, whose limits allow for the search as the winner's do not."""

from dataclasses import dataclass, replace
from itertools import groupby

from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.records import EffectModel, StatementRow
from glmflow.report.effects.statements import EffectStatement, by_changes
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source


@dataclass(frozen=True, kw_only=True)
class AveragedStatementRow(StatementRow, frame="averaged_statements"):
    """A comparison of averaged means. `model` lends its words for the response."""

    set: int
    model: str
    interacts: bool


@dataclass(frozen=True)
class AveragedEffects:
    """Each list runs from the variable with the most weight down."""

    set: int
    described: DescribedModel
    rows: list[StatementRow]
    statements: list[EffectStatement]
    interacting: list[object]  # those whose partners are held at their means, or averaged over


def averaged_effects(source: Source, group: SetRanking) -> AveragedEffects | None:
    rows = [row for row in source.read(AveragedStatementRow) if row.set == group.number]
    abouts = source.read(EffectModel, [rows[0].model]) if rows else []
    if not abouts:
        return None
    # They are of the whole response, whatever parts a candidate has.
    described = DescribedModel.of(source, replace(abouts[0], measure=abouts[0].whole_measure))
    told = [_as_told(row, described) for row in rows]
    runs = [list(run) for _, run in groupby(told, lambda row: (row.variable, row.form, row.baseline))]
    statements = [by_changes(source, run, ()) for run in runs]
    interacting = dict.fromkeys(row.variable for row in rows if row.interacts)
    return AveragedEffects(
        set=group.number,
        described=replace(described, info=replace(described.info, zero_inflation=None, hurdle=None)),
        statements=statements,
        rows=told,
        interacting=[source.label(name) for name in interacting],
    )


def _as_told(row: StatementRow, model: DescribedModel) -> StatementRow:
    """Its spans are not the whole range, and of ordered classes it compares no latent score."""
    is_of_classes = model.about.measure == "class" and row.reading == "difference"
    return replace(
        row, form="level" if row.form == "span" else row.form, reading=None if is_of_classes else row.reading
    )
