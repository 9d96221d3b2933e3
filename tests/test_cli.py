import errno
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from glmflow import __version__, cli

EXAMPLES = Path(__file__).parents[1] / "specs"
TIMBER = EXAMPLES / "timber.yaml"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def glmflow(*arguments):
    return CliRunner().invoke(cli.glmflow, list(map(str, arguments)), catch_exceptions=False)


def imports_of(*arguments):
    call = [sys.executable, "-X", "importtime", "-m", "glmflow", *arguments]
    done = subprocess.run(call, capture_output=True, text=True, check=False)
    return done.returncode, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def write_spec(name, formula):
    Path("data.csv").write_text("x,y\n1,2\n2,3\n3,7\n4,6\n5,9\n6,13\n")
    Path(name).write_text(f"data: data.csv\nmodels:\n  line: {formula}\n")
    return name


@pytest.mark.parametrize("spec", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
@pytest.mark.long
def test_each_example_runs_and_prints_its_ranking(spec):
    done = glmflow("run", spec)
    assert done.exit_code == 0, done.output
    ranking = pd.read_csv(f"results/{spec.stem}/ranking.csv", keep_default_na=False)
    assert set(ranking["status"]) == {"ok"}
    assert ranking["model"][0] in done.stdout
    assert Path(f"results/{spec.stem}/report.html").is_file()


def test_a_bad_spec_exits_with_2_and_leaves_earlier_results():
    assert glmflow("run", write_spec("a.yaml", "y ~ x"), "--out", "out").exit_code == 0
    before = {path: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()}
    done = glmflow("run", write_spec("a.yaml", "y ~ z"), "--out", "out")
    assert done.exit_code == 2
    assert done.stderr.startswith("a.yaml, line 3: ")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.long
def test_nothing_of_an_earlier_spec_lingers_and_the_users_files_stay():
    Path("data.csv").write_text("g,x,y\n" + "".join(f"{'ab'[i % 2]},{i},{i * i % 11}\n" for i in range(20)))
    spec = "data: data.csv\nmodels: {null: y ~ 1, line: y ~ x}\n"
    Path("a.yaml").write_text(f"{spec}by: g\nvalidate: {{subsamples: 20}}\n")
    assert glmflow("run", "a.yaml", "--out", ".").exit_code == 0
    assert Path("details").is_dir()
    Path("a.yaml").write_text(spec)
    assert glmflow("run", "a.yaml", "--out", ".").exit_code == 0
    here = set(Path().rglob("*"))
    assert glmflow("run", "a.yaml", "--out", "fresh").exit_code == 0
    fresh = {path.relative_to("fresh") for path in Path("fresh").rglob("*")}
    assert here == fresh | {Path("a.yaml"), Path("data.csv")}


def test_check_reports_on_every_spec_and_writes_nothing():
    specs = [write_spec("a.yaml", "y ~ z"), write_spec("b.yaml", "y ~ x"), "missing.yaml"]
    done = glmflow("check", *specs)
    assert done.exit_code == 2
    assert done.stdout == "b.yaml: ready to fit 1 candidate to 6 rows.\n"
    assert "a.yaml, line 3" in done.stderr
    assert "missing.yaml" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.yaml", "b.yaml", "data.csv"]


def test_version_and_schema():
    assert glmflow("--version").stdout == f"glmflow {__version__}\n"
    assert "models" in json.loads(glmflow("schema").stdout)["properties"]


@pytest.mark.parametrize(
    ("event", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (OSError(errno.ENOSPC, "No space left", "a.npz"), 1, "a.npz: No space left.\nMake room"),
        (MemoryError(), 1, "The memory ran out."),
    ],
)
def test_events_from_outside_end_with_a_message(monkeypatch, event, status, message):
    def happen(*_):
        raise event

    monkeypatch.setattr("glmflow.running.run_stages", happen)
    done = glmflow("run", TIMBER)
    assert done.exit_code == status
    assert done.stderr.startswith(message)


@pytest.mark.parametrize(("arguments", "expected"), [(["--help"], 0), (["run", "a.yaml"], 2)])
def test_help_and_syntax_errors_need_no_numerical_library(arguments, expected):
    write_spec("a.yaml", "y ~ (x")
    status, modules = imports_of(*arguments)
    assert status == expected
    assert "click" in modules
    assert not modules & {"numpy", "pandas"}


@pytest.mark.long
def test_a_run_imports_no_slow_library_that_it_does_not_use():
    status, modules = imports_of("run", TIMBER.with_name("absence.yaml"))  # counts need no normal checks
    assert status == 0
    assert not modules & {"snakemake", "statsmodels.api", "scipy.stats", "matplotlib", "nutpie"}
