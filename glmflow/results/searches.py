"""The table `steps`, and what the report may say that a search has shown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from glmflow.candidates.searched import Searched, SearchedCell
from glmflow.model.record import Record
from glmflow.model.study import Study
from glmflow.results.descriptions import by_column
from glmflow.selection.ranking import RankedSet
from glmflow.selection.sets import cells_beside
from glmflow.selection.stack import CASE, Cells

SAME_VALUE = 1e-3  # two fits of one model may differ by this much


@dataclass(frozen=True)
class ProvedList(Record, frame="proved_lists"):
    """No subset but the `kept` is nearer the best than `horizon`. `sampled` others stand for the rest."""

    set: int
    kept: int
    horizon: float
    weight: float  # of the kept
    sampled: int
    is_whole: bool  # whether the kept are all that there are
    has_one_maximum: bool  # or else the proof takes each fit to have found its highest


@dataclass(frozen=True)
class StepPath(Record, frame="paths"):
    """`cell` follows each name in a grid. The path ends `behind` the cell's best subset, if that is known."""

    set: int
    cell: str
    steps: int
    start: str
    end: str
    behind: float | None
    best: str | None

    @property
    def is_at_best(self) -> bool:
        return self.behind is not None and self.behind < SAME_VALUE


def search_tables(study: Study, searched: Searched) -> dict[str, Cells]:
    """For a case that searched, which has no twins."""
    blocks = study.comparison.blocks
    sets = [
        (one, cells_beside(searched, blocks[one.about.blocks[0]]))
        for one in study.ranking.sets
        if one.about.search != "all"
    ]
    if study.comparison.dredged.search == "best":
        lists = [_proved(study, searched, *own) for own in sets if len(own[0].ranked)]
        return {ProvedList.frame: by_column({CASE: 0, **asdict(one)} for one in lists)} if lists else {}
    paths = [(one, cell) for one, cells in sets for cell in cells]
    kinds = {CASE: "int64", "set": "int64", "cell": "string", "steps": "int64", "start": "string"}
    kinds |= {"end": "string", "behind": "double", "best": "string"}
    criteria = {one.about.criterion: "double" for one, _ in paths}
    of_steps = {CASE: "int64", "set": "int64", "step": "int64", "change": "string", "model": "string"}
    return {
        "steps": by_column((row for own in paths for row in _steps(study, *own)), of_steps | criteria),
        StepPath.frame: by_column(({CASE: 0, **asdict(_path(study, *own))} for own in paths), kinds),
    }


def _proved(study: Study, searched: Searched, ranked: RankedSet, cells: list[SearchedCell]) -> ProvedList:
    ranking = study.ranking
    assert study.spec.dredge is not None
    stand_ins = [study.comparison.named[name] for name in study.comparison.dredged.stand_ins.values()]
    numbers = ranked.ranked[searched.kept[ranked.ranked]]
    kept = numbers[(numbers >= len(study.comparison.named)) | np.isin(numbers, stand_ins)]
    kept = kept[: study.spec.dredge.keep]
    return ProvedList(
        set=ranked.about.number,
        kept=len(kept),
        horizon=float(ranking.delta[kept].max(initial=0)),
        weight=float(ranking.weight[kept].sum()),
        sampled=len(ranked.sampled),
        is_whole=len(kept) < study.spec.dredge.keep,
        has_one_maximum=all(cell.whole.likelihood.unimodal for cell in cells),
    )


def _steps(study: Study, ranked: RankedSet, cell: SearchedCell) -> Iterator[dict[str, object]]:
    names = study.comparison.names(np.array([step.number for step in cell.path]))
    for position, (step, name) in enumerate(zip(cell.path, names, strict=True)):
        yield {
            CASE: 0,
            "set": ranked.about.number,
            "step": position,
            "change": step.change,
            "model": name,
            ranked.about.criterion: study.ranking.value[step.number],
        }


def _path(study: Study, ranked: RankedSet, cell: SearchedCell) -> StepPath:
    start, end = cell.path[0].number, cell.path[-1].number
    behind = study.ranking.value[end] - cell.least
    return StepPath(
        set=ranked.about.number,
        cell=(cell.whole.candidate.spec.cell or "").strip(),
        steps=len(cell.path) - 1,
        start=study.comparison.name_of(start),
        end=study.comparison.name_of(end),
        behind=max(float(behind), 0) if np.isfinite(behind) else None,
        best=cell.least_name,
    )
