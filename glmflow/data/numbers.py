"""Numbers written with a decimal point or a decimal comma, and perhaps with thousands separators."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array, Mask
from glmflow.data.cells import BadCell, Cells, matching, to_floats
from glmflow.errors import ReadingOption

SPACERS = "[ '\u2019\xa0\u2009\u202f]"
SIGN = "[+\u2212-]?"
OTHER_MARK = {".": ",", ",": "."}
AMBIGUOUS = rf"{SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"  # 1,234 is about one, or about a thousand
PROOF_OF_DECIMALS = r"[.,](?!\d{3}$)|^-?0?[.,]"
PROBED_CELLS = 200


def number_pattern(mark: str) -> str:
    separator = f"(?:[{OTHER_MARK[mark]}]|{SPACERS})"
    grouped = rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:[{mark}]\d*)?"
    return rf"{SIGN}(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE]{SIGN}\d+)?|{grouped})"


ANY_NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def is_number(text: str) -> bool:
    return re.fullmatch(ANY_NUMBER, text, re.ASCII) is not None


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove, being numbers under one mark and not under the other."""
    point, comma = (re.compile(number_pattern(mark), re.ASCII) for mark in ".,")
    readings = {(bool(point.fullmatch(text)), bool(comma.fullmatch(text))) for text in texts}
    return {"." if as_point else "," for as_point, as_comma in readings if as_point != as_comma}


@dataclass(frozen=True)
class Notation:
    """What is known of a file's decimal mark. `elsewhere` gives the marks that its columns prove."""

    declared: str | None
    delimiter: str | None
    elsewhere: Callable[[], set[str]]

    def mark_for_ambiguous(self, written: str) -> str | None:
        """The decimal mark of a column that proves none, given the mark that its cells hold."""
        shown = self.elsewhere()
        if written == ".":
            is_usual = self.delimiter != ";"
            return "." if shown == {"."} or (is_usual and shown != {","}) else None
        # Other columns may hold codes such as 1.2, so they alone never turn decimals into thousands.
        return "," if shown == {","} else "." if shown == {"."} and self.delimiter == "," else None


def plain_numbers(cells: Cells, declared: str | None, probe: str) -> Array | None:
    """The quick way, for only unambiguous numbers and nulls. `probe` has the first cells, one a line."""
    mark = declared or ("," if "," in probe else ".")
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = to_floats(cells)
    except pa.ArrowInvalid:
        return None
    if np.count_nonzero(np.isfinite(numbers)) != len(cells) - cells.null_count:
        return None
    is_settled = declared or re.search(PROOF_OF_DECIMALS, probe, re.MULTILINE)
    return numbers if is_settled or not pc.any(pc.match_substring(cells, ".")).as_py() else None


def read_numbers(cells: Cells, notation: Notation) -> Array:
    """Each cell's number under the column's one decimal mark, or NaN where it has none."""
    valid = {mark: matching(cells, number_pattern(mark)) for mark in ".,"}
    mark = notation.declared or _column_mark(cells, valid, notation)
    digits = pc.if_else(pa.array(valid[mark]), cells, None)
    digits = pc.replace_substring_regex(digits, f"[{OTHER_MARK[mark]}]|{SPACERS}", "")
    return to_floats(pc.replace_substring(pc.replace_substring(digits, mark, "."), "\u2212", "-"))


def _column_mark(cells: Cells, valid: dict[str, Mask], notation: Notation) -> str:
    proofs = {mark: np.count_nonzero(valid[mark] & ~valid[OTHER_MARK[mark]]) for mark in ".,"}
    ambiguous = matching(cells, AMBIGUOUS)
    mark = max(proofs, key=proofs.__getitem__) if any(proofs.values()) else None
    if not ambiguous.any():
        return mark or "."
    mark = mark or notation.mark_for_ambiguous("," if "," in cells[ambiguous.argmax()].as_py() else ".")
    if mark:
        # Among 2.5 and 3.125, a cell of 1,234 is as likely a slip as a thousand.
        has_mark = matching(cells, f".*[{mark}].*")
        ambiguous &= ~has_mark & (has_mark & valid[mark]).any()
    if mark is None or ambiguous.any():
        raise BadCell(
            ambiguous.argmax(),
            "whose mark may part either decimals or thousands",
            'Say which is the decimal mark under `data`: `decimal: "."` or `decimal: ","`. '
            "Or write it with four decimals, or with no thousands separator.",
            ReadingOption("decimal", "."),
        )
    return mark
