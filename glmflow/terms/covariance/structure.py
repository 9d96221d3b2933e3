"""What `ar1`, `spatial` and `phylo` share: from a call and the data to a correlation among levels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from glmflow.arrays import Array
from glmflow.data.trees import Tree
from glmflow.engine.correlation import Correlation, Sites
from glmflow.errors import choice_among, nearest, refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.structures import StructureCall
from glmflow.language.syntax import Expression


@dataclass(frozen=True, eq=False)
class Setting:
    """A call, with all else that places its rows. It is `residual` under the key `correlation`."""

    call: StructureCall
    residual: bool
    fitted: Evaluator
    tree: Tree | None
    order_is_given: Callable[[Expression], bool]  # whether the spec lists a factor's levels


class Structure(ABC):
    name: ClassVar[str]
    unit: ClassVar[str]  # what one position is called in a message
    dimensions: ClassVar[int] = 1
    kinds: ClassVar[tuple[str, ...]] = ()  # the default first
    positions_are_labels: ClassVar[bool] = False
    for_repeats: ClassVar[str]  # what to do about two rows at one position

    def checked(self, call: StructureCall, *, residual: bool) -> StructureCall:
        """The call with its defaults filled in, before any row is looked at."""
        if len(call.positions) != self.dimensions or len(set(call.variables)) < len(call.variables):
            columns = "one column" if self.dimensions == 1 else f"{self.dimensions} different columns"
            cause = f"`{self.name}()` takes {columns}, and after a bar others that group the rows."
            raise refusal(cause, call.example, excerpt=call.excerpt)
        if call.lonlat is not None:
            raise refusal(f"`{self.name}()` has no argument `lonlat`.", "Remove it.", excerpt=call.excerpt)
        if call.kind is not None and call.kind not in self.kinds:
            close = nearest(call.kind, self.kinds)
            mend = choice_among(self.kinds, close) if self.kinds else "Remove `kind`."
            raise refusal(f'`{self.name}()` has no kind "{call.kind}".', mend, excerpt=call.excerpt)
        return replace(call, kind=call.kind or next(iter(self.kinds), None))

    @abstractmethod
    def coordinates(self, setting: Setting, evaluator: Evaluator) -> Array:
        """(dimensions, rows), of the rows fitted or of new ones. Rows that are equal in all share a level."""

    @abstractmethod
    def correlation(self, setting: Setting, sites: Sites) -> Correlation:
        """Among distinct `sites`, which are sorted by block and then by their coordinates."""
