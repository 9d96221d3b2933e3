"""With a structure in the formula: how often an idle predictor or structure is found, and checks object.

python benchmarks/structure_rates.py [--studies 1000] [--reports 100] [--seed 1]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import yaml
from dependent_rows import Layout, places, responses_of, series, tree

from glmflow import stages
from glmflow.arrays import Array
from glmflow.candidates.reported import reported_fits
from glmflow.checks.tables import check_tables
from glmflow.engine.problem import Batch
from glmflow.model.wald import coefficient_df, two_sided_p
from glmflow.selection.ratio_tests import boundary_p_value
from glmflow.spec.load import load_spec

SHARING = 50  # studies that have one layout and one predictor, and so are fitted as one batch
SD = 0.8
OF_DEPENDENCE = ("autocorrelation", "moran", "phylogenetic_signal")


class Design(NamedTuple):
    """The predictor `x` is as correlated as the effects, unless it is given."""

    family: str
    layout: Callable[[np.random.Generator], Layout]
    predictor: Callable[[Layout], Any] | None = None


DESIGNS = {
    "Negative binomial counts in 10 series of 15, with a treatment of whole series": Design(
        "negbin", lambda rng: series(rng, 10, 15, 0.7), lambda one: one.data["g"] % 2
    ),
    "Poisson counts, with a trend over 60 years": Design(
        "poisson", lambda rng: series(rng, 1, 60, 0.6), lambda one: one.data["time"]
    ),
    "Normal rows in 6 series of 15": Design("gaussian", lambda rng: series(rng, 6, 15, 0.7)),
    "Poisson counts at 80 places": Design("poisson", lambda rng: places(rng, 1, 80, 0.2)),
    "Normal rows at 80 places": Design("gaussian", lambda rng: places(rng, 1, 80, 0.2)),
    "Poisson counts for 50 species": Design("poisson", lambda rng: tree(rng, 50, 1, "brownian")),
    "A 0/1 trait of 100 species": Design("binomial", lambda rng: tree(rng, 100, 1, "brownian")),
}


def responses(rng: np.random.Generator, design: Design, layout: Layout, count: int, sd: float = SD) -> Array:
    return responses_of(rng, design.family, sd * np.array([layout.draw(rng) for _ in range(count)]))


def study(rng: np.random.Generator, design: Design, folder: Path) -> tuple[Layout, dict[str, Any]]:
    """A new layout, saved with one response, and a spec of its model with and without the structure."""
    layout = design.layout(rng)
    x = design.predictor(layout) if design.predictor else layout.draw(rng)
    layout.data.assign(x=x, y=responses(rng, design, layout, 1)[0]).to_csv(folder / "data.csv", index=False)
    (folder / "tree.nwk").write_text(layout.newick, encoding="utf-8")
    data: dict[str, Any] = {"path": str(folder / "data.csv")}
    data |= {"time": "time"} if "time" in layout.data else {}
    data |= {"coordinates": ["east", "north"]} if "east" in layout.data else {}
    data |= {"tree": str(folder / "tree.nwk")} if layout.newick else {}
    plain = "y ~ x + (1 | g)" if layout.data["g"].any() else "y ~ x"
    models = {"true": {"formula": f"y ~ x + {layout.correlation}"}, "plain": {"formula": plain}}
    return layout, {"data": data, "family": design.family, "models": models}


def rejections(rng: np.random.Generator, design: Design, folder: Path) -> list[Array]:
    """In each of a batch of studies, whether p < 0.05: for `x` in both models, and for an idle structure."""
    layout, written = study(rng, design, folder)
    written["models"]["independent"] = "y ~ x"
    spec = load_spec(written)
    comparison = stages.plan(spec, stages.read_inputs(spec, None)).cases[0].comparison
    true, plain, independent = (comparison.blocks[comparison.locate(k)[0]] for k in comparison.named.values())
    members = np.zeros(SHARING, np.intp)
    drawn, found = responses(rng, design, layout, SHARING), []
    for block in (true, plain):
        fits = reported_fits(block, Batch(block.masks(members), responses=drawn), roots=False)
        statistic = fits.coefficients[:, 1] / np.sqrt(fits.variances[:, 1])
        found.append(two_sided_p(statistic, coefficient_df(block, fits)[:, 1]) < 0.05)
    drawn = responses(rng, design, layout, SHARING, sd=0)
    large, small = (
        block.solve(Batch(block.masks(members), responses=drawn)) for block in (true, independent)
    )
    gain = np.maximum(2 * (large.loglik - small.loglik), 0)
    return [*found, boundary_p_value(gain, large.df - small.df) < 0.05]


def findings(written: dict[str, Any], model: dict[str, str]) -> Any:
    """The checks of one model that warn or fail."""
    spec = load_spec(written | {"models": {"m": model}})
    plan = stages.plan(spec, stages.read_inputs(spec, None))
    (fitted,) = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)]).studies
    checks = check_tables(fitted).tables["checks"]
    return checks[checks["verdict"] != "ok"]


def verdicts(rng: np.random.Generator, design: Design, folder: Path) -> tuple[bool, bool, bool]:
    """Whether the true model fails a check, the plain one is found dependent, and its mend then clears it."""
    written = study(rng, design, folder)[1]
    true, plain = written["models"].values()
    fails = bool((findings(written, true)["verdict"] == "fail").any())
    found = findings(written, plain)
    mends = found["mend"][found["check"].isin(OF_DEPENDENCE)].tolist()
    if not (mends and mends[0]):
        return fails, bool(mends), False
    left = findings(written, plain | yaml.safe_load(mends[0]))
    return fails, True, not left["check"].isin(OF_DEPENDENCE).any()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--reports", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(
        "| Design | Idle predictor found, % | Without the structure, % | Idle structure found, % "
        "| True model fails a check, % | Findings of dependence that their mend clears |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with TemporaryDirectory() as scratch:
        for number, (name, design) in enumerate(DESIGNS.items()):
            rng = np.random.default_rng([options.seed, number])
            batches = [rejections(rng, design, Path(scratch)) for _ in range(options.studies // SHARING)]
            rates = " | ".join(f"{rate:.1f}" for rate in 100 * np.mean(batches, axis=(0, 2)))
            reports = [verdicts(rng, design, Path(scratch)) for _ in range(options.reports)]
            failed, found, cleared = np.sum(reports, axis=0)
            print(
                f"| {name} | {rates} | {100 * failed / len(reports):.0f} | {cleared} of {found} |", flush=True
            )


if __name__ == "__main__":
    main()
