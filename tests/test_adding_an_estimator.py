"""The estimator in docs/developers/extending.md works as it stands, with no other file edited."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
SPEC = """
data: stackloss.csv
models:
  m: {formula: stack.loss ~ Air.Flow + Water.Temp + Acid.Conc., method: median}
"""


@pytest.mark.long
def test_a_new_module_is_all_that_an_estimator_needs(tmp_path):
    for folder in ("glmflow", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "tests" / "datasets" / "stackloss.csv", tmp_path)
    manual = (ROOT / "docs" / "developers" / "extending.md").read_text(encoding="utf-8")
    module = re.search(r"## An estimator.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "glmflow/estimators/median.py").write_text(module)
    (tmp_path / "spec.yaml").write_text(SPEC)
    subprocess.run(
        [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out"], cwd=tmp_path, check=True
    )
    assert "least absolute deviations" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    # quantreg::rq(stack.loss ~ ., data = stackloss)
    assert pd.read_csv(tmp_path / "out" / "coefficients.csv")["estimate"].tolist() == pytest.approx(
        [-39.68986, 0.83188, 0.57391, -0.06087], abs=1e-3
    )
