import pandas as pd

from glmflow.results.summary import Summary


def test_a_saved_summary_loads_with_its_types_and_names(tmp_path):
    frame = pd.DataFrame(
        {
            "rank": pd.array([1, None], "Int64"),
            "../x": [0.1, None],
            "note": [None, "é"],
            "flag": [True, False],
        }
    )
    summary = Summary({"ranking": frame, "empty": frame.iloc[:0]}, {"../up": frame.assign(blank=None)})
    summary.save(tmp_path / "saved")
    loaded = Summary.load(tmp_path / "saved")
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]
    for before, after in [(summary.tables, loaded.tables), (summary.details, loaded.details)]:
        assert list(before) == list(after)
        for name in before:
            pd.testing.assert_frame_equal(before[name], after[name])
