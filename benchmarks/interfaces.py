"""Time the same analyses through the command, Python and Snakemake: whole processes, with the report.

    python benchmarks/interfaces.py

The output is a table of docs/methods/performance.md.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

RUNS = 2
SLOPES = [f"x{j}" for j in range(1, 13)]
SPECIES = [f"sp{j}" for j in range(1, 201)]
NAMED = "family: negbin\nresponse: sp1\nmodels: {a: ~ 1, b: ~ x1, c: ~ x1 + f, d: ~ x1 * f}"
# Rows, columns of counts, the data's file, and the rest of the spec.
CASES = {
    "4 models, 100 rows": (100, 1, "data.csv", NAMED),
    "4 models, a workbook of 20,000 rows": (20_000, 1, "data.xlsx", NAMED),
    "4 models, 500,000 rows": (500_000, 1, "data.csv", NAMED),
    "4 models for each of 200 species": (100, 200, "data.csv", NAMED.replace("sp1", str(SPECIES))),
    "A factor of 300 levels, 5,000 rows": (5000, 1, "data.csv", NAMED.replace("x1 * f", "x1 + site")),
    "A dredge with an interaction, 500 rows": (
        500,
        1,
        "data.csv",
        f"family: negbin\ndredge: sp1 ~ f * {' + '.join(SLOPES)}",
    ),
}
INTERFACES = {
    "Command": ["-m", "glmflow", "run", "specs/a.yaml", "--out", "results"],
    "Python": ["-c", "import glmflow; glmflow.analyse('specs/a.yaml').save('results')"],
    "Snakemake": ["-m", "snakemake", "--cores", "2"],
}


def simulate(rows: int, species: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    columns = {name: rng.normal(size=rows).round(3) for name in SLOPES}
    mean = np.exp(1.5 + 0.4 * columns["x1"])
    counts = {name: rng.negative_binomial(2, 2 / (2 + mean)) for name in SPECIES[:species]}
    groups = {"f": rng.choice(list("abcd"), rows), "site": [f"s{row % 300}" for row in range(rows)]}
    return pd.DataFrame({**columns, **groups, **counts})


def seconds(arguments: list[str], folder: Path) -> float:
    for earlier in ("results", ".snakemake"):
        shutil.rmtree(folder / earlier, ignore_errors=True)
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    print(f"| Analysis | {' | '.join(INTERFACES)} |\n| --- | ---: | ---: | ---: |")
    for name, (rows, species, file, spec) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "specs").mkdir()
            shutil.copy(Path(__file__).parents[1] / "Snakefile", folder)
            (folder / "specs" / "a.yaml").write_text(f"data: ../{file}\n{spec}\n")
            data = simulate(rows, species)
            (data.to_csv if file.endswith("csv") else data.to_excel)(folder / file, index=False)
            times = [min(seconds(call, folder) for _ in range(RUNS)) for call in INTERFACES.values()]
        print(f"| {name} | {' | '.join(f'{one:.1f}' for one in times)} |", flush=True)


if __name__ == "__main__":
    main()
