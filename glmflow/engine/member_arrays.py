"""Typed results whose arrays have one row for each member of a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, get_args

import numpy as np

from glmflow.arrays import Index, Mask


@dataclass(frozen=True, eq=False)
class MemberArrays:
    """Each field of a subclass is an array, another such record, or None where it does not apply."""

    def _present(self) -> Iterator[tuple[str, Any]]:
        return ((name, value) for name, value in vars(self).items() if value is not None)

    def take(self, members: Index | Mask | slice) -> Self:
        taken = {
            name: value.take(members) if isinstance(value, MemberArrays) else value[members]
            for name, value in self._present()
        }
        return type(self)(**taken)

    def put(self, members: Index | Mask | slice, other: Self) -> None:
        """Overwrite the rows of `members`, in the fields that both records have."""
        for name, value in other._present():
            own = getattr(self, name)
            if isinstance(own, MemberArrays):
                own.put(members, value)
            elif own is not None:
                own[members] = value

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        arrays = [part.arrays() for part in parts]
        return cls.from_arrays({name: np.concatenate([own[name] for own in arrays]) for name in arrays[0]})

    def arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, to hand to another process. Those of an inner record are named `field/name`."""
        arrays: dict[str, np.ndarray] = {}
        for name, value in self._present():
            if isinstance(value, MemberArrays):
                arrays |= {f"{name}/{inner}": array for inner, array in value.arrays().items()}
            else:
                arrays[name] = value
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        values: dict[str, Any] = {}
        inner: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            name, _, rest = key.partition("/")
            if rest:
                inner.setdefault(name, {})[rest] = array
            else:
                values[name] = array
        values |= {name: _record_type(cls, name).from_arrays(own) for name, own in inner.items()}
        return cls(**values)


def _record_type(owner: type[MemberArrays], name: str) -> type[MemberArrays]:
    """The class of a field that is annotated `Record | None`."""
    annotation = next(field.type for field in fields(owner) if field.name == name)
    record: type[MemberArrays] = get_args(annotation)[0]
    return record
