"""The example in docs/developers/extending.md works as it stands, with no other file edited."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import glmflow
from glmflow.families import FAMILIES

ROOT = Path(__file__).parents[2]
SPEC = """
data: warpbreaks.csv
models:
  m: {formula: I(breaks - 10) ~ 1, family: geometric, zero_inflation: [none, ~ 1]}
"""


@pytest.mark.long
def test_a_new_module_is_all_that_a_family_needs(tmp_path):
    for folder in ("glmflow", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "tests" / "datasets" / "warpbreaks.csv", tmp_path)
    manual = (ROOT / "docs" / "developers" / "extending.md").read_text(encoding="utf-8")
    (tmp_path / "glmflow/families/geometric.py").write_text(
        re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    )
    (tmp_path / "spec.yaml").write_text(SPEC)
    subprocess.run(
        [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out"], cwd=tmp_path, check=True
    )
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for words in ("geometric (log link)", ">Geometric</mi>", "The variance is μ + μ²."):
        assert words in report
    # y <- warpbreaks$breaks - 10; sum(dgeom(y, 1 / (1 + mean(y)), log = TRUE)). There are no extra zeros.
    assert pd.read_csv(tmp_path / "out" / "ranking.csv")["loglik"].tolist() == pytest.approx(
        [-211.9838582] * 2, abs=1e-5
    )


def test_the_engine_names_no_family():
    quoted = re.compile(f'"({"|".join(FAMILIES)})"')
    modules = (Path(glmflow.__file__).parent / "engine").rglob("*.py")
    modules = [module for module in modules if module.name != "priors.py"]  # a prior may be a gamma
    assert not [module.name for module in modules if quoted.search(module.read_text(encoding="utf-8"))]
