"""File names with accents, which macOS stores as a letter and a mark, and others as one character."""

import os
import unicodedata
from pathlib import Path


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def as_stored(path: Path) -> Path:
    """The path as the disk spells it. A spec's text is always composed."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder = as_stored(path.parent)
    alike = (entry for entry in folder.glob("*") if composed(entry.name) == composed(path.name))
    return next(alike, folder / path.name)
