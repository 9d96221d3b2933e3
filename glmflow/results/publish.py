"""Replace a folder's results as a whole, touching only the files that glmflow wrote.

New files are written to a staging folder. The manifest then records their hashes beside those of the
old files, so that whatever an interrupted swap leaves is still known to be ours. The old files leave,
one rename replaces the page, and the new files arrive: so there is always a page, and the files beside it
are of its own run. The provenance, which marks a whole set, leaves first and arrives last.
The old files are only set aside, so an error or Ctrl-C during the swap brings them back.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath

from filelock import FileLock

from glmflow.results.checksums import checksum
from glmflow.results.conflicts import check_closed, check_folder, check_way, is_replaceable
from glmflow.results.file_names import ALWAYS_WRITTEN, INDEX, PROVENANCE, REPORT
from glmflow.results.manifest import (
    STATE,
    Manifest,
    journal_path,
    manifest_bytes,
    merged,
    published_name,
    recorded,
    write_journal,
)

PAGES = {"results": REPORT, "index": INDEX}  # by kind


def check_destination(out: Path, likely: Iterable[str] = ()) -> None:
    """Refuse a folder that results could not be published to. It changes nothing.

    It looks at the files of the last run, those of every run, and the names in `likely`.
    """
    with _explained(out):
        check_folder(out)
        state = out / STATE
        with FileLock(state / "lock") if state.is_dir() else nullcontext():
            manifest = _recorded(out, "results")
            names = {*manifest, *ALWAYS_WRITTEN, *likely}
            ours = {name for name in names if is_replaceable(out / name, manifest.get(name, []))}
            if manifest or not _may_be_written_again(out):
                check_way(out, names - ours, manifest)
            check_closed(out, ours)


def _may_be_written_again(out: Path) -> bool:
    """Whether results that have lost their manifest may equal the new ones, which only fitting can show."""
    from glmflow import __version__
    from glmflow.results.provenance import FORMAT

    try:
        record = json.loads((out / PROVENANCE).read_bytes())
        return bool(record["format"] == FORMAT and record["versions"]["glmflow"] == __version__)
    except (OSError, ValueError, LookupError, TypeError):
        return False


@contextmanager
def publishing(out: Path, kind: str = "results") -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those last published to `out` as this `kind`."""
    with _explained(out):
        check_folder(out)
        state = out / STATE
        state.mkdir(parents=True, exist_ok=True)
        with FileLock(state / "lock"):
            staging, aside = state / "new", state / "old"  # short, for Windows' limit on a path
            try:
                for folder in (staging, aside):
                    if folder.exists():  # left by a run that was killed
                        shutil.rmtree(folder)
                    folder.mkdir()
                yield staging
                _swap(staging, aside, out, kind)
            finally:
                for folder in (staging, aside):
                    shutil.rmtree(folder, ignore_errors=True)


def _swap(staging: Path, aside: Path, out: Path, kind: str) -> None:
    new = _add_manifest(staging, kind)
    old = _recorded(out, kind)
    both = merged(old, new)
    ours = {name for name, hashes in both.items() if is_replaceable(out / name, hashes)}
    check_way(out, [name for name in new if name not in ours], old)

    write_journal(journal_path(out, kind), both)
    page = PAGES[kind]
    leaving = sorted(ours - ({page} & new.keys()), key=lambda name: name != PROVENANCE)
    arriving = sorted(new, key=lambda name: (name != page, name == PROVENANCE))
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
        write_journal(journal_path(out, kind), new)


def _add_manifest(staging: Path, kind: str) -> Manifest:
    """List the staged files in one more, and return the hashes of them all."""
    staged = sorted(path for path in staging.rglob("*") if path.is_file())
    files = {path.relative_to(staging).as_posix(): [checksum(path)] for path in staged}
    listing = staging / published_name(kind)
    listing.write_bytes(manifest_bytes(files))
    return files | {listing.name: [checksum(listing)]}


def _recorded(out: Path, kind: str) -> Manifest:
    """The published manifest cannot list itself, and is ours by its name."""
    listing = out / published_name(kind)
    return recorded(out, kind) | ({listing.name: [checksum(listing)]} if listing.is_file() else {})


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
