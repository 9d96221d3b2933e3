"""The record of which files in a folder glmflow wrote, and so may replace.

One copy is published with the files, so that it follows them into a zip file or a clone. A hidden one is
written ahead of each swap, to cover whatever an interruption leaves.
"""

import json
import os
from pathlib import Path, PurePath

from glmflow.results.checksums import checksum, checksum_with_unix_line_ends

STATE = ".glmflow"
FORMAT = 1

Manifest = dict[str, list[str]]  # for each relative path, the hashes that glmflow may have left there


def published_name(kind: str) -> str:
    return f"glmflow-{kind}.json"


def journal_path(out: Path, kind: str) -> Path:
    return out / STATE / f"{kind}.json"


def recorded(out: Path, kind: str) -> Manifest:
    """What either copy says."""
    return merged(read_manifest(out / published_name(kind)), read_manifest(journal_path(out, kind)))


def merged(first: Manifest, second: Manifest) -> Manifest:
    return {name: sorted({*first.get(name, []), *second.get(name, [])}) for name in first | second}


def holds(path: Path, hashes: list[str]) -> bool:
    """Line ends that git has changed are no edit."""
    if not hashes or not path.is_file() or path.is_symlink():
        return False
    return checksum(path) in hashes or checksum_with_unix_line_ends(path) in hashes


def is_intact(out: Path, kind: str) -> bool:
    """Whether every file last published is there, unchanged."""
    files = read_manifest(out / published_name(kind))
    return bool(files) and all(holds(out / name, hashes) for name, hashes in files.items())


def read_manifest(path: Path) -> Manifest:
    try:
        files = json.loads(path.read_bytes())["files"].items()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}  # with no sound record, nothing counts as ours
    # Result folders get passed around, so a manifest is not trusted to point outside its own.
    return {name: hashes for name, hashes in files if _stays_inside(PurePath(name))}


def _stays_inside(path: PurePath) -> bool:
    return not path.anchor and ".." not in path.parts


def manifest_bytes(files: Manifest) -> bytes:
    return json.dumps({"format": FORMAT, "files": files}, indent=1).encode()


def write_journal(path: Path, files: Manifest) -> None:
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(manifest_bytes(files))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
