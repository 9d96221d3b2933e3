"""The files of a new project, and writing them without harm to what is there."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow.errors import Fault, GlmflowError, Place
from glmflow.resources import shipped
from glmflow.spec.json_schema import json_schema

if TYPE_CHECKING:
    from glmflow.scaffold.reading_options import Options

SPECS = Path("specs")
SNAKEFILE = Path("Snakefile")
WORKFLOW = (Path("profiles/default/config.yaml"), Path("profiles/slurm/config.yaml"), SNAKEFILE)
GIT_FILES = {
    Path(".gitignore"): b"""\
# What a run keeps for itself. The work folder may hold a copy of the data.
.snakemake/
.work/
.glmflow/
""",
    Path(".gitattributes"): b"""\
# Keep line ends as they are, so that data files keep the hashes that the provenance gives.
* -text
""",
}
EXAMPLE = Path(__file__).with_name("example")

Files = dict[Path, bytes]  # by their path inside the project


def example_files() -> Files:
    return {SPECS / name: (EXAMPLE / name).read_bytes() for name in ("beetles.yaml", "data/beetles.csv")}


def drafted_files(folder: Path, data: Path, response: str, options: "Options") -> Files:
    """A spec for the user's data. A file from outside the project is copied in, so the project can move."""
    from glmflow.scaffold.draft import draft_spec

    name = data.name.lstrip(".").removesuffix(".gz")
    spec = SPECS / f"{Path(name).stem}.yaml"
    if data.resolve().is_relative_to(folder.resolve()):
        inside = data.resolve().relative_to(folder.resolve())
        link = inside.relative_to(SPECS) if inside.is_relative_to(SPECS) else ".." / inside
        return {spec: draft_spec(data, link, response, options).encode()}
    link = Path("data", data.name)
    return {spec: draft_spec(data, link, response, options).encode(), SPECS / link: data.read_bytes()}


def write_project(folder: Path, files: Files) -> list[Path]:
    """Write `files`, and the workflow unless `folder` has it. If any is in the way, write nothing."""
    if not _has_workflow(folder):
        for_git = {name: text for name, text in GIT_FILES.items() if not os.path.lexists(folder / name)}
        files = for_git | _workflow_files() | files
    missing = {
        folder / name: content for name, content in files.items() if not _holds(folder / name, content)
    }
    if taken := [path for path in missing if path.exists() or path.is_symlink()]:
        cause = "this file is there already, so nothing was written."
        mend = "Rename it, or start the project in another folder."
        raise GlmflowError(*(Fault(cause, mend, Place(str(path))) for path in taken))
    with ExitStack() as undo:  # half a project would stand in the way of the next attempt
        for path, content in missing.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(content)
        undo.pop_all()
    return list(missing)


def _workflow_files() -> Files:
    files = {name: (shipped("workflows").parent / name).read_bytes() for name in WORKFLOW}
    return files | {Path("glmflow.schema.json"): json.dumps(json_schema(), indent=2).encode()}


def _has_workflow(folder: Path) -> bool:
    snakefile = folder / SNAKEFILE
    return snakefile.is_file() and b"glmflow.smk" in snakefile.read_bytes()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
