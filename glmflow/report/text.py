"""Sentences that read the same as plain text and as HTML, where users' names stand out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser

from markupsafe import Markup

MOST_LISTED = 4
SPACES_OUTSIDE_CODE = re.compile(r"(?P<code><code>.*?</code>)|[ \t\r\n]+", re.DOTALL)
# What is quoted may have backticks of its own, as in `log(`Body mass`)`.
QUOTED_IN_NOTE = r"`((?:[^`]|`(?:[^`\\]|\\.)+`)+?)`(?!\w)"


@dataclass(frozen=True)
class Code:
    """The name of a model, a column or a file, or a formula."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __html__(self) -> str:
        return Markup("<code>{}</code>").format(self.text)


class TermCode(Code):
    """A term or a coefficient. An interaction may wrap after a colon, which keeps tables narrow."""

    def __html__(self) -> str:
        return Markup("<code>{}</code>").format(Markup(":<wbr>").join(self.text.split(":")))


@dataclass(frozen=True)
class Reference:
    """A source that a sentence of the Methods cites as `short`. The list of references gives it in `full`."""

    short: str
    full: str

    def __str__(self) -> str:
        return self.short

    def __html__(self) -> str:
        return Markup('<span class="citation" title="{}">{}</span>').format(self.full, self.short)


@dataclass(frozen=True)
class Phrase:
    """Text, names and references in a row. `html` is how a template wrote them, with any tags of its own."""

    parts: tuple[object, ...]
    html: Markup | None = None

    @classmethod
    def from_html(cls, html: str) -> "Phrase":
        """As in a browser, a run of white space is one space. Within a name it stays as it is."""
        html = SPACES_OUTSIDE_CODE.sub(lambda found: found["code"] or " ", str(html)).strip(" ")
        reader = _PhraseReader()
        reader.feed(html)
        reader.close()
        return cls(tuple(reader.parts), Markup(html))

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __html__(self) -> str:
        return self.html or Markup().join(self.parts)  # type: ignore[arg-type]


class _PhraseReader(HTMLParser):
    """Finds the names and references again. Of any other element it keeps the text."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[object] = []
        self.part_of: Callable[[str], object] = str
        self.closing_tag: str | None = None
        self.text = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.closing_tag:
            return
        if tag == "code":
            self.part_of = Code
        elif ("class", "citation") in attrs:
            self.part_of = partial(Reference, full=dict(attrs).get("title") or "")
        else:
            return
        self.closing_tag = tag

    def handle_data(self, data: str) -> None:
        if self.closing_tag:
            self.text += data
        else:
            self.parts.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag == self.closing_tag:
            self.parts.append(self.part_of(self.text))
            self.closing_tag = None
            self.text = ""


def listed(
    items: Iterable[object],
    total: int = 0,
    most: int | None = MOST_LISTED,
    last: str = "and",
    between: str = ", ",
) -> Phrase:
    """`a, b and c`. A long list, or one that is the start of `total` items, ends in `and 7 more`."""
    items = list(items)
    shown = items[:most]
    if more := max(total, len(items)) - len(shown):
        shown.append(f"{more:,} more")
    parts: list[object] = []
    for position, item in enumerate(shown):
        parts += ["" if position == 0 else f" {last} " if position == len(shown) - 1 else between, item]
    return Phrase(tuple(parts))


def from_note(note: object) -> Phrase | None:
    """A table's note, with the names that it quotes in backticks set apart."""
    if not isinstance(note, str) or not note:
        return None
    pieces = re.split(QUOTED_IN_NOTE, note)
    return Phrase(tuple(Code(piece) if position % 2 else piece for position, piece in enumerate(pieces)))
