"""One project is edited and run several times. Each run is a fixture that several tests look at."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from click.testing import CliRunner

import glmflow
from glmflow import cli

EXAMPLES = Path(__file__).parents[2] / "specs"
EVERY_JOB = ["plan"]  # a small analysis needs no other
TABLES = ["ranking", "selection", "tests", "coefficients", "fit"]
JOB = re.compile(r"(?:rule|checkpoint) (\w+):\n(?:    .*\n)*?    wildcards: spec=(.*?), version")

SPECS = "my specs"
RESULTS = "2024"  # Snakemake reads it as a number
PLAIN, SPACED, ODD = "plain.yaml", "two words.v1.yml", "-it's {odd} <b>; $x.yaml"
SPEC = """\
title: Timber
data: {data}
response: Volume
models:
  null: ~ 1
  girth: ~ Girth
  power: log(Volume) ~ log(Girth)
"""


@dataclass
class Run:
    status: int
    log: str
    files: dict[str, bytes]

    @property
    def jobs(self):
        """The rules that ran for each spec, in order."""
        jobs = {}
        for rule, spec in JOB.findall(self.log):
            jobs.setdefault(unquote(spec), []).append(rule)
        return jobs

    def results(self, spec):
        prefix = f"{Path(spec).stem}/"
        return {
            name.removeprefix(prefix): text for name, text in self.files.items() if name.startswith(prefix)
        }


def snakemake(project, *config):
    config = config or (f"specs={SPECS}", f"results={RESULTS}")
    call = [sys.executable, "-m", "snakemake", "--cores", "2", "--config", *config]
    done = subprocess.run(call, cwd=project, capture_output=True, text=True, check=False)
    results = project / RESULTS
    paths = (path for path in results.rglob("*") if path.is_file() and ".work" not in path.parts)
    files = {path.relative_to(results).as_posix(): path.read_bytes() for path in paths}
    return Run(done.returncode, done.stdout + done.stderr, files)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    assert CliRunner().invoke(cli.glmflow, ["init", str(project)]).exit_code == 0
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
def first(project):
    return snakemake(project)


@pytest.fixture(scope="module")
def second(project, first):
    return snakemake(project)


@pytest.fixture(scope="module")
def after_model_edit(project, second):
    edit(project / SPECS / PLAIN, "girth: ~ Girth", "both: ~ Girth + Height")
    return snakemake(project)


@pytest.fixture(scope="module")
def after_title_edit(project, after_model_edit):
    edit(project / SPECS / PLAIN, "title: Timber", "title: Black cherry")
    return snakemake(project)


@pytest.fixture(scope="module")
def after_other_edits(project, after_title_edit):
    specs = project / SPECS
    edit(specs / "copy.csv", "8.3,70,10.3", "8.3,70,12.3")
    os.utime(specs / "copy.csv", (1e9, 1e9))
    edit(specs / "own/report.html", "first", "second")
    return snakemake(project)


@pytest.fixture(scope="module")
def after_mistakes(project, after_other_edits):
    specs = project / SPECS
    edit(specs / PLAIN, "+ Height", "+ height")
    (specs / "unreadable.yaml").write_text("models: [\n")
    (specs / "lost.yaml").write_text(SPEC.format(data="gone.csv"))
    (project / RESULTS / Path(SPACED).stem / "report.html").unlink()
    return snakemake(project)


@pytest.fixture(scope="module")
def after_mending(project, after_mistakes):
    specs = project / SPECS
    edit(specs / PLAIN, "+ height", "+ Height")
    (specs / "unreadable.yaml").unlink()
    (specs / "lost.yaml").unlink()
    return snakemake(project)


def test_every_spec_gets_a_report_whatever_its_name(first):
    assert first.status == 0, first.log
    assert first.jobs == {PLAIN: EVERY_JOB, SPACED: EVERY_JOB, ODD: EVERY_JOB}
    assert all("report.html" in first.results(spec) for spec in (PLAIN, SPACED, ODD))
    assert first.files["index.html"].count(b"/report.html") == 3


def test_the_three_interfaces_give_the_same_tables(first, tmp_path):
    shutil.copy(EXAMPLES / "data/trees.csv", tmp_path)
    spec = tmp_path / PLAIN
    spec.write_text(SPEC.format(data="trees.csv"))
    assert CliRunner().invoke(cli.glmflow, ["run", str(spec), "--out", str(tmp_path / "out")]).exit_code == 0
    result = glmflow.analyse(spec)
    for name in TABLES:
        path = tmp_path / "out" / f"{name}.csv"
        assert path.read_bytes() == first.results(PLAIN)[path.name]
        written = pd.read_csv(path, keep_default_na=False, na_values=[""])
        table = getattr(result, name)
        assert list(written) == list(table)
        numbers = table.select_dtypes("number").astype(float)
        pd.testing.assert_frame_equal(written[list(numbers)].astype(float), numbers, rtol=1e-13, atol=0)


def test_a_second_run_does_nothing(first, second):
    assert "Nothing to be done" in second.log
    assert second.files == first.files


def test_editing_a_spec_reruns_only_that_one(after_model_edit):
    assert after_model_edit.jobs == {PLAIN: EVERY_JOB}
    assert b"both" in after_model_edit.results(PLAIN)["ranking.csv"]


def test_editing_a_title_renders_and_fits_nothing(after_title_edit):
    assert after_title_edit.jobs == {PLAIN: ["render"]}
    assert b"Timber" not in after_title_edit.results(PLAIN)["report.html"]
    assert b"Timber" not in after_title_edit.results(PLAIN)["provenance.json"]
    assert b"Black cherry" in after_title_edit.files["index.html"]


def test_editing_data_refits_even_if_the_file_looks_older(first, after_other_edits):
    assert after_other_edits.jobs[SPACED] == EVERY_JOB
    assert after_other_edits.results(SPACED)["ranking.csv"] != first.results(SPACED)["ranking.csv"]


def test_editing_a_template_renders_again(after_other_edits):
    assert after_other_edits.jobs[ODD] == ["render"]
    assert b"second template" in after_other_edits.results(ODD)["report.html"]


def test_outdated_work_is_removed(project, after_other_edits):
    assert len(list((project / RESULTS / ".work" / SPACED).iterdir())) == 1


def test_bad_specs_fail_in_their_own_jobs_and_say_why(after_mistakes):
    assert after_mistakes.status != 0
    assert "Traceback" not in after_mistakes.log
    assert [after_mistakes.jobs[spec] for spec in (PLAIN, "unreadable.yaml", "lost.yaml")] == [["plan"]] * 3
    ending = after_mistakes.log.rpartition("CalledProcessError")[2]
    for words in (f"{PLAIN}, line 6", "`height`", "unreadable.yaml, line", "gone.csv"):
        assert words in ending


def test_a_bad_spec_keeps_its_earlier_results(after_other_edits, after_mistakes):
    assert after_mistakes.results(PLAIN) == after_other_edits.results(PLAIN)


def test_a_deleted_report_is_rendered_again_despite_bad_specs(after_mistakes):
    assert after_mistakes.jobs[SPACED] == ["render"]
    assert "report.html" in after_mistakes.results(SPACED)


def test_the_index_shows_failures_until_they_are_mended(after_other_edits, after_mistakes, after_mending):
    assert b"gone.csv" in after_mistakes.files["index.html"]
    assert after_mending.status == 0
    assert after_mending.jobs == {}
    assert after_mending.files["index.html"] == after_other_edits.files["index.html"]
