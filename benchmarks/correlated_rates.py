"""With correlated residuals: how often an idle predictor is found, and a true model fails a check.

python benchmarks/correlated_rates.py [--studies 1000] [--reports 100] [--seed 1]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from dependent_rows import Layout, places, series, tree

import glmflow
from glmflow import stages
from glmflow.arrays import Array
from glmflow.candidates.reported import reported_fits
from glmflow.engine.problem import Batch
from glmflow.model.wald import coefficient_df, two_sided_p
from glmflow.spec.load import load_spec

SHARING = 50  # studies that have one layout and one predictor, and so are fitted as one batch


class Design(NamedTuple):
    """The predictor `x` is as correlated as the residuals, unless it is given."""

    layout: Callable[[np.random.Generator], Layout]
    predictor: Callable[[Layout], Any] | None = None
    group_sd: float = 0


DESIGNS = {
    "A trend over 50 years, rho 0.6": Design(
        lambda rng: series(rng, 1, 50, 0.6), lambda one: one.data["time"]
    ),
    "One series of 40, rho 0.7": Design(lambda rng: series(rng, 1, 40, 0.7)),
    "A treatment of 10 plots, each with 8 visits and an effect": Design(
        lambda rng: series(rng, 10, 8, 0.5, "gaps"), lambda one: one.data["g"] % 2, group_sd=0.8
    ),
    "80 places": Design(lambda rng: places(rng, 1, 80, 0.2)),
    "A gradient across 80 places": Design(lambda rng: places(rng, 1, 80, 0.15), lambda one: one.data["east"]),
    "50 species, lambda 0.7": Design(lambda rng: tree(rng, 50, 0.7)),
    "30 species, Brownian, fitted with lambda": Design(lambda rng: tree(rng, 30, 1)),
}


def responses(rng: np.random.Generator, design: Design, layout: Layout, count: int) -> Array:
    g = layout.data["g"].to_numpy()
    return np.array(
        [layout.draw(rng) + design.group_sd * rng.normal(size=g.max() + 1)[g] for _ in range(count)]
    )


def study(rng: np.random.Generator, design: Design, folder: Path) -> tuple[Layout, dict[str, Any]]:
    """A new layout, saved with one response, and the spec of its true model."""
    layout = design.layout(rng)
    x = design.predictor(layout) if design.predictor else layout.draw(rng)
    layout.data.assign(x=x, y=responses(rng, design, layout, 1)[0]).to_csv(folder / "data.csv", index=False)
    (folder / "tree.nwk").write_text(layout.newick, encoding="utf-8")
    data: dict[str, Any] = {"path": str(folder / "data.csv")}
    data |= {"time": "time"} if "time" in layout.data else {}
    data |= {"coordinates": ["east", "north"]} if "east" in layout.data else {}
    data |= {"tree": str(folder / "tree.nwk")} if layout.newick else {}
    formula = "y ~ x + (1 | g)" if design.group_sd else "y ~ x"
    models = {"true": {"formula": formula, "correlation": layout.correlation}}
    return layout, {"data": data, "models": models, "validate": False}


def rejections(rng: np.random.Generator, design: Design, folder: Path) -> list[Array]:
    """Whether `x` has p < 0.05 in each of a batch of studies: with `correlation`, and without."""
    layout, written = study(rng, design, folder)
    written["models"]["plain"] = written["models"]["true"]["formula"]
    spec = load_spec(written)
    drawn = responses(rng, design, layout, SHARING)
    found = []
    for block in stages.plan(spec, stages.read_inputs(spec, None)).cases[0].comparison.blocks:
        batch = Batch(block.masks(np.zeros(SHARING, np.intp)), responses=drawn)
        fits = reported_fits(block, batch, roots=False)
        statistic = fits.coefficients[:, 1] / np.sqrt(fits.variances[:, 1])
        found.append(two_sided_p(statistic, coefficient_df(block, fits)[:, 1]) < 0.05)
    return found


def fails_a_check(rng: np.random.Generator, design: Design, folder: Path) -> bool:
    checks = glmflow.analyse(study(rng, design, folder)[1], jobs=1).tables["checks"]
    return bool((checks["verdict"] == "fail").any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--reports", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Design | Idle predictor found, % | Without `correlation`, % | True model fails a check, % |")
    print("| --- | ---: | ---: | ---: |")
    with TemporaryDirectory() as scratch:
        for number, (name, design) in enumerate(DESIGNS.items()):
            rng = np.random.default_rng([options.seed, number])
            batches = [rejections(rng, design, Path(scratch)) for _ in range(options.studies // SHARING)]
            found, plain = 100 * np.mean(batches, axis=(0, 2))
            failed = 100 * np.mean(
                [fails_a_check(rng, design, Path(scratch)) for _ in range(options.reports)]
            )
            print(f"| {name} | {found:.1f} | {plain:.1f} | {failed:.0f} |", flush=True)


if __name__ == "__main__":
    main()
