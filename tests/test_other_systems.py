"""What Windows does differently, as far as any system can show it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import glmflow
from glmflow.results import publish

TREES = Path(__file__).parents[1] / "specs/data/trees.csv"


@pytest.mark.long
def test_a_polish_folder_is_printed_to_a_file_in_cp1252(tmp_path):
    (tmp_path / "Białowieża").mkdir()
    shutil.copy(TREES, tmp_path / "Białowieża")
    spec = "data: trees.csv\nmodels: {żubr: Volume ~ 1}\nvalidate: false\n"
    (tmp_path / "Białowieża/a.yaml").write_text(spec, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "glmflow", "run", "Białowieża/a.yaml", "--out", "Białowieża/out"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert rb"Report: Bia\u0142owie\u017ca" in done.stdout


def test_long_names_leave_room_for_the_projects_path(dataset, tmp_path, monkeypatch):
    long = "a very long name " * 10
    data = dataset("warpbreaks").assign(wool=lambda rows: long + rows["wool"])
    result = glmflow.analyse({"by": "wool", "models": {long: "breaks ~ tension"}, "validate": False}, data)
    staged = []
    monkeypatch.setattr(publish, "_swap", lambda staging, *_: staged.extend(staging.rglob("*")))
    result.save(tmp_path / "results/x")
    # Windows takes 259 characters, and the README leaves 100 to the project's path and the spec's name.
    assert 130 < max(len(str(path.relative_to(tmp_path))) for path in staged) <= 259 - 100
