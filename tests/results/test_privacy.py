import pytest

from glmflow.results.privacy import private_path, without_paths


@pytest.mark.parametrize(
    "path",
    ["/home/ann/x.csv", "C:\\Users\\ann\\x.csv", "\\\\host\\ann\\x.csv", "~ann/x.csv", "../../ann/x.csv"],
)
def test_a_path_outside_the_project_keeps_only_its_name(path):
    assert private_path(path) == "x.csv"
    assert without_paths(f"From {path}, and/or elsewhere.") == "From x.csv, and/or elsewhere."


def test_a_path_inside_the_project_is_kept():
    assert private_path("data/x.csv") == "data/x.csv"


@pytest.mark.parametrize(
    ("prose", "shown"),
    [
        ("Kept in /home/ann.", "Kept in …."),
        ("(/Users/Ann Smith/My Drive/x.csv)", "(x.csv)"),
        ("at ann@host:/srv/x.csv now", "at x.csv now"),
        ("`/gpfs/ann/x.csv`", "`x.csv`"),
    ],
)
def test_paths_in_prose(prose, shown):
    assert without_paths(prose) == shown


@pytest.mark.parametrize(
    "prose",
    [
        "g /m2/yr",
        "mg/L/day",
        "y ~ a/b/c",
        "y ~a/b",
        "1/2/2020",
        "https://doi.org/10.1/a/b.c",
        "a // b",
        "../x",
    ],
)
def test_units_formulas_and_links_are_not_paths(prose):
    assert without_paths(prose) == prose
