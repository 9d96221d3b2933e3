"""How much room text takes, without loading a font."""

import unicodedata
from functools import cache

SIZE = 12.0
LINE = 14.0
ELLIPSIS = "…"
# In ems, rounded up from Helvetica, whose widths Arial and Liberation Sans share.
WIDTHS = {0.29: " !',./:;I[\\]fijlt|", 0.39: '"()*-`r{}', 0.57: "#$0123456789?FLTZ_abcdeghknopqsuvxyzJ–"}
WIDTHS |= {0.6: "+<=>^~−×", 0.79: "&ABCDEGHKNOPQRSUVXYw", 1.02: "%@MWm…"}
JOINERS = (
    "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of the spelling in Persian and Indic scripts
)
BREAKS_AFTER = " :_-/,+*"


@cache
def _ems(character: str) -> float:
    base = unicodedata.normalize("NFD", character)[0]
    for ems, characters in WIDTHS.items():
        if base in characters:
            return ems
    return 1.1 if unicodedata.east_asian_width(character) in "WF" else 0.8


def width(text: str) -> float:
    return SIZE * sum(map(_ems, text))


def widest(lines: list[str]) -> float:
    return max(map(width, lines), default=0.0)


def clean(text: object) -> str:
    """One line, without the control characters that XML forbids."""
    return "".join(c if c.isprintable() or c in JOINERS else " " for c in str(text)).strip()


def wrap(text: str, room: float, most: int = 3) -> list[str]:
    """Lines no wider than `room`. Past `most` lines, the middle goes: long names differ at their ends."""
    lines: list[str] = []
    while width(text) > room and len(text) > 1:
        fits = _fitting(text, room)
        cut = max(text.rfind(mark, 0, fits) for mark in BREAKS_AFTER) + 1
        cut = cut if cut > fits // 2 or (text[cut - 1] == " " and cut) else fits
        if len(lines) == most - 1:
            half = room / 2 - width(ELLIPSIS) / 2
            return [*lines, text[: _fitting(text, half)] + ELLIPSIS + text[-_fitting(text[::-1], half) :]]
        lines.append(text[:cut].rstrip())
        text = text[cut:].lstrip()
    return [*lines, text] if text else lines


def _fitting(text: str, room: float) -> int:
    for count, character in enumerate(text):
        room -= SIZE * _ems(character)
        if room < 0:
            return max(count, 1)
    return len(text)
