import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.terms.smooths.knot_sample import r_sample


def test_the_sample_is_rs():
    # R 4: set.seed(1); sample(70000, 5), and set.seed(1); sample(5000, 2000)[c(1:3, 2000)]
    assert (r_sample(70000, 5) + 1).tolist() == [24388, 59521, 43307, 69586, 11571]
    assert (r_sample(5000, 2000)[[0, 1, 2, -1]] + 1).tolist() == [1017, 4775, 2177, 80]


def test_past_two_thousand_points_smooths_are_mgcvs():
    i = np.arange(1, 2501)
    x, z = 3 * np.sin(i) ** 3, i * i % 1009 / 100
    data = pd.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) + np.cos(z) + np.cos(i * i) / 2})
    results = glmflow.analyse({"models": {"curve": "y ~ s(x)", "surface": "y ~ s(x, z)"}}, data=data)
    loglik, edf = results.ranking.set_index("model").loglik, results.smooths.set_index("model").edf
    # mgcv 1.9-4: gam(method = "REML")
    assert loglik[["curve", "surface"]].tolist() == pytest.approx([-3029.4085, -2119.2363], abs=0.005)
    assert edf[["curve", "surface"]].tolist() == pytest.approx([8.7676, 28.3417], abs=0.005)
