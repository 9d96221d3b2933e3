"""A hint to the allocator, which every solver gives before its first large array."""

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """glibc returns freed arrays to the system until it has seen a large one, which doubles fitting time."""
    np.empty(30 * 2**20, np.uint8)
