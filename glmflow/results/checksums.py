"""Whether a file still holds what it held.

A file's size and time cannot say so: copying changes the time, and some tools keep it through an edit.
"""

import hashlib
from pathlib import Path

import xxhash


def checksum(path: Path) -> str:
    """It guards against accidents, not forgery, so it can be ten times as fast as SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
