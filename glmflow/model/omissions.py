"""A check, figure or table that cannot be made is left out and named, and costs nothing else."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

import pandas as pd

from glmflow.errors import GlmflowError
from glmflow.model.record import Record

STRICT = "GLMFLOW_STRICT"  # set in the environment, as the tests do, it lets every error stop the run


@dataclass(frozen=True)
class Omission(Record, frame="omissions"):
    """`kind` is `table`, `check`, `figure` or `section`. `model` is empty if it is not of one model."""

    kind: str
    name: str
    model: str
    cause: str


@dataclass
class Omissions:
    found: list[Omission] = field(default_factory=list)

    @contextmanager
    def guard(self, kind: str, name: str, model: str = "") -> Iterator[None]:
        """Notes an error and goes on after the block. What the user can mend still stops the run."""
        try:
            yield
        except (GlmflowError, OSError, MemoryError):
            raise
        except Exception as error:
            if os.environ.get(STRICT):
                raise
            omission = Omission(kind, name, model, f"{type(error).__name__}: {error}")
            if omission not in self.found:
                self.found.append(omission)
                logging.getLogger("glmflow").warning("Left out the %s %r: %r", kind, name, error)

    @property
    def details(self) -> dict[str, pd.DataFrame]:
        """For `Tables`."""
        return {Omission.frame: pd.DataFrame(map(asdict, self.found))} if self.found else {}
