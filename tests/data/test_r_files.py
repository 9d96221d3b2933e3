"""Expected values are those that r_files/make.R gives to R."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from glmflow.data.reading import read_table
from glmflow.errors import GlmflowError
from glmflow.spec.data_keys import Data

FOLDER = Path(__file__).parent / "r_files"


def read(name, **options):
    return read_table(FOLDER / name, Data(**options), str(name))


@pytest.mark.parametrize("name", ["xz.rds", "ascii.rds", "bzip2.rda", "two.RData"])
def test_each_way_of_saving_gives_the_data_frame(name):
    table = read(name, sheet="plots") if name == "two.RData" else read(name)
    assert table.names == ("id", "site", "dose", "seen", "soak", "label", "z")
    assert (table.column("site").levels, table.column("dose").levels) == (("Forêt", "Pré"), ("10", "2"))
    assert list(table.column("site").codes) == list(table.column("dose").codes) == [0, 1, -1]
    expected = {
        "id": [1, 2, 3],
        "seen": [18711.5, np.nan, 18711.75],
        "soak": [36, 18, np.nan],
        "label": [1, np.nan, 3],
        "z": [-1, 0, 1],
    }
    np.testing.assert_equal({name: table.column(name) for name in expected}, expected)


@pytest.mark.parametrize(
    ("name", "words"),
    [("two.RData", "several data frames.*\n.*`plots`, `sites`"), ("vector.rds", "no data frame")],
)
def test_a_file_must_hold_one_data_frame(name, words):
    with pytest.raises(GlmflowError, match=words):
        read(name)


def test_a_file_that_is_cut_short_or_spoilt_anywhere_is_read_or_refused(tmp_path):
    content = gzip.decompress((FOLDER / "two.RData").read_bytes())
    refused = 0
    for place in range(12, len(content), 13):
        for spoilt in (content[:place], content[:place] + b"\x7f" + content[place + 1 :]):
            (tmp_path / "d").write_bytes(spoilt)
            try:
                read(tmp_path / "d", sheet="plots").column("dose")
            except GlmflowError:
                refused += 1
    assert refused >= len(content) // 13 - 1
