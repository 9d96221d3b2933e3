"""Hashes that say whether finished work still holds.

File times cannot say so: a data file copied from elsewhere may be older than the results that it outdates.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow import __version__
from glmflow.results.checksums import checksum

if TYPE_CHECKING:
    from glmflow.spec.schema import Spec

DIGITS = 16
PATTERN = "[0-9a-f]" * DIGITS  # as a glob


def input_files(spec: "Spec") -> list[Path]:
    return [spec.resolve(path) for path in (spec.data.path, spec.predict) if path]


def fitting_fingerprint(spec: "Spec") -> str:
    """Changes with anything that can change a number."""
    return _fingerprint(spec.fitting_hash(), *map(_content, input_files(spec)))


def report_fingerprint(spec: "Spec", out: Path) -> str:
    """Changes with the spec's wording or templates, and when a published file is lost or replaced."""
    templates = _files(spec.resolve(spec.report.templates).rglob("*")) if spec.report.templates else []
    return _fingerprint(
        spec.text,
        *(path.name for path in templates),
        *_published(out),
        *map(_content, [*templates, out / "report.html", out / "provenance.json"]),
    )


def index_fingerprint(results: Path, names: Iterable[str]) -> str:
    return _fingerprint(_content(results / "index.html"), *names)


def _published(out: Path) -> list[str]:
    names = (path.relative_to(out) for path in _files(out.rglob("*")))
    return [name.as_posix() for name in names if not name.parts[0].startswith(".")]


def _files(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("."))


def _content(path: Path) -> str:
    try:
        return checksum(path)
    except OSError:
        return ""  # the job that needs the file says what is wrong with it


def _fingerprint(*parts: str) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()[:DIGITS]
