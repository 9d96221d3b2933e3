"""Dates, as days since 1970-01-01. The order of day and month is never guessed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array
from glmflow.data.cells import BadCell, Cells, matching, to_floats

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
LONG_YEAR = r"(?P<year>[12]\d{3})"
YEAR = r"(?P<year>\d{4}|\d\d)"
FORMS = (
    rf"{LONG_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?{CLOCK}",
    rf"{LONG_YEAR}[-/ ](?P<name>{MONTH})[-/ ](?P<day>\d\d?){CLOCK}",
    rf"{WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<name>{MONTH})\.?,?[-/ ]?{YEAR}{CLOCK}",
    rf"{WEEKDAY}(?P<name>{MONTH})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{YEAR}{CLOCK}",
)
EITHER_ORDER = rf"{WEEKDAY}(?P<day>\d\d?)(?:[-/]|\. ?)(?P<month>\d\d?)(?:[-/]|\. ?){YEAR}{CLOCK}"
ANY_DATE = "(?i)" + "|".join((*FORMS, EITHER_ORDER))
# Dates that lack a part, are in another language, or carry more than can be read, such as a zone's name.
LIKE_A_DATE = "(?i)" + "|".join(
    (
        rf"(?:{ANY_DATE})[ T_].*",
        rf"\d{{1,4}}\.?[-/ ]?{MONTH}\.?|{WEEKDAY}{MONTH}\.?[-/ ]{{1,2}}\d{{1,4}}(?: .*)?",
        r"(?:\pL+,? )?\d\d?\.?(?: de)?[-/. ]\pL+\.?(?: de)?[-/. ](?:19|20)\d\d(?: .*)?",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|[0-3]\d/[0-3]\d|[01]?\d/(?:19|20)\d\d",
        r"(?:19|20)\d{6}[T_ ][\d:]+Z?",
    )
)
FIRST_SHORT_YEAR = 69  # as in R's strptime, 69 is 1969 and 68 is 2068


def read_dates(cells: Cells) -> Array:
    """Each cell's days, with the time as a fraction, or NaN where it is not a date of the calendar."""
    cells = pc.utf8_lower(cells)
    days = np.full(len(cells), np.nan)
    for form in (*FORMS, EITHER_ORDER):
        positions = np.flatnonzero(matching(cells, form))
        if len(positions):
            parts = _parts(cells.take(positions), form)
            if form == EITHER_ORDER and _is_month_first(parts, int(positions[0])):
                parts["day"], parts["month"] = parts["month"], parts["day"]
            days[positions] = _whole_days(parts) + _day_fraction(parts)
    return days


def _parts(cells: Cells, form: str) -> dict[str, Array]:
    found = pc.extract_regex(cells, f"^{form}$")
    texts = {field.name: found.field(field.name) for field in found.type}
    if "name" in texts:
        month = pc.index_in(pc.utf8_slice_codeunits(texts.pop("name"), 0, 3), pa.array(MONTHS))
        texts["month"] = pc.cast(pc.add(month, 1), pa.string())
    half = to_floats(pc.index_in(texts.pop("half"), pa.array(["am", "pm"])))
    parts = {name: to_floats(pc.if_else(pc.equal(text, ""), "0", text)) for name, text in texts.items()}
    parts["hour"] = np.where(np.isnan(half), parts["hour"], parts["hour"] % 12 + 12 * half)
    return parts


def _is_month_first(parts: dict[str, Array], position: int) -> bool:
    days_first = np.count_nonzero(parts["day"] > 12)
    months_first = np.count_nonzero(parts["month"] > 12)
    if bool(days_first) == bool(months_first) and (parts["day"] != parts["month"]).any():
        raise BadCell(
            position,
            "a date in a column that does not settle whether the day or the month comes first",
            "Write the dates as 2021-03-25, or list the column under `data.factors` to use them as labels.",
        )
    return bool(months_first)


def _whole_days(parts: dict[str, Array]) -> Array:
    year, month, day = parts["year"], parts["month"], parts["day"]
    year = year + np.select([year < FIRST_SHORT_YEAR, year < 100], [2000, 1900], 0)
    months = ((year - 1970) * 12 + month - 1).astype(np.int64)
    start, end = (
        m.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for m in (months, months + 1)
    )
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(exists, start + day - 1, np.nan)


def _day_fraction(parts: dict[str, Array]) -> Array:
    zone = 60 * parts["zone"] + np.copysign(parts["zone_minute"], parts["zone"])
    minutes = 60 * parts["hour"] + parts["minute"] + parts["second"] / 60 - zone
    return np.where((parts["hour"] <= 24) & (parts["minute"] < 60), minutes / 1440, np.nan)
