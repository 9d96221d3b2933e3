"""Sentences and tables as plain pieces and as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from glmflow.report.figures.lettering import clean
from glmflow.report.tables import Grid
from glmflow.report.text import Code, Phrase


def leaves(text: object) -> Iterator[object]:
    if isinstance(text, Phrase):
        for part in text.parts:
            yield from leaves(part)
    else:
        yield text


def markdown(text: object) -> str:
    """Names become code."""
    return "".join(_code(leaf.text) if isinstance(leaf, Code) else escaped(leaf) for leaf in leaves(text))


def escaped(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~^@#]|&(?! )", r"\\\g<0>", re.sub(r"\s", " ", str(text)))


def _code(name: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    return f"{fence} {clean(name)} {fence}" if "`" in name else f"`{clean(name)}`"


def markdown_table(table: Grid) -> str:
    rules = ["---:" if "number" in column.style else ":---" for column in table.columns]
    header, *body = ([escaped(cell) for cell in row] for row in text_rows(table))
    lines = [f"| {' | '.join(row)} |" for row in (header, rules, *body)]
    return "\n".join([f"**{escaped(clean(table.label))}**", "", *lines, "", *map(markdown, table.notes), ""])


def text_rows(table: Grid) -> list[tuple[str, ...]]:
    """The headers, and then each row."""
    return list(zip(*(map(clean, (column.header, *column.cells)) for column in table.columns), strict=True))


def spans(texts: Iterable[object]) -> Iterator[tuple[str, bool]]:
    """The texts in a row, cut where a name starts or ends: each piece, and whether it is a name."""
    parts = (leaf for position, text in enumerate(texts) for leaf in (" " if position else "", *leaves(text)))
    for is_name, run in groupby(parts, lambda leaf: isinstance(leaf, Code)):
        if text := "".join(map(str, run)):
            yield clean(f"|{text}|")[1:-1], is_name  # the bars keep the spaces at its ends
