"""All the candidates of one response, on the rows that are complete for every one of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block, Context
from glmflow.candidates.building import build_block
from glmflow.candidates.candidate import Candidate, parse_candidate
from glmflow.candidates.circularity import refuse_response_in_parts
from glmflow.candidates.dredge import Dredged, plan_dredge, subsets_of
from glmflow.candidates.members import Members, Named
from glmflow.candidates.scope import DredgeScope
from glmflow.candidates.searched import Searched
from glmflow.candidates.standardising import refuse_moved_origins
from glmflow.data.dataset import Dataset
from glmflow.data.sample import Sample, common_rows
from glmflow.errors import Faults, GlmflowError, located, nearest, refusal
from glmflow.language.syntax import Name, names_in
from glmflow.spec.grids import ModelSpec, all_models
from glmflow.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Comparison:
    """A candidate's number runs through the blocks in turn. `named` gives it by name, in the spec's order."""

    sample: Sample
    blocks: list[Block]
    named: dict[str, int]
    refused: list[tuple[ModelSpec, GlmflowError]]  # with `by` or several responses, what these rows rule out
    twin_of: "Comparison | None" = None
    dredged: Dredged = field(default_factory=lambda: Dredged("all"))
    searched: Searched | None = None

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def n(self) -> int:
        return len(self.sample.frame)

    @cached_property
    def starts(self) -> Index:
        """The number of each block's first member, and then the count of all."""
        return np.cumsum([0, *map(len, self.blocks)])

    @cached_property
    def cells(self) -> dict[DredgeScope, list[int]]:
        """The blocks of each cell of the dredge. They follow those of the named models."""
        cells: dict[DredgeScope, list[int]] = {}
        for index, block in enumerate(self.blocks):
            if not block.members.named:
                cells.setdefault(subsets_of(block).scope, []).append(index)
        return cells

    @property
    def awaits_search(self) -> bool:
        """Whether the dredge's blocks are still just the global models, from which a search starts."""
        return self.dredged.search != "all" and self.searched is None

    @cached_property
    def listed(self) -> Mask:
        """Which candidates tables may show: all but those of a search's sample."""
        return np.ones(len(self), bool) if self.searched is None else self.searched.listed

    def block_of(self, numbers: Index) -> Index:
        return np.searchsorted(self.starts, numbers, side="right") - 1

    def locate(self, number: int) -> tuple[int, int]:
        """A candidate's block, and its place there."""
        block = int(self.block_of(np.array(number)))
        return block, number - int(self.starts[block])

    def by_block(self, numbers: Index) -> Iterator[tuple[int, Index, Index]]:
        """Each block that holds some of `numbers`, their places in it, and their positions in `numbers`."""
        blocks = self.block_of(numbers)
        for block in np.flatnonzero(np.bincount(blocks)):
            positions = np.flatnonzero(blocks == block)
            yield int(block), numbers[positions] - self.starts[block], positions

    def names(self, numbers: Index) -> ExtensionArray:
        return self._texts(numbers, lambda members, places: members.names(places))

    def right_sides(self, numbers: Index) -> ExtensionArray:
        return self._texts(numbers, lambda members, places: members.right_sides(places))

    def name_of(self, number: int) -> str:
        return str(self.names(np.array([number]))[0])

    def _texts(self, numbers: Index, read: Callable[[Members, Index], pa.Array]) -> ExtensionArray:
        found = [
            (read(self.blocks[index].members, places), at) for index, places, at in self.by_block(numbers)
        ]
        if len(found) < 2:
            return pd.array(found[0][0] if found else [], dtype="str")
        texts, positions = zip(*found, strict=True)
        return pd.array(
            pa.concat_arrays(list(texts)).take(np.argsort(np.concatenate(positions))), dtype="str"
        )

    def find(self, name: str) -> int | None:
        """The number of a named candidate, or of a dredged one by its terms in any order."""
        if name in self.named or self.awaits_search:
            return self.named.get(name)
        for index in chain(*self.cells.values()):
            if (member := subsets_of(self.blocks[index]).find(name)) is not None:
                return int(self.starts[index]) + member
        return None

    def was_refused(self, name: str) -> bool:
        return any(model.name == name for model, _ in self.refused)

    def require(self, name: str) -> int:
        if (number := self.find(name)) is None:
            close = nearest(name, self.named)
            mend = f"Write `{close}`." if close else "Name a model of the spec, or a subset such as `a + b`."
            if self.awaits_search and not close:
                mend = "Add it under `models`: a search's own subsets are not known beforehand."
            raise refusal(f"there is no model `{name}`.", mend)
        return number


def build_comparison(
    spec: Spec, dataset: Dataset, response: str | None, within: Mask | None, one_of_many: bool
) -> Comparison:
    """Raises every fault that it can find. Models that parse are checked further even if others do not.

    For `one_of_many`, a model that only these rows rule out, as a factor with one level does, is set aside.
    """
    faults = Faults()
    models = all_models(spec)
    candidates: list[Candidate] = []
    for model in models:
        with faults.gathering():
            candidates.append(parse_candidate(model, spec, dataset, response))
            refuse_response_in_parts(candidates[-1], dataset)
    if candidates:
        with faults.gathering():
            sample = _sample(spec, dataset, candidates, within)
            if spec.standardise:
                sample = sample.standardised(2 if spec.standardise == "two_sd" else 1)
            context = Context(sample.evaluator, spec, dataset.table.tree)
            build = partial(_comparison, spec, sample, context, one_of_many)
            try:
                comparison = build(candidates)
            except GlmflowError:
                refused = {
                    one: error for one in candidates if one_of_many and (error := _fault_of(build, one))
                }
                if len(refused) in (0, len(candidates)):
                    raise
                comparison = build([one for one in candidates if one not in refused])
                comparison.refused.extend((one.spec, error) for one, error in refused.items())
    faults.raise_any()
    return comparison


def _fault_of(
    build: Callable[[Sequence[Candidate]], Comparison], candidate: Candidate
) -> GlmflowError | None:
    try:
        build([candidate])
    except GlmflowError as error:
        return error
    return None


def _comparison(
    spec: Spec, sample: Sample, context: Context, one_of_many: bool, candidates: Sequence[Candidate]
) -> Comparison:
    faults = Faults()
    blocks = []
    named = [one for one in candidates if one.spec.cell is None]
    for alike in _by_setting(named):
        with faults.gathering():
            blocks.append(build_block(alike, context, partial(Named, alike)))
    dredged = Dredged("all")
    if wholes := candidates[len(named) :]:
        with faults.gathering():
            dredged = plan_dredge(wholes, named, spec, context, one_of_many)
    faults.raise_any()
    for candidate in candidates if spec.standardise else ():
        refuse_moved_origins(candidate, context.evaluator)
    numbers = {one.name: number for number, one in enumerate(chain(*_by_setting(named)))}
    return Comparison(
        sample=sample,
        blocks=blocks + dredged.blocks,
        named={one.name: numbers[one.name] for one in named},
        refused=[],
        dredged=dredged,
    )


def _by_setting(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    alike: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        alike[candidate.setting].append(candidate)
    return list(alike.values())


def _sample(spec: Spec, dataset: Dataset, candidates: Sequence[Candidate], within: Mask | None) -> Sample:
    used = (e for one in candidates for e in (one.left, *one.variables, *one.groups, *one.positions))
    needed = list(dict.fromkeys(used))
    positive = {expression: reason for one in candidates for expression, reason in one.positive.items()}
    folds = spec.validation and spec.validation.cross_validation
    held_out = folds.group if folds else None
    counted = spec.sample_size if spec.sample_size in set(dataset.names) - {"rows"} else None
    carried: dict[tuple[str, ...], list[str | None]] = {
        ("data", "id"): [spec.data.id],
        ("data", "time"): [spec.data.time],
        ("data", "coordinates"): [*spec.data.coordinates],
        ("validate", "cross_validation"): [held_out],
        ("sample_size",): [counted],
    }
    if spec.data.tree:
        from glmflow.data.species import species_column

        carried["data", "tree"] = [species_column(dataset)]
    faults = Faults()
    for keys, names in carried.items():
        with faults.gathering(), located(spec.place(*keys), ".".join(keys)):
            dataset.require(Name(name) for name in names if name)
    faults.raise_any()
    in_models = {name.name for expression in (*needed, *positive) for name in names_in(expression)}
    labels = [name for name in (spec.data.id, held_out, counted) if name and name not in in_models]
    numbers = (spec.data.time, *spec.data.coordinates)
    factors = [name for name in (*labels, *_grouping(candidates)) if name not in numbers]
    with located(spec.place("models" if spec.models else "dredge")):
        return common_rows(dataset, needed, positive, factors, filter(None, chain(*carried.values())), within)


def _grouping(candidates: Sequence[Candidate]) -> list[str]:
    """Columns that group random effects are factors, unless some model needs their numbers.

    In `year + (1 | year)` the first is a trend, as in R: a factor there would leave nothing to vary.
    """
    grouping = [group for one in candidates for group in one.groups if isinstance(group, Name)]
    numeric = {
        name
        for one in candidates
        for variable in one.variables
        for name in names_in(variable)
        if name != variable or name in one.groups
    }
    numeric |= {name for one in candidates for position in one.positions for name in names_in(position)}
    return [group.name for group in grouping if group not in numeric]
