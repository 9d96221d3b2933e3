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
class AveragedEffect:
    statement: EffectStatement
    is_clear: bool  # the limits of some comparison exclude no change


@dataclass(frozen=True)
class AveragedEffects:
    """`effects` run from the variable with the most weight down."""

    set: int
    described: DescribedModel
    effects: list[AveragedEffect]
    interacting: list[object]  # variables whose partners are held at their means, or averaged over

    @property
    def clear(self) -> list[EffectStatement]:
        return [effect.statement for effect in self.effects if effect.is_clear]

    @property
    def unclear(self) -> list[object]:
        """The variables with no clear comparison."""
        clear = [statement.x for statement in self.clear]
        return list(dict.fromkeys(one.statement.x for one in self.effects if one.statement.x not in clear))


def averaged_effects(source: Source, group: SetRanking) -> AveragedEffects | None:
    rows = [row for row in source.read(AveragedStatementRow) if row.set == group.number]
    abouts = source.read(EffectModel, [rows[0].model]) if rows else []
    if not abouts:
        return None
    # They are of the whole response, whatever parts a candidate has.
    described = DescribedModel.of(source, replace(abouts[0], measure=abouts[0].whole_measure))
    effects = []
    for _, run in groupby(rows, lambda row: (row.variable, row.form, row.baseline)):
        own: list[StatementRow] = list(run)
        effects.append(
            AveragedEffect(by_changes(source, own, ()), any(row.excludes_no_change for row in own))
        )
    return AveragedEffects(
        set=group.number,
        described=replace(described, info=replace(described.info, zero_inflation=None, hurdle=None)),
        effects=effects,
        interacting=[source.label(name) for name in dict.fromkeys(r.variable for r in rows if r.interacts)],
    )
