"""The example project, whose own rules make the data and read the results, is run, edited and shared."""

import io
import os
import shutil
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from glmflow import cli

pytestmark = pytest.mark.long

EXAMPLE = Path(__file__).parents[2] / "examples/manuscript"
TABLE = "manuscript/table1.csv"
AS_MODULE = """\
from glmflow.resources import shipped


module models:
    snakefile:
        shipped("workflows") / "glmflow.smk"
    config:
        {"specs": "specs", "results": "results"}


use rule * from models as models_*
"""


def aicc(content):
    return pd.read_csv(io.BytesIO(content))["AICc"].round(2).tolist()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("home") / "project"
    return shutil.copytree(
        EXAMPLE, project, ignore=shutil.ignore_patterns("data", "results", "manuscript", ".*")
    )


@pytest.fixture(scope="module")
def dry_run(snakemake, project):
    return snakemake(project, "--dry-run")


@pytest.fixture(scope="module")
def first(snakemake, project, dry_run):
    return snakemake(project, "results/newts/report.html", "results/newts/averaged.csv")


@pytest.fixture(scope="module")
def dry_run_after_new_counts(snakemake, project, first):
    with (project / "raw/visits.csv").open("a") as visits:
        visits.write("P01,4,19\n")
    return snakemake(project, "--dry-run")


@pytest.fixture(scope="module")
def after_new_counts(snakemake, project, dry_run_after_new_counts):
    return snakemake(project)


@pytest.fixture(scope="module")
def clone(project, after_new_counts):
    """With Windows' line ends, no hidden folders, dates from further east, and a Snakefile of its own."""
    clone = shutil.copytree(project, project.with_name("clone"), ignore=shutil.ignore_patterns(".*"))
    (clone / "Snakefile").write_text(AS_MODULE)
    for path in filter(Path.is_file, clone.rglob("*")):
        if b"\0" not in (content := path.read_bytes()):  # git's test of a text file
            path.write_bytes(content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        os.utime(path, (time.time() + 3600,) * 2)
    return clone


@pytest.fixture(scope="module")
def in_clone(snakemake, clone):
    return snakemake(clone, "results/index.html")


@pytest.fixture(scope="module")
def after_editing_results(snakemake, clone, in_clone):
    for name in ("averaged.csv", "methods.md"):
        (clone / "results/newts" / name).write_text("my notes")
    with (clone / "specs/newts.yaml").open("a") as spec:
        spec.write("  cover: ~ plant_cover\n")
    return snakemake(clone, "results/newts/ranking.csv")


def test_a_dry_run_of_a_new_project_lists_its_jobs_and_writes_nothing(dry_run):
    assert dry_run.status == 0, dry_run.log
    assert dry_run.rules[:2] == ["prepare", "plan"]
    assert not dry_run.under("results")


def test_asking_for_a_report_or_a_table_makes_the_data_first(first):
    assert first.status == 0, first.log
    assert first.rules[:2] == ["prepare", "plan"]
    assert b"Newts in farm ponds" in first.files["results/newts/report.html"]


def test_a_dry_run_after_an_edit_lists_all_that_follows_and_changes_nothing(first, dry_run_after_new_counts):
    assert dry_run_after_new_counts.status == 0, dry_run_after_new_counts.log
    assert {"prepare", "plan", "table1"} <= set(dry_run_after_new_counts.rules)
    assert dry_run_after_new_counts.under("results") == first.under("results")


def test_new_raw_data_reach_the_manuscript_in_one_run(first, after_new_counts):
    assert after_new_counts.status == 0, after_new_counts.log
    # R: MuMIn::AICc(glm(newts ~ ... + offset(log(visits)), poisson)) for both, fish and null
    assert aicc(first.files["results/newts/ranking.csv"]) == [119.09, 132.54, 151.89]
    assert aicc(after_new_counts.files[TABLE]) == [132.89, 136.47, 161.51]


def test_snakemakes_own_report_holds_the_results(snakemake, project, after_new_counts):
    done = snakemake(project, "--report", "all.zip")
    assert done.status == 0, done.log
    with zipfile.ZipFile(project / "all.zip") as archive:
        held = {archive.read(name) for name in archive.namelist() if name.endswith((".csv", ".html"))}
    assert {done.files[f"results/newts/{name}"] for name in ("report.html", "ranking.csv")} <= held


def test_a_clone_runs_as_a_module_and_replaces_its_results(after_new_counts, in_clone):
    assert in_clone.status == 0, in_clone.log
    assert in_clone.jobs == {"newts.yaml": ["models_plan"]}
    for name in ("results/newts/ranking.csv", "results/index.html"):
        assert in_clone.files[name] == after_new_counts.files[name]


def test_edited_results_are_named_before_any_fitting_and_kept(in_clone, after_editing_results):
    assert after_editing_results.status != 0
    assert after_editing_results.jobs == {"newts.yaml": ["models_plan"]}
    assert after_editing_results.ending.count("and run again") == 1
    assert "averaged.csv: changed" in after_editing_results.ending
    assert "methods.md: changed" in after_editing_results.ending
    edited = dict.fromkeys(["averaged.csv", "methods.md"], b"my notes")
    assert after_editing_results.under("results/newts") == in_clone.under("results/newts") | edited


def test_a_new_project_passes_snakemakes_lint(snakemake, tmp_path):
    assert CliRunner().invoke(cli.glmflow, ["init", str(tmp_path)]).exit_code == 0
    done = snakemake(tmp_path, "--lint")
    assert done.status == 0, done.log
