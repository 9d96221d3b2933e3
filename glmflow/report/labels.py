"""The user's own words in place of columns' names, also inside terms and coefficients."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from glmflow.report.text import Term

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


def split_outside(text: str, separator: str) -> list[str]:
    """Split where the separator stands outside all brackets and quotes."""
    pieces, depth, start = [], 0, 0
    for found in re.finditer(rf"{QUOTED}|[()]|{re.escape(separator)}", text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == separator and depth == 0:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*pieces, text[start:]]


@dataclass(frozen=True)
class Labels:
    """`variables` are those of the models. With them, the coefficient `EthN` reads as `Eth` and `N`."""

    words: Mapping[str, str]
    variables: Collection[str]
    coefficients: Collection[str]
    numeric: Collection[str] = ()  # the variables that are known to have no levels
    columns: Collection[str] = ()  # names such as `Mass (g)`, which are not to be read as terms

    def of(self, name: str) -> str | Term:
        if whole := self.words.get(name):
            return whole
        if name in self.columns:
            return Term(name)
        factors = self.factors(name)
        known = any(variable in self.variables or variable in self.words for variable, _ in factors)
        if not known and (
            len(factors) > 1 or name in self.coefficients
        ):  # such as the threshold `9:30|10:00`
            return Term(name)
        worded = [self.variable(variable) for variable, _ in factors]
        if worded == [unquoted(name)]:
            return Term(worded[0])
        return TIMES.join(
            f"{words}: {level}" if level else words for words, (_, level) in zip(worded, factors, strict=True)
        )

    def variable(self, text: str) -> str:
        if (name := unquoted(text)) != text or name in self.columns or self.words.get(name):
            return self.words.get(name) or name
        if (power := POWER.fullmatch(text)) and (words := self.words.get(unquoted(power[1]))):
            return f"{words}, {POWERS[power[2]]}"
        return NAME.sub(lambda found: self.words.get(unquoted(found[0])) or found[0], text)

    def factors(self, name: str) -> list[tuple[str, str]]:
        """Each variable of a term or coefficient, with its level or the number of its column."""
        found: list[tuple[str, str]] = []
        for piece in split_outside(name, ":"):
            starts = [v for v in self.variables if piece.startswith(v)] if name in self.coefficients else []
            if starts := [v for v in starts if v == piece or v not in self.numeric]:
                variable = max(starts, key=len)
                found.append((variable, piece[len(variable) :]))
            elif found and found[-1][1]:  # the level has a colon of its own
                found[-1] = (found[-1][0], f"{found[-1][1]}:{piece}")
            else:
                found.append((piece, ""))
        return found
