"""Typed columns of the long frames that figures draw, for which a record of each row would be slow."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from glmflow.arrays import Mask
from glmflow.model.record import FRAMES
from glmflow.results.summary import Summary


@dataclass(frozen=True, eq=False)
class ColumnArrays:
    """Rows of the detail that a subclass names. Each field is the column of its name."""

    frame: ClassVar[str]
    optional: ClassVar[tuple[str, ...]] = ()  # columns that are NaN where the frame lacks them

    def __init_subclass__(cls, frame: str) -> None:
        if frame not in FRAMES:
            raise LookupError(f"{cls.__name__} names the frame {frame!r}, which FRAMES does not list")
        cls.frame = frame

    @classmethod
    def read(cls, summary: Summary, model: str | None = None) -> Self:
        """All the rows, or those of one model. An absent frame has none."""
        names = [field.name for field in fields(cls)]
        frame = summary.details.get(cls.frame)
        if frame is None:
            return cls(*(np.zeros(0) for _ in names))
        frame = frame.assign(**{name: np.nan for name in cls.optional if name not in frame})
        own = slice(None) if model is None else (frame["model"] == model).to_numpy()
        return cls(*(frame[name].to_numpy()[own] for name in names))

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def where(self, keep: Mask) -> Self:
        return type(self)(*(getattr(self, field.name)[keep] for field in fields(self)))

    def split(self, keys: np.ndarray) -> Iterator[Self]:
        """The rows of each value of `keys`, in the order of their first appearance."""
        for key in dict.fromkeys(keys.tolist()):
            yield self.where(keys == key)
