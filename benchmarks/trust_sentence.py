"""Does `agreement` say how often a new study would rank the same model first?

    python benchmarks/trust_sentence.py [--studies 200] [--seed 1]

Each design is simulated many times. A study's truth is the share of the others that have its winner.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import glmflow


class Design(NamedTuple):
    family: str
    rows: int
    z: tuple[float, ...]  # each predictor's true effect, in standard errors


DESIGNS = {
    "three weak effects": Design("gaussian", 60, (2.2, 2.2, 2.2)),
    "one strong effect, two idle": Design("gaussian", 60, (5, 0, 0)),
    "strong, weak, weak and idle": Design("poisson", 100, (5, 2, 2, 0)),
    "two clear effects": Design("binomial", 200, (4, 4)),
}


def simulate(design: Design, rng: np.random.Generator) -> pd.DataFrame:
    x = rng.normal(size=(design.rows, len(design.z)))
    eta = x @ design.z / np.sqrt(design.rows)
    match design.family:
        case "gaussian":
            y = rng.normal(eta)
        case "poisson":
            y = rng.poisson(np.exp(eta))
        case _:
            y = rng.binomial(1, 1 / (1 + np.exp(-2 * eta)))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def studies(design: Design, count: int, seed: int) -> pd.DataFrame:
    """For each study: whether its winner is the true model, the figures that it gives, and the truth."""
    rng = np.random.default_rng(seed)
    data = pd.concat([simulate(design, rng).assign(study=k) for k in range(count)])
    names = [f"x{j}" for j in range(len(design.z))]
    spec = {"family": design.family, "dredge": f"y ~ {' + '.join(names)}", "by": "study", "validate": True}
    best = glmflow.analyse(spec, data, jobs=1).validation.groupby("group").head(1)
    real = " + ".join(name for name, z in zip(names, design.z, strict=True) if z)
    others = best.groupby("model")["model"].transform("size") - 1
    return best.assign(is_true=best["model"] == real, truth=others / (count - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Design | Winner | Studies | New studies that agree | `agreement` | `selected` |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name, design in DESIGNS.items():
        found = studies(design, options.studies, options.seed)
        for winner, own in {"true": found[found["is_true"]], "wrong": found[~found["is_true"]]}.items():
            shares = " | ".join(f"{own[column].mean():.0%}" for column in ("truth", "agreement", "selected"))
            print(f"| {name} | {winner} | {len(own)} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
