"""Hashes that say whether finished work still holds.

File times cannot say so: a data file copied from elsewhere may be older than the results that it outdates,
and copying a project changes every time.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from glmflow import __version__
from glmflow.results.checksums import checksum
from glmflow.results.file_names import INDEX
from glmflow.results.manifest import published_name

if TYPE_CHECKING:
    from glmflow.spec.schema import Spec

DIGITS = 16
PATTERN = "[0-9a-f]" * DIGITS  # as a glob
UNREAD = "0" * DIGITS  # the version of a spec that has a fault


@dataclass(frozen=True)
class Stamp:
    """What a plan was made from: the checksum of each of `data_files`, and the versions of the libraries."""

    contents: list[str]
    versions: dict[str, str]

    def changed_files(self, spec: "Spec") -> list[Path]:
        pairs = zip(data_files(spec), self.contents, strict=True)
        return [path for path, planned in pairs if content(path) != planned]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))


def data_files(spec: "Spec") -> list[Path]:
    """Without the specs that it extends, which count by their keys."""
    bases = {spec.resolve(base.name) for base in spec.bases}
    return [path for path in spec.files() if path not in bases]


def template_files(spec: "Spec") -> list[Path]:
    paths = spec.resolve(spec.report.templates).rglob("[!.]*") if spec.report.templates else []
    return sorted(path for path in paths if path.is_file())


def spec_fingerprint(spec: "Spec") -> str:
    """Changes with any key that can change a number. It is known before a rule has made the data."""
    return _fingerprint(spec.fitting_hash())


def report_fingerprint(spec: "Spec", out: Path) -> str:
    """Changes with the spec's wording or templates, and when another run publishes to `out`."""
    templates = template_files(spec)
    return _fingerprint(
        spec.text,
        *(base.sha256 for base in spec.bases),
        *(path.name for path in templates),
        *map(content, [*templates, out / published_name("results")]),
    )


def index_fingerprint(results: Path, names: Iterable[str]) -> str:
    return _fingerprint(content(results / INDEX), *names)


def attests(receipt: Path, fingerprint: str) -> bool:
    return receipt.is_file() and receipt.read_bytes() == fingerprint.encode()


def content(path: Path) -> str:
    try:
        return checksum(path)
    except OSError:
        return ""  # the job that needs the file says what is wrong with it


def _fingerprint(*parts: str) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()[:DIGITS]
