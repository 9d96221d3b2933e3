"""Which of a smooth's distinct points are knots.

Past 2,000 points mgcv samples them with a fixed seed. Another sample can move AICc by ten or more,
so giving its numbers means drawing the same one.
"""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.number_text import number_label

MOST_KNOTS = 2000
R_SEED = 1
SCRAMBLED_WORDS = 51  # that R drops before it fills the generator's state
STATE_WORDS = 624


def choose_knots(distinct: Array, counts: Index) -> Index:
    """Ascending positions in `distinct` (variables, points), which is sorted and in the data's units."""
    variables, size = distinct.shape
    if size <= MOST_KNOTS:
        return np.arange(size)
    drawn = r_sample(size, MOST_KNOTS)
    return np.sort(drawn if variables == 1 else _text_order(distinct, counts)[drawn])


def r_sample(size: int, count: int) -> Index:
    """What `set.seed(1); sample(size, count) - 1` gives in R 3.6 and later."""
    pieces = _random_pieces()
    moved: dict[int, int] = {}
    drawn = []
    for left in range(size, size - count, -1):
        bits, place = (left - 1).bit_length(), left
        while place >= left:
            place = 0
            for _ in range(bits // 16 + 1):
                place = place << 16 | next(pieces)
            place %= 2**bits
        drawn.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return np.array(drawn)


def _random_pieces() -> Iterator[int]:
    """The top 16 bits of each number from the Mersenne Twister, seeded by a congruential generator."""
    words = [R_SEED]
    for _ in range(SCRAMBLED_WORDS + STATE_WORDS):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    key = np.array(words[-STATE_WORDS:], np.uint32)
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": STATE_WORDS}}
    while True:
        yield from (twister.random_raw(STATE_WORDS) >> np.uint64(16)).tolist()


def _text_order(distinct: Array, counts: Index) -> Index:
    """mgcv lists pairs in the order of their centred coordinates as R prints them."""
    means = (distinct.astype(np.longdouble) @ counts / counts.sum()).astype(float)
    centred = (distinct - means[:, None]).T.tolist()
    return np.argsort(["*".join(map(number_label, pair)) for pair in centred], kind="stable")
