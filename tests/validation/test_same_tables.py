"""One seed gives one set of tables, whatever the shards, the cores and the interface."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import glmflow
from glmflow import cli

pytestmark = pytest.mark.long

TABLES = ("validation", "selected_terms", "influence", "bootstrap", "power", "tests")
SPEC = """\
data: warpbreaks.csv
family: negbin
models:
  null: breaks ~ 1
  tension: breaks ~ tension
  both: breaks ~ wool + tension
  poisson: {formula: breaks ~ wool * tension, family: poisson}
validate:
  subsamples: 100
  bootstrap: 50
  cross_validation: {folds: 5}
  influence: true
  power: {model: both, n: [40], simulations: 60}
"""
# A job of real shards would take many seconds, so every process that starts packs this one into two.
SMALL_SHARDS = """\
import sys

if "snakemake" not in sys.orig_argv:
    from glmflow.candidates import shards

    shards.pack = lambda costs, whole=shards.pack: whole(
        [cost * 2 * shards.SHARD_SECONDS / sum(costs) for cost in costs]
    )
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    assert CliRunner().invoke(cli.glmflow, ["init", str(project)]).exit_code == 0
    (project / "mine").mkdir()
    (project / "mine/looms.yaml").write_text(SPEC)
    (project / "sitecustomize.py").write_text(SMALL_SHARDS)
    shutil.copy(Path(__file__).parents[1] / "datasets/warpbreaks.csv", project / "mine")
    return project


@pytest.fixture(scope="module")
def in_one_shard(project):
    return glmflow.analyse(project / "mine/looms.yaml", jobs=1)


def run(project, *arguments):
    environment = os.environ | {"PYTHONPATH": str(project)}
    call = [sys.executable, *arguments]
    done = subprocess.run(call, cwd=project, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def assert_same(result, folder, scratch):
    result.save(scratch)
    for name in TABLES:
        ours, theirs = (pd.read_csv(one / f"{name}.csv") for one in (scratch, folder))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-10)


def test_python_on_two_cores(project, in_one_shard, tmp_path):
    run(project, "-c", "import glmflow; glmflow.analyse('mine/looms.yaml', jobs=2).save('python')")
    assert_same(in_one_shard, project / "python", tmp_path)


def test_the_command_on_one_core(project, in_one_shard, tmp_path):
    run(project, "-m", "glmflow", "run", "mine/looms.yaml", "--out", "command", "--jobs", "1")
    assert_same(in_one_shard, project / "command", tmp_path)


def test_snakemake_with_several_fit_and_refit_jobs(project, in_one_shard, tmp_path):
    log = run(project, "-m", "snakemake", "--cores", "2", "--config", "specs=mine")
    assert log.count("rule fit:") > 1
    assert log.count("rule refit:") > 1
    assert_same(in_one_shard, project / "results/looms", tmp_path)


def test_another_seed_gives_other_draws(project, in_one_shard):
    (project / "mine/other.txt").write_text(f"{SPEC}seed: 2\n")
    other = glmflow.analyse(project / "mine/other.txt")
    assert not other.validation["selected"].equals(in_one_shard.validation["selected"])
