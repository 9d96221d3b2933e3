"""Hashes that say whether finished work still holds.

File times cannot say so: a data file copied from elsewhere may be older than the results that it outdates.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from glmflow import __version__
from glmflow.spec.schema import Spec

DIGITS = 16
PATTERN = "[0-9a-f]" * DIGITS  # as a glob


def input_files(spec: Spec) -> list[Path]:
    return [spec.resolve(path) for path in (spec.data.path, spec.predict) if path]


def fitting_fingerprint(spec: Spec) -> str:
    """Changes with anything that can change a number."""
    return _fingerprint(spec.fitting_hash(), *map(_content, input_files(spec)))


def report_fingerprint(spec: Spec, out: Path) -> str:
    """Changes with the spec's wording or templates, and when a published file is lost or replaced."""
    templates = _files(spec.resolve(spec.report.templates).rglob("*")) if spec.report.templates else []
    published = _files([*out.glob("*.csv"), *out.glob("figures/*")])
    return _fingerprint(
        spec.text,
        *(path.name for path in [*templates, *published]),
        *map(_content, [*templates, out / "report.html", out / "provenance.json"]),
    )


def index_fingerprint(results: Path, names: Iterable[str]) -> str:
    return _fingerprint(_content(results / "index.html"), *names)


def _files(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("."))


def _content(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # the job that needs the file says what is wrong with it


def _fingerprint(*parts: str) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()[:DIGITS]
