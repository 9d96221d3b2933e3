"""The faults of candidates that did not win, where the conclusion leans on them all the same."""

from dataclasses import dataclass
from typing import Literal

from glmflow.report.conclusion.effects import MainEffects
from glmflow.report.findings import Contenders, StatusGroup, status_of
from glmflow.report.records import RankingRow
from glmflow.report.sections.checks import CheckedModel, checked_models
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source

# The opening has numbers from a "quoted" model. The manuscript also gives those of one that is "answering"
# the spec's questions. A "rival" is said to do about as well as the best.
Role = Literal["quoted", "answering", "rival"]


@dataclass(frozen=True)
class DoubtedModel:
    name: str
    role: Role
    trouble: StatusGroup | None
    checks: CheckedModel | None

    @property
    def is_grave(self) -> bool:
        """Or else its checks only warn."""
        return bool(self.trouble or (self.checks and self.checks.failures))


def doubted_models(
    source: Source, group: SetRanking, effects: MainEffects | None, contenders: Contenders
) -> list[DoubtedModel]:
    """Only ranked ones, as every unranked candidate is among the conclusion's troubles."""
    roles = _roles(source, group, effects, contenders)
    losers = group.ranked.iloc[1:]
    checked = {model.name: model for model in checked_models(source)}
    found = []
    for row in RankingRow.from_frame(losers[losers["model"].isin(roles)]) if roles else ():
        checks = checked.get(row.model)
        is_told = row.status == "separated" and checks is not None and checks.tells_separation
        model = DoubtedModel(row.model, roles[row.model], None if is_told else status_of(row), checks)
        if model.is_grave or (model.role != "rival" and checks and checks.warnings):
            found.append(model)
    return found


def _roles(
    source: Source, group: SetRanking, effects: MainEffects | None, contenders: Contenders
) -> dict[str, Role]:
    """Of a model with several, the weightiest."""
    roles: dict[str, Role] = {
        row.model: "rival" for row in (*contenders.ties.first, *contenders.rivals.first)
    }
    if effects is None:
        return roles
    if source.spec.means:
        from glmflow.report.conclusion.planned import answering_model

        if answering := answering_model(source, group):
            roles[answering] = "answering"
    for answer in effects.planned:
        roles[answer.model] = "quoted"
    if not effects.averaged:
        roles[effects.ranked.model] = "quoted"
    return roles
