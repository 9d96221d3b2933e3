"""The one error that users see: a file, a place in it, the cause and the mend."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

EXCERPT_WIDTH = 100
LIKELY_SLIP = 0.75  # the share of letters in common, as when one of four is wrong
NAMES_SHOWN = 8


@dataclass(frozen=True)
class Place:
    """A line of a spec or a data row of a table, both counted from 1."""

    file: str
    line: int | None = None
    row: int | None = None

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        row = f", row {self.row}" if self.row else ""
        return f"{self.file}{line}{row}"


@dataclass(frozen=True)
class Excerpt:
    """A formula or expression, and the span of it that is at fault."""

    text: str
    start: int
    end: int

    def __str__(self) -> str:
        first = max(0, self.start - EXCERPT_WIDTH // 2) if len(self.text) > EXCERPT_WIDTH else 0
        shown = self.text[first : first + EXCERPT_WIDTH].replace("\n", " ")
        width = max(1, min(self.end, first + EXCERPT_WIDTH) - self.start)
        return f"    {shown}\n    {' ' * (self.start - first)}{'^' * width}"


@dataclass(frozen=True)
class ReadingOption:
    """The one key under `data`, and its likeliest value, that would let a file be read."""

    key: Literal["encoding", "sheet", "header_row", "decimal", "na"]
    value: str | int | tuple[str, ...]
    is_placeholder: bool = False  # for `na`: the words can only mean a missing value, which `BDL` does not


@dataclass(frozen=True)
class Fault:
    """One thing to mend. `cause` starts in lower case, as it follows the place; both texts end in a stop."""

    cause: str
    mend: str = ""
    place: Place | None = None
    excerpt: Excerpt | None = None
    option: ReadingOption | None = None

    def __str__(self) -> str:
        opening = f"{self.place}: {self.cause}" if self.place else self.cause
        return "\n".join(str(part) for part in (opening, self.excerpt, self.mend) if part)

    def brief(self) -> str:
        """The cause alone, as a sentence, with its row if it has one."""
        cause = f"in row {self.place.row}, {self.cause}" if self.place and self.place.row else self.cause
        return cause[0].upper() + cause[1:]


class GlmflowError(Exception):
    """A spec or its data cannot be analysed. `faults` lists everything that was found."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.faults))


def refusal(
    cause: str,
    mend: str = "",
    place: Place | None = None,
    excerpt: Excerpt | None = None,
    option: ReadingOption | None = None,
) -> GlmflowError:
    return GlmflowError(Fault(cause, mend, place, excerpt, option))


@contextmanager
def located(place: Place, subject: str = "") -> Iterator[None]:
    """Give a place, and a subject such as "model `full`", to the faults that have no place yet."""
    try:
        yield
    except GlmflowError as error:
        prefix = f"in {subject}, " if subject else ""
        placed = (f if f.place else replace(f, place=place, cause=prefix + f.cause) for f in error.faults)
        raise GlmflowError(*placed) from None


class Faults:
    """Gathers the faults of independent steps, so that users can mend them all at once."""

    def __init__(self) -> None:
        self.found: dict[Fault, None] = {}

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except GlmflowError as error:
            self.found.update(dict.fromkeys(error.faults))

    def raise_any(self) -> None:
        if self.found:
            raise GlmflowError(*self.found)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is likely a slip for, ignoring case. A mere likeness is no slip."""
    folded = {name.casefold(): name for name in known}
    typed = word.casefold()
    same_letters = [name for name in folded if set(name) == set(typed)]  # swapped or doubled
    matches = get_close_matches(typed, folded, 1, LIKELY_SLIP) or get_close_matches(typed, same_letters, 1)
    return folded[matches[0]] if matches else None


def choice_among(names: Sequence[str], close: str | None, most: int | None = None) -> str:
    """A mend that lists what may be written, and leads with `close`, the likeliest meaning."""
    opening = f"Write `{close}`, or another of" if close else "Write one of"
    return f"{opening}: {', '.join(names[:most])}{', ...' if most and len(names) > most else '.'}"


def some_names(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    """The first few for a message, each marked as code unless it has marks of its own."""
    shown = ", ".join(name if "`" in name else f"`{name}`" for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
