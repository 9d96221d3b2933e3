"""Jinja's store of compiled templates. Compiling takes longer than all the rest of a small report."""

from collections.abc import Mapping
from contextlib import suppress
from zlib import crc32

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache

from glmflow import __version__


class OptionalCache(FileSystemBytecodeCache):
    """A full disk, or a temporary folder that was swept away, only costs time."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def template_cache(options: Mapping[str, object]) -> OptionalCache | None:
    """In a temporary folder that only this user can open, if there can be one.

    Jinja compiles a template anew when its text changes, but does not look at its `options` or at versions.
    """
    setting = crc32(repr((__version__, jinja2.__version__, options)).encode())
    try:
        return OptionalCache(pattern=f"glmflow-{setting:x}-%s.cache")
    except (OSError, RuntimeError):
        return None
