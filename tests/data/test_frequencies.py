"""With `frequencies`, every number is that of the long table."""

import numpy as np
import pandas as pd
import pytest

import glmflow

SPEC = {
    "data": {"derive": {"older": "scale(age)"}, "filter": "age > 1"},
    "response": "eggs",
    "family": "poisson",
    "models": {"null": "~ 1", "both": "~ box + older", "mixed": "~ box + (1 | wood)"},
    "means": {"box": {"vary": ["box"], "contrasts": "pairwise"}},
    "validate": {"subsamples": 8, "cross_validation": {"folds": 3}},
}


@pytest.fixture(scope="module")
def nests():
    rng = np.random.default_rng(5)
    rows = {"eggs": rng.poisson(4, 36), "box": ["new", "old"] * 18, "age": rng.integers(1, 9, 36)}
    return pd.DataFrame(rows | {"wood": np.repeat(list("abcdef"), 6), "nests": rng.integers(0, 6, 36)})


def test_every_table_is_that_of_the_long_one(nests):
    short = glmflow.analyse(SPEC | {"frequencies": "nests"}, nests).tables
    origins = nests.index.repeat(nests["nests"])
    long = glmflow.analyse(SPEC, nests.loc[origins].reset_index(drop=True)).tables
    assert short.keys() == long.keys()
    for name, table in long.items():
        if "row" in table:  # numbered as in the file
            table["row"] = origins[table["row"] - 1] + 1
        shown = table.columns.difference(["detail", "message"])  # sentences name rows too
        pd.testing.assert_frame_equal(short[name][shown], table[shown], check_dtype=False, obj=name)


def test_the_files_own_rows_can_be_the_sample_size(nests):
    spec = SPEC | {"frequencies": "nests", "sample_size": "rows", "validate": False}
    first = glmflow.analyse(spec, nests).ranking.iloc[0]
    kept = nests.query("age > 1")["nests"]
    assert (first["n"], first["sample_size"]) == (kept.sum(), (kept > 0).sum())


def test_the_report_says_that_rows_are_counted_by_their_frequencies(nests, tmp_path):
    totals = pd.DataFrame([{"age": 0, "nests": np.nan}])
    spec = SPEC | {"frequencies": "nests", "validate": False}
    glmflow.analyse(spec, pd.concat([nests, totals], ignore_index=True)).save(tmp_path / "out")
    assert "counts as many times as" in " ".join((tmp_path / "out/report.html").read_text().split())
    assert "stood for as many observations as `nests`" in (tmp_path / "out/methods.md").read_text()


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ([2, 1.5, 1], r"(?s)row 2.*1\.5"),
        ([2, 1, -1], "whole numbers from zero up"),
        ([2, None, 1], "missing"),
        ([0, 0, 0], "zero in every row"),
        ([1e9, 1, 1], "the limit is 5,000,000"),
        (["a", "b", "c"], "`n`"),
    ],
)
def test_a_faulty_frequency_is_refused(column, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        glmflow.analyse(
            {"frequencies": "n", "models": {"m": "y ~ 1"}}, pd.DataFrame({"y": [1, 2, 4], "n": column})
        )
