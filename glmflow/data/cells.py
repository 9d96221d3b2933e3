"""Small operations on a column of text cells. They run in Arrow, since a column may have millions."""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array, Mask
from glmflow.errors import ReadingOption

Cells = Any  # an Arrow array, chunked or not; pyarrow has no type annotations

PADDING = " \0\t\r\n\xa0\u2009\u202f\u200b\u3000\ufeff"
LONGEST_SHOWN = 60


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim(cells, PADDING)


def tidy(text: str) -> str:
    """A name or level as it is typed in a spec: on one line, with plain spaces and composed accents."""
    text = text.strip(PADDING)
    if text.isascii() and text.isprintable():
        return text
    return re.sub(r" *[\r\n\t]+ *|[\xa0\u202f]", " ", unicodedata.normalize("NFC", text))


def matching(cells: Cells, pattern: str) -> Mask:
    """Which cells the pattern matches from end to end."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


def to_floats(cells: Cells) -> Array:
    """Raises `pa.ArrowInvalid` at text that is no number. A null becomes NaN."""
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), dtype=np.float64)


def quoted(cell: object) -> str:
    text = tidy(str(cell))
    return f"`{text[:LONGEST_SHOWN]}…`" if len(text) > LONGEST_SHOWN else f"`{text}`"


class BadCell(Exception):
    """The cell at `position` cannot be read. `why` goes on from "column `x` holds `cell`, "."""

    def __init__(
        self, position: int | np.intp, why: str, mend: str, option: ReadingOption | None = None
    ) -> None:
        super().__init__(position, why, mend)
        self.position = int(position)
        self.why = why
        self.mend = mend
        self.option = option
