"""Reports get shared, and a path names its owner and their machine. Keep only a file's own name."""

import re
from pathlib import PureWindowsPath

WORD = r"""[^\s/\\"'`<>|:]+"""
FOLDER = rf"{WORD}(?:(?<![.,;)]) {WORD}){{0,2}}"  # such as `Ann Smith`, but not a stretch of prose
EXTENSION = r"\.[A-Za-z]\w{0,6}"
PATH_STARTS = (
    r"(?:file://[\w.-]*)?/(?=(?:home|Users|root|mnt|media|Volumes|tmp|scratch)/)",
    rf"/(?=(?:{WORD}/){{2}}|{WORD}/{WORD}{EXTENSION})",  # longer than a unit, such as `g /m2/yr`
    r"(?:file:///)?[A-Za-z]:[\\/]+",
    r"(?:\\\\|smb://|//)(?=\w)",
    rf"~/|~\w+/(?=\S+{EXTENSION})",  # but not the formula `~a/b`
    rf"(?:\.\.[\\/])+(?=(?:{WORD}[\\/])+{WORD}{EXTENSION}|(?:home|Users)[\\/])",  # `../x` names no one
    r"[\w.-]+@[\w.-]+:/",
)
PATH = re.compile(rf"(?<![\w/\\.:)~-])(?:{'|'.join(PATH_STARTS)})(?:{FOLDER}[\\/]+)*(?P<last>{WORD})?")


def file_name(path: str) -> str:
    return PureWindowsPath(path).name  # which splits at both kinds of slash


def private_path(path: str) -> str:
    """A path that stays within the spec's own folder as it is, and of any other only the last name."""
    parsed = PureWindowsPath(path)
    outside = parsed.anchor or path.startswith("~") or ".." in parsed.parts
    return parsed.name if outside else path


def without_paths(prose: str) -> str:
    """Free text with each path cut down to its file's name. A folder's name may be a user's, so it goes."""

    def shortened(path: re.Match[str]) -> str:
        last = path["last"] or ""
        name = last.rstrip(".,;)")
        return last if re.search(f"{EXTENSION}$", name) else f"…{last[len(name) :]}"

    return PATH.sub(shortened, prose)
