"""Functions of text and of dates. A missing cell gives a missing result, where R's `paste` writes "NA"."""

from collections.abc import Callable, Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.language.deparse import deparse
from glmflow.language.factors import crossed, factor_from_labels, factor_from_truth, iso_labels, to_factor
from glmflow.language.functions.logic import as_date
from glmflow.language.functions.site import Scope, Site
from glmflow.language.syntax import Expression, Text
from glmflow.language.values import Factor

LONGEST_TEXT = 1_000_000
MOST_PASTED_CHARACTERS = 100_000_000
LAST_DAY = 2_932_896  # 9999-12-31
SPACE = Text(" ")


def labelled(site: Site, x: Expression, scope: Scope | None = None) -> Factor:
    """An argument as text: numbers as R writes them, and dates as 2024-05-31."""
    column = site.column(x, scope=scope)
    if isinstance(column, Factor) or not (scope or site.scope).outcome(x).is_date:
        return to_factor(column)
    days, codes = np.unique(column, return_inverse=True)
    known = np.abs(days) <= LAST_DAY
    return Factor(np.where(known, np.cumsum(known) - 1, -1)[codes], tuple(iso_labels(days[known])))


def _changed(text: Factor, change: Callable[[str], str]) -> Factor:
    return factor_from_labels(list(map(change, text.levels)), text.codes)


def as_character(site: Site, x: Expression) -> Factor:
    return _changed(labelled(site, x), str)


def tolower(site: Site, x: Expression) -> Factor:
    return _changed(labelled(site, x, site.scope.any_case), str.lower)


def toupper(site: Site, x: Expression) -> Factor:
    return _changed(labelled(site, x, site.scope.any_case), str.upper)


def substr(site: Site, x: Expression, start: Expression, stop: Expression) -> Factor:
    first = site.whole(start, "`start` of `substr`", 0, LONGEST_TEXT)
    last = site.whole(stop, "`stop` of `substr`", 0, LONGEST_TEXT)
    return _changed(labelled(site, x), lambda level: level[max(first, 1) - 1 : last])


def starts_with(site: Site, x: Expression, prefix: Expression) -> Factor:
    text = labelled(site, x)
    opening = _fixed_text(site, prefix)
    starts = np.array([*(level.startswith(opening) for level in text.levels), False])
    return factor_from_truth(starts[text.codes], text.codes < 0)


def _fixed_text(site: Site, expression: Expression) -> str:
    constant = to_factor(site.constant(expression))
    if constant.codes[0] < 0:
        raise site.refusal(f"`{site.call.function}` needs text here, not NA.", at=expression)
    return constant.levels[int(constant.codes[0])]


def paste(site: Site, *values: Expression, sep: Expression = SPACE) -> Factor:
    separator = _fixed_text(site, sep)
    pasted, *others = (labelled(site, value) for value in values)
    for other in others:
        codes, pairs = crossed(pasted, other)
        longest = _longest(pasted.levels) + len(separator) + _longest(other.levels)
        if len(pairs) * longest > MOST_PASTED_CHARACTERS:
            cause = f"the pasted levels pass the limit of {MOST_PASTED_CHARACTERS:,} characters."
            raise site.refusal(cause, "Paste fewer or shorter columns.")
        pasted = Factor(codes, tuple(map(separator.join, pairs)))
    return _changed(pasted, str)


def _longest(levels: Sequence[str]) -> int:
    return max(map(len, levels), default=0)


def paste0(site: Site, *values: Expression) -> Factor:
    return paste(site, *values, sep=Text(""))


def date_part(unit: str, within: str | None, first: int) -> Callable[..., Array]:
    """How many of numpy's `unit` have passed `within` a longer one, or since 1970, counting from `first`."""

    def run(site: Site, x: Expression) -> Array:
        outcome = site.scope.outcome(x)
        days = as_date(site, x)
        is_number = not (outcome.is_date or isinstance(outcome.value, Factor))
        if is_number and not site.scope.teacher:
            cause = f"`{site.call.function}` needs a date, but `{deparse(x)}` is a number."
            raise site.refusal(cause, "Write the dates as 2024-05-31.", x)
        known = np.abs(days) <= LAST_DAY
        dates = np.floor(np.where(known, days, 0)).astype("datetime64[D]")
        start = dates.astype(f"datetime64[{within}]") if within else np.datetime64("1970")
        passed = dates.astype(f"datetime64[{unit}]") - start
        return np.where(known, passed.astype(float) + first, np.nan)

    return run


FUNCTIONS: dict[str, Callable[..., object]] = {
    "as.character": as_character,
    "tolower": tolower,
    "toupper": toupper,
    "substr": substr,
    "startsWith": starts_with,
    "paste": paste,
    "paste0": paste0,
    "year": date_part("Y", None, 1970),
    "month": date_part("M", "Y", 1),
    "yday": date_part("D", "Y", 1),
}
