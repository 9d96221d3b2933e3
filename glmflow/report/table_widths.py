"""How wide a table will be, guessed from its text, so that the page can fit it to a screen with no script."""

from collections.abc import Iterable, Sequence

# In ems, for the widest of the usual system fonts.
LETTER = 0.62
HEADER_LETTER = 0.68
PADDING = 0.9
BAR = 3.5
PHONE = 27
SHORTEST_LINE = 14  # letters: text that wraps more tightly is hard to read
LONGEST_LINE = 36


def on_a_desk(header: str, cells: Sequence[str], style: str, has_bars: bool) -> float:
    """A column's width where only long text, and the names of terms, wrap."""
    letters = _longest(cells)
    if "prose" in style:
        letters = min(letters, 2 * SHORTEST_LINE)
    headers = _words([header]) if "term" in style else [header]
    widest = max(LETTER * min(letters, LONGEST_LINE) + BAR * has_bars, HEADER_LETTER * _longest(headers))
    return widest + PADDING


def on_a_phone(header: str, cells: Sequence[str], style: str) -> float:
    """A column's width where all but numbers wrap."""
    letters = _longest(cells)
    if "number" not in style:
        letters = max(min(letters, SHORTEST_LINE), _longest(_words(cells)))
    return max(LETTER * letters, HEADER_LETTER * _longest(_words([header]))) + PADDING


def _words(texts: Iterable[str]) -> list[str]:
    return " ".join(texts).split()


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)
