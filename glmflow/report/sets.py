"""The ranking, cut into the sets of candidates that are compared with one another."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from glmflow.report.records import SetRow
from glmflow.results.objections import NoWinner
from glmflow.results.summary import Summary
from glmflow.selection.scoring import Scoring, scoring_named


@dataclass(frozen=True)
class SetRanking:
    """One row of `details["sets"]`, with that set's rows of the ranking."""

    number: int
    response: str
    kind: str
    criterion: str
    sample_size: int
    counted: str
    c_hat: float | None
    null: str | None
    largest: str | None
    reason: str | None
    candidates: pd.DataFrame
    ranked: pd.DataFrame
    objections: list[NoWinner]  # with any, the first in the ranking is not called the winner
    search: str = "all"
    best_is_named: bool = False  # known only after a stepwise search
    kept: int | None = None  # after `search: best`, unless they are all: the subsets proved to be the best
    horizon: float = math.inf  # every candidate that trails the best by less than this is ranked

    @cached_property
    def best(self) -> str | None:
        return next(iter(self.ranked["model"].head(1)), None)

    @property
    def scoring(self) -> Scoring:
        return scoring_named(self.criterion)

    @property
    def uses_sample_size(self) -> bool:
        return self.criterion in ("AICc", "QAICc", "BIC")

    @property
    def delta_name(self) -> str:
        return f"Δ{self.criterion}"


def ranked_sets(summary: Summary) -> list[SetRanking]:
    ranking = summary.tables["ranking"]
    found = summary.details.get(NoWinner.frame)
    objections = [] if found is None else NoWinner.from_frame(found)
    sets = []
    for about in SetRow.from_frame(summary.details["sets"]):
        candidates = _run_of(ranking, about.set)
        sets.append(
            SetRanking(
                number=about.set,
                response=about.response,
                kind=about.kind,
                criterion=about.criterion,
                sample_size=about.sample_size,
                counted=about.counted,
                c_hat=about.c_hat,
                null=about.null,
                largest=about.global_,
                reason=about.reason,
                candidates=candidates,
                ranked=candidates.iloc[: candidates["rank"].count()],
                objections=[one for one in objections if one.set == about.set],
                search=about.search,
                **_extent(summary, about),
            )
        )
    return sets


def _extent(summary: Summary, about: SetRow) -> dict[str, Any]:
    """How much of the top of the ranking is known, where not all of it is."""
    if about.search == "stepwise":
        models = summary.details["models"]
        return {"horizon": 0, "best_is_named": bool(models["named"][models["model"] == about.best].any())}
    if about.search == "all" or "proved_lists" not in summary.details:
        return {}
    from glmflow.results.searches import ProvedList

    lists = ProvedList.from_frame(summary.details[ProvedList.frame])
    own = (one for one in lists if one.set == about.set and not one.is_whole)
    return next(({"kept": one.kept, "horizon": one.horizon} for one in own), {})


def _run_of(ranking: pd.DataFrame, number: int) -> pd.DataFrame:
    """A set's rows are adjacent, and a slice of them copies nothing."""
    rows = (ranking["set"] == number).to_numpy(dtype=bool, na_value=False).nonzero()[0]
    return ranking.iloc[rows[0] : rows[-1] + 1] if len(rows) else ranking.iloc[:0]
