"""The example in docs/families.md works as it stands, with no other file edited."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import glmflow

PROGRAM = """
import importlib, sys
import pandas as pd
import glmflow, glmflow.families

glmflow.families.__path__.append(sys.argv[1])
importlib.reload(glmflow.families)
model = {"formula": "I(breaks - 10) ~ 1", "family": "geometric", "zero_inflation": ["none", "~ 1"]}
print(*glmflow.analyse({"models": {"m": model}}, pd.read_csv(sys.argv[2])).ranking["loglik"])
"""


def test_a_new_module_is_all_that_a_family_needs(tmp_path):
    tests = Path(__file__).parents[1]
    manual = (tests.parent / "docs" / "families.md").read_text(encoding="utf-8")
    (tmp_path / "geometric.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    command = [sys.executable, "-c", PROGRAM, tmp_path, tests / "datasets" / "warpbreaks.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # y <- warpbreaks$breaks - 10; sum(dgeom(y, 1 / (1 + mean(y)), log = TRUE)). There are no extra zeros.
    assert [float(word) for word in printed.split()] == pytest.approx([-211.9838582] * 2, abs=1e-5)


def test_the_engine_names_no_family():
    from glmflow.families import FAMILIES

    quoted = re.compile(f'"({"|".join(FAMILIES)})"')
    modules = (Path(glmflow.__file__).parent / "engine").rglob("*.py")
    assert not [module.name for module in modules if quoted.search(module.read_text(encoding="utf-8"))]
