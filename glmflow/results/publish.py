"""Replace a folder's results as a whole, touching only the files that glmflow wrote.

New files are written to a staging folder. The manifest then records their hashes beside those of the
old files, so that whatever an interrupted swap leaves is still known to be ours. The old files leave,
one rename replaces the page, and the new files arrive: so there is always a page, and the files beside it
are of its own run. The mark of a whole set leaves first and arrives last.
The old files are only set aside, so an error or Ctrl-C during the swap brings them back.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath

from filelock import FileLock

from glmflow.errors import Fault, GlmflowError, Place, refusal
from glmflow.results.checksums import checksum

STATE = ".glmflow"
MANIFEST_FORMAT = 1
PAGES = {"results": "report.html", "index": "index.html"}  # by kind
MARK = "provenance.json"
ALWAYS_WRITTEN = (
    "ranking.csv",
    "selection.csv",
    "tests.csv",
    "coefficients.csv",
    "fit.csv",
    "report.html",
    MARK,
)

Manifest = dict[str, list[str]]  # for each relative path, the hashes that glmflow may have left there


def check_destination(out: Path) -> None:
    """Refuse a folder that results could not be published to. It changes nothing."""
    with _explained(out):
        _check_folder(out)
        state = out / STATE
        with FileLock(state / "lock") if state.is_dir() else nullcontext():
            manifest = _read_manifest(state / "results.json")
            ours = {name for name in ALWAYS_WRITTEN if _holds(out / name, manifest.get(name, []))}
            _check_way(out, [name for name in ALWAYS_WRITTEN if name not in ours], manifest)


@contextmanager
def publishing(out: Path, kind: str = "results") -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those last published to `out` as this `kind`."""
    with _explained(out):
        _check_folder(out)
        state = out / STATE
        state.mkdir(parents=True, exist_ok=True)
        with FileLock(state / "lock"):
            scratch = state / "staging"
            if scratch.exists():  # left by a run that was killed
                shutil.rmtree(scratch)
            try:
                (scratch / "new").mkdir(parents=True)
                (scratch / "old").mkdir()
                yield scratch / "new"
                _swap(scratch / "new", scratch / "old", out, state / f"{kind}.json", PAGES[kind])
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def _swap(staging: Path, aside: Path, out: Path, manifest_path: Path, page: str) -> None:
    staged = sorted(path for path in staging.rglob("*") if path.is_file())
    new = {path.relative_to(staging).as_posix(): [checksum(path)] for path in staged}
    old = _read_manifest(manifest_path)
    both = {name: sorted({*old.get(name, []), *new.get(name, [])}) for name in old | new}
    ours = {name for name, hashes in both.items() if _holds(out / name, hashes)}
    _check_way(out, [name for name in new if name not in ours], old)

    _write_manifest(manifest_path, both)
    leaving = sorted(ours - ({page} & new.keys()), key=lambda name: name != MARK)
    arriving = sorted(new, key=lambda name: (name != page, name == MARK))
    try:
        with ExitStack() as undo:
            for name in leaving:
                _move(out / name, aside / name, undo)
            for name in arriving:
                if name == page and name in ours:
                    shutil.copy2(out / name, aside / name)
                    undo.callback((aside / name).replace, out / name)
                    (staging / name).replace(out / name)
                else:
                    _move(staging / name, out / name, undo)
            undo.pop_all()
    finally:
        _remove_empty_folders(out, both)
    with suppress(OSError):  # the results are in place, and the longer record covers them
        _write_manifest(manifest_path, new)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    def move_back() -> None:
        if not source.exists() and target.exists():
            target.replace(source)

    target.parent.mkdir(parents=True, exist_ok=True)
    undo.callback(move_back)  # first, as Ctrl-C can come just after the move
    source.replace(target)


def _remove_empty_folders(out: Path, names: Iterable[str]) -> None:
    folders = {folder for name in names for folder in PurePath(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # it still holds something
            (out / folder).rmdir()


def _check_folder(out: Path) -> None:
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        cause = "this is a file, so it cannot hold results."
    elif not os.access(existing, os.W_OK):
        cause = "you may not write to this folder."
    else:
        return
    raise refusal(cause, "Choose another folder for the results.", Place(str(existing)))


def _check_way(out: Path, names: Iterable[str], manifest: Manifest) -> None:
    """Refuse if anything stands at one of these names, or a file where one of them needs a folder."""
    obstacles = {}
    for name in names:
        if os.path.lexists(out / name):
            edited = "this file has changed since glmflow wrote it"
            obstacles[out / name] = edited if name in manifest else "glmflow has no record of writing this"
        for folder in PurePath(name).parents[:-1]:
            if os.path.lexists(out / folder) and not (out / folder).is_dir():
                obstacles[out / folder] = "this is a file where glmflow needs a folder"
    mend = "Rename, move or delete it, or choose another folder for the results."
    faults = [
        Fault(f"{cause}, so it will not be replaced.", mend, Place(str(path)))
        for path, cause in obstacles.items()
    ]
    if faults:
        raise GlmflowError(*faults)


def _holds(path: Path, hashes: list[str]) -> bool:
    return bool(hashes) and path.is_file() and not path.is_symlink() and checksum(path) in hashes


def _read_manifest(path: Path) -> Manifest:
    try:
        files = json.loads(path.read_bytes())["files"].items()
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return {}  # with no sound record, nothing counts as ours
    # Result folders get passed around, so a manifest is not trusted to point outside its own.
    return {name: hashes for name, hashes in files if _stays_inside(PurePath(name))}


def _stays_inside(path: PurePath) -> bool:
    return not path.anchor and ".." not in path.parts


def _write_manifest(path: Path, files: Manifest) -> None:
    draft = path.with_suffix(".draft")
    with draft.open("w", encoding="utf-8") as file:
        json.dump({"format": MANIFEST_FORMAT, "files": files}, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    """Name the user's folder, not a file in staging."""
    try:
        yield
    except OSError as error:
        cause = f"the results could not be written: {error.strerror or error}"
        if isinstance(error, PermissionError):
            cause += ".\nSee that you may write there, and that no other program has one of the files open"
        raise OSError(error.errno, cause, str(out)) from error
