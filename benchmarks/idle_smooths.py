"""How often a smooth that has no true effect gets p < 0.05, in the tables `smooths` and `tests`.

python benchmarks/idle_smooths.py [--sets 200]
"""

import argparse

import numpy as np
import pandas as pd

import glmflow

ROWS = 200
TRUE_TERMS = "s(x) + s(z)"
IDLE_TERMS = {
    "ti(x,z)": "ti(x, z)",
    "te(u,v)": "te(u, v)",
    "s(u)": 's(u, bs = "ts")',
    "s(x,g)": 's(x, g, bs = "fs", k = 4)',
}


def drawn(family: str, sets: int) -> pd.DataFrame:
    """One set of predictors, and a response for each data set."""
    rng = np.random.default_rng(11)
    x, z, u, v = rng.random((4, ROWS))
    eta = np.sin(5 * x) + 2 * (z - 0.5) ** 2
    shape = (sets, ROWS)
    responses = rng.normal(eta, 0.7, shape) if family == "gaussian" else rng.poisson(np.exp(1 + eta), shape)
    predictors = {"x": x, "z": z, "u": u, "v": v, "g": [f"g{i % 8}" for i in range(ROWS)]}
    return pd.DataFrame(predictors | {f"y{i}": y for i, y in enumerate(responses)})


def rates(family: str, sets: int) -> dict[str, tuple[float, float]]:
    models = {"true": f"~ {TRUE_TERMS}"} | {
        name: f"~ {TRUE_TERMS} + {own}" for name, own in IDLE_TERMS.items()
    }
    spec = {"response": [f"y{i}" for i in range(sets)], "family": family, "models": models, "validate": False}
    result = glmflow.analyse(spec, drawn(family, sets))
    smooths = result.smooths.query("model == term")
    tests = result.tests.query("reduced == 'true'")
    return {
        own: (
            float((smooths.loc[smooths["model"] == name, "p_value"] < 0.05).mean()),
            float((tests.loc[tests["full"] == name, "p_value"] < 0.05).mean()),
        )
        for name, own in IDLE_TERMS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    sets = parser.parse_args().sets
    print("| Family | Idle term | `smooths` | `tests` |\n| --- | --- | --- | --- |")
    for family in ("gaussian", "poisson"):
        for term, (in_smooths, in_tests) in rates(family, sets).items():
            print(f"| {family} | `{term}` | {in_smooths:.1%} | {in_tests:.1%} |")


if __name__ == "__main__":
    main()
