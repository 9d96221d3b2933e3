"""The last job of every run. It reads no spec, so that it starts quickly."""

import sys
from collections.abc import Sequence
from pathlib import Path

from glmflow.report.index import write_index
from glmflow.results.file_names import INDEX
from glmflow.workflow.fingerprints import index_fingerprint


def index(receipt: Path, results: Path, names: Sequence[str]) -> None:
    write_index(results, names)
    receipt.write_text(index_fingerprint(results, names), encoding="utf-8")
    print(f"Reports: {results / INDEX}", file=sys.stderr)
