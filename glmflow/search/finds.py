"""What the pieces of a search hand over, and how it becomes the candidates of a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise, takewhile

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import Dredged, add_blocks, is_constant, subsets_of
from glmflow.candidates.lattice import no_subset
from glmflow.candidates.reported import reported_fits
from glmflow.candidates.searched import PathStep, Searched, SearchedCell
from glmflow.candidates.shards import Arrays, prefixed
from glmflow.engine.fits import Fits
from glmflow.engine.model_matrix import distinct_rows
from glmflow.engine.problem import Batch
from glmflow.errors import located
from glmflow.search.best import SAMPLES
from glmflow.search.space import SubsetSpace
from glmflow.selection.case import Case
from glmflow.selection.nesting import Nesting
from glmflow.selection.ranking import TIE_DECIMALS
from glmflow.selection.sets import find_sets
from glmflow.spec.schema import Spec


def blocks_of(whole: Block, present: Mask) -> list[Block]:
    """For some subsets of the cell whose global model is `whole`."""
    dredged = Dredged("best")
    if len(present):
        add_blocks(dredged, subsets_of(whole).scope, present, (), whole.context, design=whole.design)
    return dredged.blocks


def fitted_arrays(key: str, whole: Block, present: Mask, **columns: np.ndarray) -> Arrays:
    """The fits of subsets, block by block, with any `columns` that have a row for each."""
    arrays: Arrays = {}
    for position, block in enumerate(blocks_of(whole, present)):
        rows = subsets_of(block).rows
        fits = reported_fits(block, Batch(block.masks(np.arange(len(block)))), roots=False)
        about = {name: column[rows] for name, column in {"present": present, **columns}.items()}
        arrays |= prefixed(f"{key}.{position}.fits", fits.arrays()) | prefixed(f"{key}.{position}", about)
    return arrays


@dataclass(frozen=True, eq=False)
class CellFinds:
    """All the subsets that the pieces of one cell fitted, end to end. Some may be there twice.

    Row i is the member `members[i]` of `fits[parts[i]]`. `counts` are zero but for those of the sample.
    """

    space: SubsetSpace
    set: int
    fits: list[Fits]
    parts: Index
    members: Index
    present: Mask
    counts: Array
    is_end: Mask  # the null or the global model
    step: Index
    facts: Arrays

    @staticmethod
    def read(space: SubsetSpace, set: int, keys: Sequence[str], owners: Mapping[str, Arrays]) -> "CellFinds":
        names = [
            name for key in keys for name in takewhile(owners.__contains__, (f"{key}.{j}" for j in count()))
        ]
        if not names:
            raise no_subset()
        fits = [Fits.from_arrays(owners[f"{name}.fits"]) for name in names]

        def column(name: str, absent: np.ndarray) -> np.ndarray:
            each = zip(names, fits, strict=True)
            return np.concatenate(
                [owners[one].get(name, np.repeat(absent, len(own), axis=0)) for one, own in each]
            )

        return CellFinds(
            space=space,
            set=set,
            fits=fits,
            parts=np.repeat(np.arange(len(fits)), list(map(len, fits))),
            members=np.concatenate([np.arange(len(own)) for own in fits]),
            present=np.concatenate([owners[name]["present"] for name in names]),
            counts=column("counts", np.zeros((1, SAMPLES))),
            is_end=column("is_end", np.zeros(1, bool)),
            step=column("step", np.full(1, -1)),
            facts=owners.get(keys[0], {}),
        )

    def fits_of(self, rows: Index) -> Fits:
        """`rows` must be in order, and of one block."""
        parts = self.parts[rows]
        return Fits.join(
            [self.fits[part].take(self.members[rows[parts == part]]) for part in np.unique(parts)]
        )


def with_finds(
    spec: Spec, case: Case, named_fits: Sequence[Fits], cells: Sequence[CellFinds]
) -> tuple[Case, list[Fits]]:
    assert spec.dredge is not None
    planned = case.comparison
    named_blocks = [block for block in planned.blocks if block.members.named]
    named = [block.members.candidate(member) for block in named_blocks for member in range(len(block))]
    dredged = Dredged(planned.dredged.search, redundant=dict(planned.dredged.redundant))
    fits = list(named_fits)
    kept, listed, counts = (
        [np.ones(len(named), bool)],
        [np.ones(len(named), bool)],
        [np.ones((len(named), SAMPLES))],
    )
    searched_cells = []
    for cell, is_kept in zip(cells, _kept(cells, spec.dredge.keep, dredged.search == "best"), strict=True):
        whole, scope = cell.space.block, cell.space.scope
        is_listed, rows = _listed_and_distinct(cell, is_kept)
        before = len(dredged.blocks)
        with located(spec.place("dredge"), "the dredge"):
            add_blocks(dredged, scope, cell.present, named, whole.context, rows=rows, design=whole.design)
        numbers = {row: planned.named[name] for (own, row), name in dredged.stand_ins.items() if own is scope}
        for block in dredged.blocks[before:]:
            own = subsets_of(block).rows
            numbers |= zip(own.tolist(), count(sum(map(len, fits))), strict=False)
            fits.append(cell.fits_of(own))
            kept.append(is_kept[own])
            listed.append(is_listed[own])
            counts.append(np.where(is_listed[own, None], 1, cell.counts[own]))
        for term in np.flatnonzero(cell.facts.get("idle", ())):
            dredged.redundant[scope.terms[term]] = is_constant(whole, scope.terms[term])
        searched_cells.append(_searched_cell(cell, numbers))
    searched = Searched(searched_cells, np.concatenate(listed), np.concatenate(kept), np.concatenate(counts))
    comparison: Comparison = replace(
        planned, blocks=named_blocks + dredged.blocks, dredged=dredged, searched=searched
    )
    sets = find_sets(comparison, spec)
    return replace(case, comparison=comparison, sets=sets, nesting=Nesting(comparison)), fits


def _kept(cells: Sequence[CellFinds], keep: int, is_cut: bool) -> list[Mask]:
    """For the rows of each cell: whether they are on a path, or among the best `keep` of their set."""
    if not is_cut:
        return [np.ones(len(cell.present), bool) for cell in cells]
    values = np.concatenate([cell.space.criterion.of(own) for cell in cells for own in cell.fits])
    df = np.concatenate([own.df for cell in cells for own in cell.fits])
    is_proved = np.concatenate([~cell.counts.any(axis=1) & ~cell.is_end for cell in cells])
    sets = np.concatenate([np.full(len(cell.present), cell.set) for cell in cells])
    order = np.lexsort((df, values.round(TIE_DECIMALS)))
    order = order[is_proved[order] & np.isfinite(values[order])]
    is_kept = np.zeros(len(values), bool)
    for number in np.unique(sets):
        is_kept[order[sets[order] == number][:keep]] = True
    return np.split(is_kept, np.cumsum([len(cell.present) for cell in cells])[:-1])


def _listed_and_distinct(cell: CellFinds, is_kept: Mask) -> tuple[Mask, Index]:
    """Which rows are listed; and one row for each subset that is listed, or else in the sample."""
    is_sampled = cell.counts.any(axis=1)
    has_failed = ~is_sampled & ~np.concatenate([own.usable for own in cell.fits])
    is_listed = is_kept | cell.is_end | has_failed
    rows = np.flatnonzero(is_listed | is_sampled)
    rows = rows[np.lexsort((~is_listed[rows], ~is_kept[rows]))]
    first = np.unique(distinct_rows(cell.present[rows])[1], return_index=True)[1]
    return is_listed, np.sort(rows[first])


def _searched_cell(cell: CellFinds, numbers: Mapping[int, int]) -> SearchedCell:
    """`numbers` gives the candidate of each row."""
    whole = cell.space.block
    labels = [one.label for one in cell.space.scope.terms]
    rows = np.argsort(cell.step)[np.count_nonzero(cell.step < 0) :].tolist()
    path = [PathStep(None, numbers[row]) for row in rows[:1]]
    for before, row in pairwise(rows):
        term = int(np.argmax(cell.present[before] != cell.present[row]))
        path.append(PathStep(f"{'+' if cell.present[row, term] else '-'} {labels[term]}", numbers[row]))
    if "least" not in cell.facts:
        return SearchedCell(whole, tuple(path))
    (best,) = blocks_of(whole, cell.facts["least_present"][None])
    name = str(best.members.names(np.array([0]))[0])
    return SearchedCell(whole, tuple(path), float(cell.facts["least"]), name)
