"""Words for a failure of the machine."""

import errno

FULL = (errno.ENOSPC, errno.EDQUOT)


def system_message(error: OSError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "The memory ran out.\nClose other programs, run fewer jobs at once, or use a larger machine."
    place = f"{error.filename}: " if error.filename else ""
    mend = "\nMake room on the disk, and run again." if error.errno in FULL else ""
    return f"{place}{error.strerror or error}.{mend}"
