"""What the ranking shows, as facts. `wording/answer.html` and `wording/rows.html` put them into words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from glmflow.report.records import DroppedRows, RankingRow, RowCounts
from glmflow.report.rivals import TIED, Closeness, closeness_under, is_close
from glmflow.report.sets import SetRanking
from glmflow.report.text import MOST_LISTED
from glmflow.results.objections import NoWinner
from glmflow.results.privacy import file_name
from glmflow.results.summary import Summary

LONGEST_LIST = 40  # characters
STATUSES = ("failed", "not_converged", "too_few_rows", "separated", "singular", "ok")  # the gravest first
EXPLAINED_BY_STATUS = {"separated", "too_few_rows"}  # their notes would say the same again


@dataclass(frozen=True)
class ModelList:
    """The `first` of `total` candidates that a sentence names."""

    first: Sequence[RankingRow]
    total: int

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        return cls(RankingRow.from_frame(rows.head(MOST_LISTED)) if len(rows) else [], len(rows))

    def __bool__(self) -> bool:
        return self.total > 0

    @property
    def by_rank(self) -> bool:
        """Long names, as a dredge has, are easier to find by their ranks."""
        names = [row.model for row in self.first]
        are_long = sum(map(len, names)) > LONGEST_LIST and any(" + " in name for name in names)
        return are_long and all(row.rank for row in self.first)


@dataclass(frozen=True)
class Lead:
    """The top of a set."""

    criterion: str
    weight_word: str
    candidates: int
    ranked: int
    best: RankingRow | None
    runner_up: RankingRow | None
    objections: Sequence[NoWinner]  # to calling `best` the winner
    search: str = "all"
    kept: int | None = None  # as `SetRanking` has them
    horizon: float = math.inf
    is_named: bool = False  # whether `best` is a named model

    @property
    def is_tied(self) -> bool:
        gap = self.runner_up.delta if self.runner_up else None
        return gap is not None and gap < TIED


@dataclass(frozen=True)
class NullModel:
    name: str
    row: RankingRow | None  # if it is ranked
    is_close: bool
    has_offset: bool


@dataclass(frozen=True)
class Contenders:
    """The candidates close to the best of a set. `passengers` only add to a model that ranks higher."""

    closeness: Closeness
    ties: ModelList
    rivals: ModelList
    passengers: ModelList
    null: NullModel | None


@dataclass(frozen=True)
class StatusGroup:
    """The candidates with one status. Those that are `ok` are sound, but could not be ranked."""

    status: str
    models: ModelList
    note: str | None


@dataclass(frozen=True)
class RowsUsed:
    """In one group of several, `read` counts that group's rows that pass any filter."""

    file: str | None
    is_one_group: bool
    has_filter: bool
    read: int
    filtered_out: int
    dropped: int
    reasons: list[str]
    fitted: int
    frequencies: str | None


def lead_of(group: SetRanking) -> Lead:
    top = iter(RankingRow.from_frame(group.ranked.head(2)))
    return Lead(
        criterion=group.criterion,
        weight_word=group.scoring.weight_word,
        candidates=len(group.candidates),
        ranked=len(group.ranked),
        best=next(top, None),
        runner_up=next(top, None),
        objections=group.objections,
        search=group.search,
        kept=group.kept,
        horizon=group.horizon,
        is_named=group.best_is_named,
    )


def contenders_of(group: SetRanking, null_has_offset: bool = False) -> Contenders:
    others = group.ranked.iloc[1:]
    closeness = closeness_under(group.criterion)
    if closeness.counts_errors:
        rivals = others.loc[[is_close(row) for row in RankingRow.from_frame(others)]]
        ties = passengers = others.iloc[:0]
    else:
        close = others.iloc[: int((others["delta"] <= closeness.margin).sum())]
        stands_alone = close["extends"].isna()
        is_tied = close["delta"] < TIED
        ties = close[stands_alone & is_tied]
        rivals = close[stands_alone & ~is_tied]
        passengers = close[~stands_alone]
    return Contenders(
        closeness=closeness,
        ties=ModelList.of(ties),
        rivals=ModelList.of(rivals),
        passengers=ModelList.of(passengers),
        null=_null_model(group, null_has_offset),
    )


def _null_model(group: SetRanking, has_offset: bool) -> NullModel | None:
    if group.null is None:
        return None
    row = next(iter(RankingRow.from_frame(group.ranked[group.ranked["model"] == group.null])), None)
    return NullModel(group.null, row, row is not None and is_close(row), has_offset)


def troubled_fits(summary: Summary, only_decisive: bool = False) -> list[StatusGroup]:
    """Every status that is not `ok`, and the sound fits that could not be ranked.

    The decisive ones are the winners, and the unranked, which might have won.
    """
    ranking = summary.tables["ranking"]
    troubled = ranking[(ranking["status"] != "ok") | ranking["rank"].isna()]
    if only_decisive and len(troubled):
        troubled = troubled[troubled["rank"].fillna(1) == 1]
    groups = []
    for status in STATUSES if len(troubled) else ():
        rows = troubled[troubled["status"] == status]
        if rows.empty:
            continue
        models = ModelList.of(rows)
        is_shared = status not in EXPLAINED_BY_STATUS and rows["note"].nunique(dropna=False) == 1
        # The ranking gives every note, so that of an also-ran need not stand above it too.
        matters = bool((rows["rank"].fillna(1) == 1).any())
        groups.append(StatusGroup(status, models, models.first[0].note if is_shared and matters else None))
    return groups


def status_of(row: RankingRow) -> StatusGroup | None:
    """None for a sound fit."""
    note = None if row.status in EXPLAINED_BY_STATUS else row.note
    return None if row.status == "ok" else StatusGroup(row.status, ModelList([row], 1), note)


def rows_used(summary: Summary) -> RowsUsed:
    counts = RowCounts.from_frame(summary.details["rows"])[0]
    reasons = dict.fromkeys(row.reason for row in DroppedRows.from_frame(summary.details["dropped"]))
    is_one_group = counts.other_groups > 0
    # The filter's count is of the whole file, so it says nothing of one group.
    elsewhere = counts.filtered_out + counts.other_groups if is_one_group else 0
    return RowsUsed(
        file=file_name(counts.file) if counts.sha256 and counts.file else None,
        is_one_group=is_one_group,
        has_filter=counts.filtered_out > 0,
        read=counts.read - elsewhere,
        filtered_out=0 if is_one_group else counts.filtered_out,
        dropped=counts.dropped,
        reasons=list(reasons),
        fitted=counts.fitted,
        frequencies=counts.frequencies,
    )
