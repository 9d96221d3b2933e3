"""Real signals and a real limit on files, in real processes. benchmarks/faults/ strikes every stage."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from glmflow import cli

ROOT = Path(__file__).parents[1]
SPEC = """\
data: warpbreaks.csv
models: {null: breaks ~ 1, log: log(breaks) ~ tension, both: log(breaks) ~ wool + tension}
"""
RUN = ("-m", "glmflow", "run", "specs/looms.yaml", "--jobs", "2")
SNAKEMAKE = ("-m", "snakemake", "--cores", "1")

pytestmark = [pytest.mark.long, pytest.mark.skipif(os.name != "posix", reason="needs signals")]


@pytest.fixture(autouse=True)
def old_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(cli.glmflow, ["init", "."]).exit_code == 0
    Path("specs/beetles.yaml").unlink()
    Path("tmp").mkdir()
    shutil.copy(ROOT / "tests/datasets/warpbreaks.csv", "specs")
    Path("specs/looms.yaml").write_text(SPEC)
    assert CliRunner().invoke(cli.glmflow, ["run", "specs/looms.yaml"]).exit_code == 0
    return tables()


def tables():
    return {path.name: path.read_bytes() for path in Path("results/looms").glob("*.csv")}


def python(*call, fault=""):
    """Returns once every process has closed the pipe, so an orphan would end in a timeout."""
    hooks = {"PYTHONPATH": str(ROOT / "benchmarks/faults"), "FAULT": fault, "STRUCK": "struck"}
    done = subprocess.run(
        [sys.executable, *call],
        env=os.environ | hooks | {"TMPDIR": str(Path("tmp").resolve())},
        start_new_session=True,
        # A test run started in the background would hand down its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [("Ctrl-C", 130, "Interrupted."), ("kill the parent", -9, ""), ("kill one", 1, "A fitting process")],
)
def test_workers_end_with_their_run_and_leave_nothing(old_results, fault, status, words):
    ended, said = python(*RUN, fault=f"fit:{fault}")
    assert ended == status
    assert said.startswith(words)
    assert "Traceback" not in said
    assert not any(Path("tmp").iterdir())
    assert tables() == old_results


def test_workers_give_the_tables_of_one_process_from_a_script_without_a_main_guard(old_results):
    Path("script.py").write_text(
        "import glmflow\nopen('runs', 'a').write('x')\n"
        "glmflow.analyse('specs/looms.yaml', jobs=2).save('results/looms')\n"
    )
    shutil.rmtree("results")
    assert python("script.py", "glmflow", fault="fit:none") == (0, "")
    assert Path("struck").exists()  # there was a second shard
    assert Path("runs").read_text() == "x"
    assert tables() == old_results


def test_a_disk_that_refuses_a_file_costs_no_results(old_results):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    status, said = python("-c", f"{limited}; from glmflow.cli import main; main()", "run", "specs/looms.yaml")
    assert (status, said) == (1, "results/looms: the results could not be written: File too large.\n")
    assert tables() == old_results


def test_a_killed_snakemake_says_how_to_unlock_and_keeps_finished_shards(old_results):
    shutil.rmtree("results")
    assert python(*SNAKEMAKE, fault="rank:kill -9")[0] == -9
    assert "--unlock" in python(*SNAKEMAKE)[1]
    assert python(*SNAKEMAKE, "--unlock")[0] == 0
    assert python(*SNAKEMAKE, "--dry-run")[0] == 0  # with a plan, and no ranking
    status, said = python(*SNAKEMAKE)
    assert status == 0, said
    assert "rule fit:" not in said
    assert tables() == old_results
