"""The winners of subsamples."""

from dataclasses import dataclass

from glmflow.report.records import RankingRow
from glmflow.report.sections.trust.records import (
    CrampedSet,
    RefitRun,
    SelectedTerm,
    ValidationRow,
    rows_of_set,
    run_of,
)
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.validation.margins import share_margin

MOST_WINNERS = 12
MOST_TERMS = 24


@dataclass(frozen=True)
class SubsampleWins:
    best: ValidationRow  # of all the rows; its share is None if it is too large to compete
    usurper: ValidationRow | None  # the model that wins most, if that is another
    is_cramped: bool


@dataclass(frozen=True)
class SubsampleWinner:
    ranked: RankingRow
    share: float | None


@dataclass(frozen=True)
class TermInWinners:
    label: object
    share: float
    in_best: bool


@dataclass(frozen=True)
class SubsampleFacts:
    """`wins` is None if no subsample had a winner. The lists hold only what is shown."""

    group: SetRanking
    run: RefitRun
    wins: SubsampleWins | None
    margin: float
    winners: list[SubsampleWinner]
    total_winners: int
    terms: list[TermInWinners]
    total_terms: int
    was_asked_for: bool


def wins_of(source: Source, group: SetRanking, rows: list[ValidationRow]) -> SubsampleWins | None:
    competing = [row for row in rows if row.selected is not None]
    if len(group.ranked) < 2 or not competing:
        return None
    best = next(row for row in rows if row.model == group.best)
    top = max(competing, key=_share)
    is_cramped = bool(rows_of_set(source, CrampedSet, group))
    return SubsampleWins(best, top if _share(top) > _share(best) else None, is_cramped)


def subsample_facts(source: Source, group: SetRanking) -> SubsampleFacts | None:
    run = run_of(source, "subsamples")
    rows = rows_of_set(source, ValidationRow, group)
    if run is None or not rows or len(group.ranked) < 2:
        return None
    winners = [row for row in rows if row.model == group.best or row.selected]
    terms = rows_of_set(source, SelectedTerm, group)
    return SubsampleFacts(
        group=group,
        run=run,
        wins=wins_of(source, group, rows),
        margin=share_margin(run.draws),
        winners=_shown(group, winners),
        total_winners=len(winners),
        terms=[TermInWinners(source.label(t.term), t.selected, t.in_best) for t in terms[:MOST_TERMS]],
        total_terms=len(terms),
        was_asked_for="validation" in source.spec.model_fields_set,
    )


def _share(row: ValidationRow) -> float:
    return row.selected or 0


def _shown(group: SetRanking, winners: list[ValidationRow]) -> list[SubsampleWinner]:
    """The best model and the commonest winners, in the order of the ranking."""
    commonest = sorted(winners, key=_share, reverse=True)[:MOST_WINNERS]
    shares = {row.model: row.selected for row in (winners[0], *commonest)}
    ranked = RankingRow.from_frame(group.ranked[group.ranked["model"].isin(list(shares))])
    return [SubsampleWinner(row, shares[row.model]) for row in ranked]
