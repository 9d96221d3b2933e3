"""Whether a file still holds what it held.

A file's size and time cannot say so: copying changes the time, and some tools keep it through an edit.
"""

import hashlib
from pathlib import Path

import xxhash

BLOCK_BYTES = 2**20


def checksum(path: Path) -> str:
    """It guards against accidents, not forgery, so it can be ten times as fast as SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def checksum_with_unix_line_ends(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while lines := file.readlines(BLOCK_BYTES):
            digest.update(b"".join(lines).replace(b"\r\n", b"\n"))
    return digest.hexdigest()
