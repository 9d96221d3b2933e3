"""A project of version 0.1.0 is edited, moved and run. Each run is a fixture that several tests look at."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import glmflow
from glmflow import cli

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "specs"
RELEASED = Path(__file__).with_name("released")
EVERY_JOB = ["plan"]  # a small analysis needs no other
TABLES = ["ranking", "selection", "tests", "coefficients", "fit"]

SPECS = "my specs"
RESULTS = "2024"  # Snakemake reads it as a number
CONFIG = ("--config", f"specs={SPECS}", f"results={RESULTS}")
PLAIN, SPACED, ODD = "plain.yaml", "two words.v1.yml", "-it's {odd} <b>; $x.yaml"
SPEC = """\
title: Timber
data: {data}
response: Volume
validate: false
models:
  null: ~ 1
  girth: ~ Girth
  power: log(Volume) ~ log(Girth)
"""
OWN_RULES = """

rule copy_ranking:
    default_target: True
    input:
        GLMFLOW.index_receipt,
    output:
        "copied.csv",
    shell:
        "cp 2024/plain/ranking.csv {output}"


onerror:
    print("my own handler")
"""


def results(run, spec):
    return run.under(Path(RESULTS, Path(spec).stem))


def index(run):
    return run.files[f"{RESULTS}/index.html"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = shutil.copytree(RELEASED, tmp_path_factory.mktemp("home") / "project")
    (project / "results").rename(project / RESULTS)
    with (project / "Snakefile").open("a") as snakefile:
        snakefile.write(OWN_RULES)
    specs = project / SPECS
    (specs / "own").mkdir(parents=True)
    (specs / "own/report.html").write_text("first template")
    (specs / "._plain.yaml").write_bytes(b"\0\5\26\7")  # as macOS leaves on a memory stick
    for name in ("trees.csv", "copy.csv"):
        shutil.copy(EXAMPLES / "data/trees.csv", specs / name)
    (specs / PLAIN).write_text(SPEC.format(data="trees.csv"))
    (specs / SPACED).write_text(SPEC.format(data="copy.csv"))
    (specs / ODD).write_text(SPEC.format(data="trees.csv") + "report: {templates: own}\n")
    return project


@pytest.fixture(scope="module")
def first(snakemake, project):
    return snakemake(project, *CONFIG)


@pytest.fixture(scope="module")
def moved(project, first):
    return project.rename(project.with_name("elsewhere"))


@pytest.fixture(scope="module")
def after_moving(snakemake, moved):
    return snakemake(moved, *CONFIG)


@pytest.fixture(scope="module")
def after_edits(snakemake, moved, after_moving):
    specs = moved / SPECS
    edit(specs / PLAIN, "title: Timber", "title: Black cherry")
    edit(specs / "copy.csv", "8.3,70,10.3", "8.3,70,12.3")
    os.utime(specs / "copy.csv", (1e9, 1e9))
    edit(specs / "own/report.html", "first", "second")
    return snakemake(moved, *CONFIG)


@pytest.fixture(scope="module")
def after_mistakes(snakemake, moved, after_edits):
    specs = moved / SPECS
    edit(specs / PLAIN, "~ Girth", "~ girth")
    (specs / "unreadable.yaml").write_text("models: [\n")
    (specs / "lost.yaml").write_text(SPEC.format(data="gone.csv"))
    (moved / RESULTS / Path(SPACED).stem / "ranking.csv").write_bytes(b"")
    return snakemake(moved, *CONFIG)


@pytest.fixture(scope="module")
def after_mending(snakemake, moved, after_mistakes):
    specs = moved / SPECS
    edit(specs / PLAIN, "~ girth", "~ Girth")
    (specs / "unreadable.yaml").unlink()
    (specs / "lost.yaml").unlink()
    return snakemake(moved, *CONFIG)


def test_every_spec_gets_a_report_whatever_its_name(first):
    assert first.status == 0, first.log
    assert "Warning" not in first.log
    assert first.jobs == {PLAIN: EVERY_JOB, SPACED: EVERY_JOB, ODD: EVERY_JOB}
    assert all("report.html" in results(first, spec) for spec in (PLAIN, SPACED, ODD))
    assert index(first).count(b"/report.html") == 3


def test_the_released_snakefile_still_runs_a_rule_after_all_results(first):
    assert first.files["copied.csv"] == results(first, PLAIN)["ranking.csv"]


def test_results_of_format_1_are_replaced_whole(first):
    assert json.loads(results(first, PLAIN)["provenance.json"])["format"] == 2
    assert (RELEASED / "results/plain/validation.csv").exists()
    assert "validation.csv" not in results(first, PLAIN)


def test_the_three_interfaces_give_the_same_tables(first, tmp_path):
    shutil.copy(EXAMPLES / "data/trees.csv", tmp_path)
    spec = tmp_path / PLAIN
    spec.write_text(SPEC.format(data="trees.csv"))
    assert CliRunner().invoke(cli.glmflow, ["run", str(spec), "--out", str(tmp_path / "out")]).exit_code == 0
    result = glmflow.analyse(spec)
    for name in TABLES:
        path = tmp_path / "out" / f"{name}.csv"
        assert path.read_bytes() == results(first, PLAIN)[path.name]
        written = pd.read_csv(path, keep_default_na=False, na_values=[""])
        table = getattr(result, name)
        assert list(written) == list(table)
        numbers = table.select_dtypes("number").astype(float)
        pd.testing.assert_frame_equal(written[list(numbers)].astype(float), numbers, rtol=1e-13, atol=0)


def test_a_second_run_does_nothing_even_in_another_place(first, after_moving):
    assert "Nothing to be done" in after_moving.log
    assert after_moving.files == first.files


def test_editing_a_title_renders_and_fits_nothing(after_edits):
    assert after_edits.jobs[PLAIN] == ["render"]
    assert b"Timber" not in results(after_edits, PLAIN)["report.html"]
    assert b"Timber" not in results(after_edits, PLAIN)["provenance.json"]
    assert b"Black cherry" in index(after_edits)


def test_editing_data_refits_even_if_the_file_looks_older(first, after_edits):
    assert after_edits.jobs[SPACED] == EVERY_JOB
    assert results(after_edits, SPACED)["ranking.csv"] != results(first, SPACED)["ranking.csv"]


def test_editing_a_template_renders_again(after_edits):
    assert after_edits.jobs[ODD] == ["render"]
    assert b"second template" in results(after_edits, ODD)["report.html"]


def test_bad_specs_fail_in_their_own_jobs_and_say_why(after_mistakes):
    assert after_mistakes.status != 0
    assert "Traceback" not in after_mistakes.log
    assert [after_mistakes.jobs[spec] for spec in (PLAIN, "unreadable.yaml", "lost.yaml")] == [["plan"]] * 3
    assert ODD not in after_mistakes.jobs
    for words in (f"{PLAIN}, line 7", "`girth`", "unreadable.yaml, line", "gone.csv"):
        assert words in after_mistakes.ending
    assert "my own handler" in after_mistakes.log


def test_each_job_has_a_log_that_says_how_it_ended(after_mistakes):
    logs = {name: text for name, text in after_mistakes.under(f"{RESULTS}/.work").items() if ".log" in name}
    assert [b"gone.csv" in text for name, text in logs.items() if name.startswith("lost")] == [True]
    assert [b"Done." in text for name, text in logs.items() if name.startswith(SPACED)] == [True, True]


def test_a_bad_spec_keeps_its_earlier_results(after_edits, after_mistakes):
    assert results(after_mistakes, PLAIN) == results(after_edits, PLAIN)


def test_an_emptied_table_is_written_again_despite_bad_specs(after_edits, after_mistakes):
    assert after_mistakes.jobs[SPACED] == ["render"]
    assert results(after_mistakes, SPACED) == results(after_edits, SPACED)


def test_the_index_shows_failures_until_they_are_mended(after_edits, after_mistakes, after_mending):
    assert b"gone.csv" in index(after_mistakes)
    assert after_mending.status == 0
    assert after_mending.jobs == {}
    assert index(after_mending) == index(after_edits)
