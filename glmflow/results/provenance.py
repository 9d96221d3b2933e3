"""What made a result. It holds no path, user, host or time, so it can be shared, and runs repeat."""

from typing import Any

from glmflow.results.files import FileRead
from glmflow.results.privacy import file_name, private_path, without_paths
from glmflow.results.summary import Summary
from glmflow.spec.document import Keys, Tree
from glmflow.spec.extension import holds_path
from glmflow.spec.schema import Spec

FORMAT = 2
# Results of format 1 lack these, and have the numbers that R's conventions give.
CONVENTIONS = ("reml", "inference", "quadrature", "expectation", "sample_size")
PROSE_KEYS = {("title",), ("description",)}


def provenance(spec: Spec, summary: Summary) -> dict[str, Any]:
    """The spec is given as written, but for its comments and the folders of files outside its own."""
    file, sha256, rows = summary.details["rows"][["file", "sha256", "read"]].iloc[0]
    return {
        "format": FORMAT,
        "versions": dict(summary.versions),
        "seed": spec.seed,
        "conventions": {key: getattr(spec, key) for key in CONVENTIONS},
        "data": {
            "file": file_name(file) if isinstance(file, str) else None,
            "sha256": sha256 if isinstance(sha256, str) else None,
            "rows": int(rows),
        },
        "files": _files(spec, summary),
        "spec": _shareable(spec.written, ()),
    }


def _files(spec: Spec, summary: Summary) -> list[dict[str, str]]:
    read = [(one.key, one.file, one.sha256) for one in FileRead.from_frame(summary.details[FileRead.frame])]
    extended = [("extends", private_path(base.name), base.sha256) for base in spec.bases]
    return [{"key": key, "file": file, "sha256": sha256} for key, file, sha256 in (*read, *extended)]


def _shareable(tree: Tree, keys: Keys) -> Tree:
    if isinstance(tree, dict):
        return {key: _shareable(value, (*keys, key)) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_shareable(item, (*keys, i)) for i, item in enumerate(tree)]
    if isinstance(tree, str) and holds_path(keys):
        return private_path(tree)
    return without_paths(tree) if isinstance(tree, str) and keys in PROSE_KEYS else tree
