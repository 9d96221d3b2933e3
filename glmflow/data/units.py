"""Telling a row of units from a header and from data. A row of data must never be taken for one."""

import re
from collections.abc import Sequence

import pyarrow as pa

from glmflow.data.cells import matching
from glmflow.data.columns import CENSORED, MISSING_WORDS, PLACEHOLDER
from glmflow.data.numbers import is_number

MOST_UNIT_ROWS = 3
LONGEST_UNIT = 30  # which also bounds the time that the pattern takes
MEASURE = (
    r"(?:[nuµμmcdhkKM]?(?:m|g|l|L|mol|M|s|S|Pa|W|J|V|A|Hz|bar|eq|cal)|ha|ac|t|h|hrs?|d|yrs?|mins?|secs?|K|C|F|"
    r"in|ft|lbs?|oz|pp[mbt]|psu|PSU|[NF]TU|lu?x|dB|ind\.?|masl|m a\.?s\.?l\.?)"
)
POWER = r"(?:\^?[-−]?[123]|⁻?[¹²³])?"
UNIT_SYMBOL = re.compile(
    rf"{MEASURE}{POWER}(?:[ .*·](?:[A-Z]\w{{0,2}} )?{MEASURE}{POWER})*|"
    rf"(?:\d+ )?(?:{MEASURE}{POWER}|#|[nN]o?\.?|count|cells|CFU)(?: ?\w{{1,3}})? ?(?:/| per ) ?\w.{{0,20}}|"
    r"[%‰°º℃].{0,12}|(?i:deg(?:rees?)?[ ._]?(?:[cfnew]|celsius|north|east)?)|\([^\d(].{0,24}\)|\[.{1,24}\]|"
    r"(?i:[dmy]{2,4}(?:[-/.][dmy]{2,4}){1,2}|yyyy|hh:mm(?::ss)?)"
)
UNIT_WORD = re.compile(
    r"(?:milli|centi|kilo|micro)?(?:met(?:er|re)|gram|lit(?:er|re)|volt)s?|(?:second|minute|hour|day|week|month|"
    r"year|hectare|count|number|individual|unit|integer|degree)s?|percent(?:age)?|proportion|celsius|kelvin|"
    r"(?:unit|dimension)less|numeric|index|ph|n|#|avg|smp|tot|ts|rn",
    re.IGNORECASE,
)


def is_units_above(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether `row`, which could be the header, only gives the units of the names `below` it."""
    cells = [cell.strip() for cell in row if cell.strip(" -")]
    symbols = _symbol_count(cells)
    return symbols > _symbol_count(below) and 2 * sum(map(_is_unit, cells)) > len(cells)


def unit_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """How many of the first `rows` under the header give units."""
    count = 0
    while count < min(MOST_UNIT_ROWS, len(rows)) and _is_units_below(header, rows[count], rows[count + 1 :]):
        count += 1
    return count


def _is_units_below(header: Sequence[str], row: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """It has no value, no cell of it recurs among the data, and most above numbers are known units."""
    cells = {place: cell.strip() for place, cell in enumerate(row) if cell.strip() not in MISSING_WORDS}
    if any(map(is_number, cells.values())):
        return False
    if rest and cells and set("".join(cells.values())) <= set("-–— "):  # columns that have no unit
        return True
    texts = pa.array(list(cells.values()), pa.string())
    if matching(texts, CENSORED).any():
        return False
    above_numbers = []
    for (place, cell), is_placeholder in zip(cells.items(), matching(texts, PLACEHOLDER), strict=True):
        is_name = place < len(header) and cell == header[place].strip()  # merged down from the header
        if is_name or is_placeholder:
            continue
        column = (other[place].strip() for other in rest if place < len(other))
        filled = [other for other in column if other not in MISSING_WORDS]
        if cell in filled[MOST_UNIT_ROWS - 1 :]:
            return False
        if 2 * sum(map(is_number, filled)) > len(filled):
            above_numbers.append(cell)
        elif re.search(r"\d", cell) and (cell.isalnum() or not _is_unit(cell)):  # a label or a date
            return False
    return 2 * sum(map(_is_unit, above_numbers)) >= max(len(above_numbers), 1)


def _symbol_count(cells: Sequence[str]) -> int:
    return sum(_is_symbol(cell.strip()) for cell in cells)


def _is_symbol(cell: str) -> bool:
    return len(cell) <= LONGEST_UNIT and UNIT_SYMBOL.fullmatch(cell) is not None


def _is_unit(cell: str) -> bool:
    return _is_symbol(cell) or UNIT_WORD.fullmatch(cell) is not None
