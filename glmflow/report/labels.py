"""The user's own words in place of columns' names, also inside terms and coefficients."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from glmflow.report.text import TermCode
from glmflow.results.names import NameInfo, NameKind

BACKTICKED = r"`(?:[^`\\]|\\.)*`"
QUOTED = rf'{BACKTICKED}|"(?:[^"\\]|\\.)*"'
# A column's name: not a function's or a keyword's, and not part of a text or a number.
NAME = re.compile(rf"{QUOTED}|(?<![\w.])(?!\d)[\w.]++(?!\(| = )")
POWER = re.compile(rf"I\(({BACKTICKED}|[\w.]+)\^([23])\)")
POWERS = {"2": "squared", "3": "cubed"}
TIMES = " × "


def unquoted(text: str) -> str:
    """The column that a backticked name stands for. Any other text stays as it is."""
    if not re.fullmatch(BACKTICKED, text):
        return text
    return re.sub(r"\\([ntr])|\\(.)", lambda escape: escape[2] or " ", text[1:-1])


class Labels:
    """With `names`, the coefficient `EthN` reads as `Eth` and `N`. `columns` are any that no model uses."""

    def __init__(
        self, words: Mapping[str, str], names: Sequence[NameInfo], columns: Iterable[str] = ()
    ) -> None:
        self.words = words
        self._names: dict[str, dict[str, NameInfo]] = {kind: {} for kind in get_args(NameKind)}
        for one in names:
            self._names[one.kind][one.name] = one
        # A column such as `Mass (g)` is not to be read as a term.
        self.columns = {*self._names["column"], *columns}
        self.offsets = set(self._names["offset"])
        self.constants = set(self._names["constant"])

    def of(self, name: str) -> str | TermCode:
        if whole := self.words.get(name):
            return whole
        if name in self.columns or name in self.constants:
            return TermCode(name)
        factors = [(self.variable(variable), level) for variable, level in self.factors(name)]
        if factors == [(unquoted(name), "")]:
            return TermCode(unquoted(name))
        return TIMES.join(f"{words}: {level}" if level else words for words, level in factors)

    def variable(self, text: str) -> str:
        """A variable as a formula spells it, with the user's words for the columns in it."""
        name = unquoted(text)
        if name != text or name in self.columns or self.words.get(name):
            return self.words.get(name) or name
        if (power := POWER.fullmatch(text)) and (words := self.words.get(unquoted(power[1]))):
            return f"{words}, {POWERS[power[2]]}"
        return NAME.sub(lambda found: self.words.get(unquoted(found[0])) or found[0], text)

    def factors(self, name: str) -> list[tuple[str, str]]:
        """Each variable of a term or coefficient, with its level or the number of its column."""
        known = self._names["term"].get(name) or self._names["coefficient"].get(name)
        return known.factors if known else [(name, "")]

    def columns_in(self, text: str) -> set[str]:
        """Those that a variable is made of, as `dose` for `log(dose)`."""
        return self.columns.intersection([text, *map(unquoted, NAME.findall(text))])

    def levels(self, factor: str) -> list[str]:
        return [level for _, level in self._names["factor"][factor].factors]

    def has_levels(self, variable: str) -> bool:
        """False for numbers, also where they have several numbered columns, as under `poly`."""
        return variable in self._names["factor"]
