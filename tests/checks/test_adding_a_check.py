"""The example in docs/developers/extending.md works as it stands, with no other file edited."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

ROOT = Path(__file__).parents[2]


@pytest.mark.long
def test_a_new_module_is_all_that_a_check_needs(tmp_path):
    for folder in ("glmflow", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    manual = (ROOT / "docs" / "developers" / "extending.md").read_text(encoding="utf-8")
    code = re.search(r"## A check\n.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "glmflow/checks/skew.py").write_text(code, encoding="utf-8")
    y = stats.expon.ppf((np.arange(200) + 0.5) / 200)
    pd.DataFrame({"y": y}).to_csv(tmp_path / "waits.csv", index=False)
    (tmp_path / "spec.yaml").write_text("data: waits.csv\nmodels:\n  m: y ~ 1\n")
    subprocess.run(
        [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out"], cwd=tmp_path, check=True
    )
    (row,) = pd.read_csv(tmp_path / "out" / "checks.csv").query("check == 'skew'").itertuples()
    assert (row.statistic, row.verdict) == (pytest.approx(stats.skew(y)), "fail")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert re.search(r"fails the checks of [^.]*symmetry", page)
    assert "The residuals are skewed." in page
    assert "(Shapiro-Wilk test) and symmetry." in page
