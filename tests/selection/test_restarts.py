from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from glmflow import stages
from glmflow.candidates.shards import fit_pieces
from glmflow.spec.load import load_spec


@pytest.mark.parametrize(
    "keys",
    [
        {"dredge": {"formula": "y ~ a + b", "zero_inflation": "~ a"}},
        {"models": {"m": {"formula": "y ~ a + b", "zero_inflation": ["~ 1", "~ a"]}}},
    ],
)
def test_a_fit_below_a_model_nested_in_it_starts_again_in_whichever_job_has_both(keys, monkeypatch):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(120, 2)), columns=["a", "b"])
    data["y"] = rng.poisson(np.exp(1 + data["a"] / 2)) * (rng.random(120) > 0.3)
    spec = load_spec({**keys, "family": "poisson", "validate": False})
    plan = stages.plan(spec, stages.read_inputs(spec, data))
    expected = stages.rank(plan, [stages.fit(plan, 0)]).studies[0].ranking.loglik

    def stopping_low(comparisons, pieces, done):
        arrays = fit_pieces(comparisons, pieces, done)
        if plan.pieces[-1] in pieces:
            arrays[f"{plan.pieces[-1].key}:loglik"][-1] -= 50  # as if the largest had stopped on a lower hill
        return arrays

    monkeypatch.setattr(stages, "fit_pieces", stopping_low)
    one_each = replace(plan, runs=[range(k, k + 1) for k in range(len(plan.pieces))])
    for cut in (plan, one_each):
        fits = [stages.fit(cut, shard) for shard in range(cut.shards)]
        ranked = stages.rank(cut, fits)
        np.testing.assert_allclose(ranked.studies[0].ranking.loglik, expected, atol=1e-6)
        again = stages.restored(cut, fits, stages.ranked_arrays(ranked))
        assert again.refits == ranked.refits
        for name in ("loglik", "weight", "order"):
            np.testing.assert_array_equal(*(getattr(one.studies[0].ranking, name) for one in (again, ranked)))
