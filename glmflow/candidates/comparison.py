"""All the candidates of one response, on the rows that are complete for every one of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from glmflow.arrays import Index
from glmflow.candidates.block import Block, build_block
from glmflow.candidates.candidate import Candidate, parse_candidate
from glmflow.candidates.members import Members, Named
from glmflow.data.dataset import Dataset
from glmflow.data.sample import Sample, common_rows
from glmflow.errors import Faults, located
from glmflow.language.syntax import Name
from glmflow.spec.grids import named_models
from glmflow.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Comparison:
    """A candidate's number runs through the blocks in turn. `named` gives it by name, in the spec's order."""

    sample: Sample
    blocks: list[Block]
    named: dict[str, int]

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def n(self) -> int:
        return len(self.sample.frame)

    @cached_property
    def starts(self) -> Index:
        """The number of each block's first member, and then the count of all."""
        return np.cumsum([0, *map(len, self.blocks)])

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

    def formulas(self, numbers: Index) -> ExtensionArray:
        return self._texts(numbers, lambda members, places: members.formulas(places))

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


def build_comparison(spec: Spec, dataset: Dataset, response: str | None) -> Comparison:
    """Raises every fault that it can find. Models that parse are checked further even if others do not."""
    faults = Faults()
    candidates: list[Candidate] = []
    for model in named_models(spec):
        with faults.gathering():
            candidates.append(parse_candidate(model, spec, dataset, response))
    if candidates:
        with faults.gathering():
            sample = _sample(spec, dataset, candidates)
            blocks = _named_blocks(candidates, sample)
    faults.raise_any()
    names = (block.members.candidate(member).name for block in blocks for member in range(len(block)))
    numbers = {name: number for number, name in enumerate(names)}
    return Comparison(sample, blocks, {candidate.name: numbers[candidate.name] for candidate in candidates})


def _sample(spec: Spec, dataset: Dataset, candidates: Sequence[Candidate]) -> Sample:
    carried = [spec.data.id] if spec.data.id else []
    with located(spec.place("data", "id"), "data.id"):
        dataset.require(map(Name, carried))
    needed = [expression for candidate in candidates for expression in candidate.needed]
    positive = {e: reason for candidate in candidates for e, reason in candidate.positive.items()}
    predictors = {name for name in carried if Name(name) in needed}
    with located(spec.place("models")):
        return common_rows(
            dataset, needed, positive, [name for name in carried if name not in predictors], carried
        )


def _named_blocks(candidates: Sequence[Candidate], sample: Sample) -> list[Block]:
    alike: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        alike[candidate.setting].append(candidate)
    faults, blocks = Faults(), []
    for members in alike.values():
        with faults.gathering():
            blocks.append(build_block(members, sample.evaluator, partial(Named, members)))
    faults.raise_any()
    return blocks
