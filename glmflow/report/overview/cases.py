"""A summary of several cases, cut into each one's rows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from glmflow.arrays import Index
from glmflow.model.record import Record
from glmflow.report.records import RankingRow, RowCounts, SetRow
from glmflow.results.core import PUBLISHED
from glmflow.results.files import FileRead
from glmflow.results.objections import NoWinner
from glmflow.results.rankings import OWN_COLUMNS
from glmflow.results.summary import Summary
from glmflow.selection.stack import CASE
from glmflow.selection.statuses import UNRANKED

TOP_ROWS = 8
ALWAYS_DETAILS = ("models", "dropped", "averaging_cautions")

OfCase = TypeVar("OfCase", bound=Record)


@dataclass(frozen=True)
class CaseLabel(Record, frame="cases"):
    response: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Cases:
    summary: Summary

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.summary.details["cases"]

    @cached_property
    def keys(self) -> list[str]:
        return list(self.labels.columns)

    @property
    def noun(self) -> str:
        return self.keys[0] if len(self.keys) == 1 else "case"

    @property
    def criterion(self) -> str:
        return SetRow.from_frame(self.summary.details["sets"].head(1))[0].criterion

    @property
    def searches(self) -> set[str]:
        """How the subsets of any dredge were searched."""
        return {
            row.search for row in SetRow.from_frame(self.summary.details["sets"].drop_duplicates("search"))
        }

    @property
    def keeps_one(self) -> bool:
        """Whether a search kept only the best subset, so that the next best is not known."""
        lists = self.summary.details.get("proved_lists")
        return lists is not None and bool((lists["kept"] == 1).any())

    @property
    def fitted(self) -> list[int]:
        """The cases that have rows to fit."""
        return self.summary.details[RowCounts.frame][CASE].tolist()

    def __len__(self) -> int:
        return len(self.labels)

    def numbers(self, table: pd.DataFrame) -> Index:
        """The case of each row of a published table."""
        return np.asarray(
            pd.MultiIndex.from_frame(self.labels).get_indexer(pd.MultiIndex.from_frame(table[self.keys]))
        )

    def by_case(self, record: type[OfCase], table: pd.DataFrame) -> dict[int, list[OfCase]]:
        found: dict[int, list[OfCase]] = defaultdict(list)
        for number, row in zip(self.numbers(table).tolist(), record.from_frame(table), strict=True):
            found[number].append(row)
        return found

    @cached_property
    def leaders(self) -> dict[int, list[RankingRow]]:
        """The top of each set of each case, its first rival, and the models that its rows rule out."""
        ranking = self.summary.tables["ranking"]
        sets = [*self.keys, "set"]
        top = ranking.groupby(sets, sort=False, dropna=False).head(TOP_ROWS).index
        rivals = ranking[(ranking["rank"] > 1).fillna(False) & ranking["extends"].isna()]
        return self.by_case(RankingRow, ranking.loc[top.union(rivals.drop_duplicates(sets).index)])

    @cached_property
    def winners(self) -> pd.DataFrame:
        ranking = self.summary.tables["ranking"]
        return ranking[(ranking["rank"] == 1).fillna(False)]

    @cached_property
    def objections(self) -> dict[int, list[NoWinner]]:
        """By case: the reasons to name no winner in any of its sets."""
        frame = self.summary.details[NoWinner.frame]
        found: dict[int, list[NoWinner]] = defaultdict(list)
        for number, objection in zip(frame[CASE].tolist(), NoWinner.from_frame(frame), strict=True):
            found[number].append(objection)
        return found

    def with_unranked(self) -> set[int]:
        """The cases in which some candidate could not be fitted, or not well enough to be ranked."""
        ranking = self.summary.tables["ranking"]
        return set(self.numbers(ranking[ranking["status"].isin(UNRANKED)]).tolist())

    def of_winners(self, record: type[OfCase]) -> dict[int, list[OfCase]]:
        """The rows of a table that describe each case's best models, if there is such a table."""
        if record.frame not in self.summary.tables:
            return {}
        keys = [*self.keys, "model"]
        return self.by_case(record, self.summary.tables[record.frame].merge(self.winners[keys], on=keys))

    def summary_of(self, number: int) -> Summary:
        """What the case would have given if it had been run alone."""
        tables = {
            name: table[self._numbers[name] == number].drop(columns=self.keys)
            for name, table in self.summary.tables.items()
        }
        details = {
            name: frame[frame[CASE] == number].drop(columns=CASE)
            for name, frame in self.summary.details.items()
            if CASE in frame
        }
        details[FileRead.frame] = self.summary.details[FileRead.frame]
        absent = tables["selection"].columns[tables["selection"].isna().all()].difference(OWN_COLUMNS)
        tables["selection"] = tables["selection"].drop(columns=absent)
        return Summary(_kept(tables, PUBLISHED), _kept(details, ALWAYS_DETAILS), self.summary.versions)

    @cached_property
    def _numbers(self) -> dict[str, Index]:
        return {name: self.numbers(table) for name, table in self.summary.tables.items()}


def _kept(frames: dict[str, pd.DataFrame], always: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    return {
        name: frame.reset_index(drop=True) for name, frame in frames.items() if len(frame) or name in always
    }
