import numpy as np
import pandas as pd
import pytest

from glmflow import stages
from glmflow.spec.load import load_spec


@pytest.mark.parametrize(
    "keys",
    [
        {"dredge": {"formula": "y ~ a + b", "zero_inflation": "~ a"}},
        {"models": {"m": {"formula": "y ~ a + b", "zero_inflation": ["~ 1", "~ a"]}}},
    ],
)
def test_a_fit_below_a_model_nested_in_it_climbs_again(keys):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(120, 2)), columns=["a", "b"])
    data["y"] = rng.poisson(np.exp(1 + data["a"] / 2)) * (rng.random(120) > 0.3)
    spec = load_spec({**keys, "family": "poisson", "validate": False})
    plan = stages.plan(spec, stages.read_inputs(spec, data))
    arrays = stages.fit(plan, 0)
    expected = stages.rank(plan, [arrays]).studies[0].ranking.loglik
    arrays[f"{plan.pieces[-1].key}.loglik"][-1] -= 50  # as if the largest had stopped on a lower hill
    np.testing.assert_allclose(stages.rank(plan, [arrays]).studies[0].ranking.loglik, expected, atol=1e-6)
