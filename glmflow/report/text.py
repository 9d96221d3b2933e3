"""Sentences that read the same as plain text and as HTML, where users' names stand out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter

from markupsafe import Markup

MOST_LISTED = 4
# What is quoted may have backticks of its own, as in `log(`Body mass`)`.
QUOTED_IN_NOTE = r"`((?:[^`]|`(?:[^`\\]|\\.)+`)+?)`(?!\w)"


@dataclass(frozen=True)
class Name:
    """The name of a model, a column or a file, or a formula."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __html__(self) -> str:
        return Markup("<code>{}</code>").format(self.text)


class Term(Name):
    """A term or a coefficient. An interaction may wrap after a colon, which keeps tables narrow."""

    def __html__(self) -> str:
        return Markup("<code>{}</code>").format(Markup(":<wbr>").join(self.text.split(":")))


@dataclass(frozen=True)
class Text:
    parts: tuple[object, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __html__(self) -> str:
        return Markup().join(self.parts)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Reference:
    """A source that a sentence of the Methods cites as `short`. The list of references gives it in `full`."""

    short: str
    full: str

    def __str__(self) -> str:
        return self.short


def say(pattern: str, **values: object) -> Text:
    """Fill a pattern's `{fields}`. Users' text goes in `values`, never in the pattern."""
    parts: list[object] = []
    for literal, field, _, _ in Formatter().parse(pattern):
        parts += [literal, values[field]] if field else [literal]
    return Text(tuple(parts))


def listed(items: Sequence[object], total: int = 0, most: int = MOST_LISTED, last: str = "and") -> Text:
    """`a, b and c`. A long list, or one that is the start of `total` items, ends in `and 7 more`."""
    shown = list(items[:most])
    if more := max(total, len(items)) - len(shown):
        shown.append(f"{more:,} more")
    parts: list[object] = []
    for position, item in enumerate(shown):
        parts += ["" if position == 0 else f" {last} " if position == len(shown) - 1 else ", ", item]
    return Text(tuple(parts))


def from_note(note: object) -> Text | None:
    """A table's note, with the names that it quotes in backticks set apart."""
    if not isinstance(note, str) or not note:
        return None
    pieces = re.split(QUOTED_IN_NOTE, note)
    return Text(tuple(Name(piece) if position % 2 else piece for position, piece in enumerate(pieces)))
