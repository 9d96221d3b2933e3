"""What stands in the way of results: a user's own file, an edited one, or one that a program holds open."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from glmflow.errors import Place, refusal, some_names
from glmflow.results.manifest import Manifest, holds

MOST_NAMED = 40
EDITED = "changed since glmflow wrote it"
UNKNOWN = "glmflow has no record of writing it"
NOT_A_FOLDER = "a file where glmflow needs a folder"


def check_folder(out: Path) -> None:
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        cause = "this is a file, so it cannot hold results."
    elif not os.access(existing, os.W_OK):
        cause = "you may not write to this folder."
    else:
        return
    raise refusal(cause, "Choose another folder for the results.", Place(str(existing)))


def is_replaceable(path: Path, hashes: list[str]) -> bool:
    """Whether nothing would be lost with this file: glmflow wrote it, or it is empty."""
    return holds(path, hashes) or (path.is_file() and not path.is_symlink() and not path.stat().st_size)


def check_way(out: Path, names: Iterable[str], manifest: Manifest) -> None:
    """Refuse if anything stands at one of these names, or a file where one of them needs a folder."""
    obstacles = {}
    for name in names:
        if os.path.lexists(out / name):
            obstacles[name] = EDITED if name in manifest else UNKNOWN
        for folder in PurePath(name).parents[:-1]:
            if os.path.lexists(out / folder) and not (out / folder).is_dir():
                obstacles[folder.as_posix()] = NOT_A_FOLDER
    if not obstacles:
        return
    lines = [f"    {name}: {reason}" for name, reason in sorted(obstacles.items())[:MOST_NAMED]]
    if len(obstacles) > MOST_NAMED:
        lines.append(f"    and {len(obstacles) - MOST_NAMED} more")
    if len(obstacles) == 1:
        cause, mend = "this file would be lost", "Move it out of the folder, and run again."
    else:
        cause, mend = "these files would be lost", "Move them out of the folder, and run again."
    raise refusal(f"{cause}, so nothing was written.", "\n".join([*lines, mend]), Place(str(out)))


def check_closed(out: Path, names: Iterable[str]) -> None:
    """Windows will not replace a table while Excel has it open."""
    if locked := sorted(name for name in names if _is_locked(out / name)):
        cause = f"another program has {some_names(locked)} open, so nothing was written."
        mend = f"Close {'it' if len(locked) == 1 else 'them'}, and run again."
        raise refusal(cause, mend, Place(str(out)))


def _is_locked(path: Path) -> bool:
    try:
        path.open("r+b").close()
    except PermissionError:
        return os.access(path, os.W_OK)  # a file that is merely read-only can still be renamed
    return False
