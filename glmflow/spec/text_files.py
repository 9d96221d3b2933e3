"""Opening a file that the user named, and turning its bytes into text."""

import codecs
from pathlib import Path

import webencodings

from glmflow.errors import Place, ReadingOption, nearest, refusal


def read_bytes(path: Path, shown: str, most_bytes: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise refusal(f"{shown} is not a file.", "Name a file, not a folder.")
        if path.stat().st_size > most_bytes:
            raise refusal(f"{shown} is larger than the limit of {most_bytes:,} bytes.")
        return path.read_bytes()
    except FileNotFoundError:
        similar = nearest(path.name, (neighbour.name for neighbour in path.parent.glob("*")))
        mend = f"Did you mean `{similar}`?" if similar else "Check its name and its folder."
        raise refusal(f"there is no file {shown}.", mend) from None
    except OSError as error:
        raise refusal(f"{shown} cannot be opened: {error.strerror}.") from None


def decoded(content: bytes, encoding: str | None, shown: str, mend: str) -> str:
    """A byte-order mark decides, then `encoding`, then UTF-8. Nothing is guessed."""
    codec = codecs.lookup(encoding or "utf-8")
    try:
        return str(webencodings.decode(content, webencodings.Encoding(codec.name, codec), "strict")[0])
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        cause = f"this line is not {error.encoding.upper()} text."
        option = None if encoding else ReadingOption("encoding", "cp1252")
        raise refusal(cause, mend, Place(shown, line), option=option) from None
    except UnicodeError:  # from codecs that are not meant for files, such as idna
        raise refusal(f"the file is not {codec.name.upper()} text.", mend, Place(shown)) from None
