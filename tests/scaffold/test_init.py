from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import glmflow
from glmflow import cli
from glmflow.spec.load import load_spec

ROWS = 200


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*arguments):
    return CliRunner().invoke(cli.glmflow, ["init", *arguments], catch_exceptions=False)


def draft(columns, response="y", name="field data.csv", **options):
    pd.DataFrame(columns).to_csv(name, index=False, **options)
    done = init("project", "--data", name, "--response", response)
    assert done.exit_code == 0, done.output
    (path,) = Path("project/specs").glob("*.yaml")
    return load_spec(path), glmflow.analyse(path).ranking


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["Snakefile", "specs/beetles.yaml", "specs/data/beetles.csv"])
def test_a_file_in_the_way_stops_everything(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    done = init(".")
    assert done.exit_code == 2
    assert name in done.stderr
    assert contents() == {Path(name): b"mine"}


def test_a_project_holds_the_slurm_profile():
    init(".")
    assert yaml.safe_load(Path("profiles/slurm/config.yaml").read_text())["executor"] == "slurm"


def test_a_failure_leaves_no_half_of_a_project():
    Path("specs").write_text("a file where a folder is needed")
    assert init(".").exit_code == 1
    assert list(contents()) == [Path("specs")]


def test_in_a_project_only_the_new_spec_is_added():
    init(".")
    with Path("Snakefile").open("a") as file:
        file.write("# my own rule\n")
    Path("mine.csv").write_text("x,y\n1,2.5\n2,3\n3,7\n4,6\n5,9\n")
    before = contents()
    assert init(".", "--data", "mine.csv", "--response", "y").exit_code == 0
    after = contents()
    assert b"path: ../mine.csv" in after.pop(Path("specs/mine.yaml")).replace(b'"', b"")
    assert after == before


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("gaussian", lambda rng: rng.normal(0, 1, ROWS)),
        ("gaussian", lambda rng: rng.normal(3000, 400, ROWS).round()),
        ("binomial", lambda rng: rng.integers(0, 2, ROWS)),
        ("binomial", lambda rng: rng.integers(1, 3, ROWS)),
        ("binomial", lambda rng: rng.choice(["no", "yes, twice"], ROWS)),
        ("binomial", lambda rng: rng.random(ROWS) < 0.5),
        ("poisson", lambda rng: rng.poisson(3, ROWS)),
        ("negbin", lambda rng: rng.negative_binomial(1, 0.1, ROWS)),
        ("lognormal", lambda rng: rng.lognormal(0, 1, ROWS)),
        ("gamma", lambda rng: rng.gamma(1, 1, ROWS)),
    ],
)
def test_the_draft_has_the_family_that_the_response_was_drawn_from(family, draw):
    rng = np.random.default_rng(1)
    _, ranking = draft({"y": draw(rng), "x": rng.normal(size=ROWS)})
    assert set(ranking["family"]) == {family}
    assert set(ranking["model"]) == {"null", "full"}


def test_the_draft_for_an_awkward_file_runs():
    rng = np.random.default_rng(1)
    usable = ["Area (cm²)", "a: b # c", "if", "2nd", 'it`s "x"', "null"]
    columns = {name: rng.normal(size=ROWS) for name in ["Mass, g", *usable]}
    unusable = {
        "row": np.arange(1, ROWS + 1),
        "NestID": 100 + rng.permutation(ROWS),
        "ring": [f"R{i}" for i in range(ROWS)],
        "observer": ["AB"] * ROWS,
        "empty": [None] * ROWS,
        "notes": ["wet", "torn"] + [None] * (ROWS - 2),
        "depth": ["<1", *range(ROWS - 1)],
        "sex": rng.choice(["f", "F", "m"], ROWS),
        "copy": columns["Mass, g"],
    }
    spec, ranking = draft(unusable | columns, "Mass, g", "Études #1.csv", sep=";", decimal=",")
    assert set(ranking["model"]) == {"null", "full", *(f"{name} alone" for name in usable)}
    assert set(ranking["status"]) == {"ok"}
    assert all(f"#   {name}: " in spec.text for name in unusable)


def test_numbers_that_stand_for_groups_are_not_slopes():
    rng = np.random.default_rng(1)
    whole = {name: rng.integers(1, 5, ROWS) for name in ("Site", "plot_area", "eggs_per_nest", "species")}
    spec, ranking = draft({"y": rng.normal(size=ROWS), "Nest no.": np.arange(ROWS) // 5 + 101} | whole)
    # An intercept, sigma and the nests' sd, with three contrasts or one slope.
    alone = {"Site alone": 6, "plot_area alone": 4, "eggs_per_nest alone": 4, "species alone": 4}
    assert dict(zip(ranking["model"], ranking["df"], strict=True)) == {"null": 3, "full": 9} | alone
    assert spec.models["null"].formula == "~ 1 + (1 | `Nest no.`)"


def test_a_level_that_only_unanswered_rows_have_is_declared():
    y = np.r_[np.nan, np.random.default_rng(1).normal(size=ROWS - 1)]
    _, ranking = draft({"y": y, "block": np.r_[9, np.arange(ROWS - 1) % 3]})
    assert sorted(ranking["df"]) == [2, 4]


@pytest.mark.parametrize("spelling", ["{:02d}", "{:.1f}"])
def test_groups_numbered_in_another_spelling_are_declared(spelling):
    sites = [spelling.format(row % 3 + 1) for row in range(ROWS)]
    _, ranking = draft({"y": np.random.default_rng(1).normal(size=ROWS), "site": sites})
    assert sorted(ranking["df"]) == [2, 4]


def test_row_numbers_are_left_out_despite_gaps_but_times_are_not():
    rng, serial = np.random.default_rng(1), np.arange(1, ROWS + 1)
    y = np.where(serial % 17 == 1, np.nan, rng.normal(size=ROWS))
    labels = {"V1": serial, "X": serial + serial // 20, "Ring": rng.permutation(serial) * 7 + 5000}
    _, ranking = draft({"y": y, **labels, "Day": serial, "season": rng.permutation(serial) + 1800})
    assert set(ranking["model"]) == {"null", "Day alone", "season alone", "full"}


@pytest.mark.parametrize(("others", "full"), [([], []), (["height", "x"], ["y ~ region + height + x"])])
def test_a_nested_factor_stands_only_alone(others, full):
    rng, site = np.random.default_rng(1), np.arange(ROWS) % 6
    columns = {"y": rng.normal(size=ROWS), "site": site + 1, "region": np.where(site < 3, "north", "south")}
    measured = {"height": rng.normal(1e6, 1, 6)[site], "x": rng.normal(size=ROWS)}
    spec, ranking = draft(columns | {name: measured[name] for name in others})
    assert ranking.loc[ranking["model"] == "full", "formula"].tolist() == full
    assert {"site alone", "region alone"} <= set(ranking["model"])
    assert ranking["note"].isna().all()
    assert "# site stands only alone" in spec.text


def test_few_rows_get_few_predictors():
    _, ranking = draft(dict(zip("yabcdefg", np.random.default_rng(1).normal(size=(8, 6)), strict=True)))
    assert list(ranking["status"]) == ["ok", "ok"]


@pytest.mark.parametrize(
    ("response", "words"), [("mass", "`Mass`"), ("site", "3 levels"), ("year", "does not vary")]
)
def test_a_response_that_cannot_be_modelled_is_refused(response, words):
    Path("a.csv").write_text("Mass,site,year\n1.5,a,2020\n2,b,2020\n4,c,2020\n")
    done = init("project", "--data", "a.csv", "--response", response)
    assert done.exit_code == 2
    assert words in done.stderr
    assert not Path("project").exists()


def test_git_is_told_what_to_leave_out_and_a_repositorys_own_settings_stay():
    Path(".gitattributes").write_text("mine")
    assert init(".").exit_code == 0
    assert {".snakemake/", ".work/"} <= set(Path(".gitignore").read_text().splitlines())
    assert Path(".gitattributes").read_text() == "mine"
    init("other")
    assert "* -text" in Path("other/.gitattributes").read_text()


def drafted(*options, name="field.csv", response="flux"):
    done = init("project", "--data", name, "--response", response, *options)
    assert done.exit_code == 0, done.output
    (path,) = Path("project/specs").glob("*.yaml")
    return load_spec(path), glmflow.analyse(path).ranking


def fluxes():
    rng = np.random.default_rng(1)
    return pd.DataFrame({"temp": rng.uniform(5, 25, 40).round(1), "flux": rng.normal(4, 1, 40).round(2)})


@pytest.mark.parametrize("code", ["-", "?", "-9999"])
@pytest.mark.parametrize("column", ["temp", "flux"])
def test_a_placeholder_goes_into_the_draft_with_a_comment(code, column):
    data = fluxes().astype(str)
    data.loc[[3, 9], column] = code
    data.to_csv("field.csv", index=False)
    spec, ranking = drafted()
    assert list(spec.data.na) == [code]
    assert "taken here for a missing value" in spec.text
    assert set(ranking["n"]) == {38}
    assert "full" in set(ranking["model"])


def windows_text():
    fluxes().rename(columns={"temp": "temp °C"}).to_csv("field.csv", index=False, encoding="cp1252")
    return "field.csv", "--encoding=cp1252"


def below_detection():
    data = fluxes().astype(str)
    data.loc[[3, 9], "flux"] = "BDL"
    data.to_csv("field.csv", index=False)
    return "field.csv", "--na=BDL"


@pytest.mark.parametrize("write", [windows_text, below_detection])
def test_a_refusal_names_the_option_that_gives_a_draft(write):
    name, option = write()
    refused = init("project", "--data", name, "--response", "flux")
    assert refused.exit_code == 2
    assert f"`{option}`" in refused.output
    assert not Path("project").exists()
    assert (drafted(option, name=name)[1]["rank"] == 1).any()


def test_a_sheet_and_a_header_row_go_into_the_draft():
    with pd.ExcelWriter("field.xlsx") as book:
        fluxes().rename(columns={"flux": "other"}).to_excel(book, sheet_name="2023", index=False)
        fluxes().to_excel(book, sheet_name="2024", index=False, startrow=2)
    spec, ranking = drafted("--sheet", "2024", "--header-row", "3", name="field.xlsx")
    assert (spec.data.sheet, spec.data.header_row, set(ranking["n"])) == ("2024", 3, {40})


def test_a_wrong_option_is_refused_by_its_own_name():
    fluxes().to_csv("field.csv", index=False)
    refused = init("project", "--data", "field.csv", "--response", "flux", "--encoding", "klingon")
    assert refused.exit_code == 2
    assert "`--encoding`" in refused.output


def test_a_repeated_identifier_is_a_random_effect_and_a_long_code_is_no_slope():
    data = fluxes().assign(BirdID=np.arange(40) // 4, band=8_100_311 + 7 * (np.arange(40) // 4))
    data.assign(barcode=np.random.default_rng(1).integers(10**8, 10**9, 40)).to_csv("field.csv", index=False)
    spec, _ = drafted()
    assert spec.models["null"].formula == "~ 1 + (1 | BirdID)"
    assert spec.models["full"].formula == "~ temp + (1 | BirdID)"
