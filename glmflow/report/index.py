"""The page that links all the reports of a project."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from urllib.parse import quote

from glmflow import __version__
from glmflow.report.templating import shipped_templates
from glmflow.results.privacy import without_paths
from glmflow.results.publish import publishing


def write_index(
    results: Path, names: Sequence[str], failures: Mapping[str, str] = MappingProxyType({})
) -> None:
    """Write `results/index.html`. `failures` holds the message of each spec that could not be run."""
    entries = [_entry(results, name, failures.get(name)) for name in dict.fromkeys([*names, *failures])]
    html = shipped_templates().render(
        "index.html", {"title": "Reports", "entries": entries, "version": __version__}
    )
    with publishing(results, kind="index") as staging:
        (staging / "index.html").write_bytes(html.encode())


def _entry(results: Path, name: str, failure: str | None) -> dict[str, object]:
    try:
        record = dict(json.loads((results / name / "provenance.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        record = {}
    return {
        "name": name,
        "title": record.get("title", name),
        "description": record.get("description"),
        "finding": record.get("finding", []),
        "answer": record.get("confidence") or record.get("answer"),
        "warnings": record.get("warnings", []),
        "link": f"{quote(name)}/report.html" if (results / name / "report.html").is_file() else None,
        "failure": None if failure is None else without_paths(failure),
    }
