"""The ranking, with the columns and the rounding that a journal wants."""

import pandas as pd

files = snakemake  # noqa: F821 (Snakemake defines it)

ranking = pd.read_csv(files.input[0], keep_default_na=False, na_values=[""])  # `null` is a model's name
table = ranking[["model", "df", "AICc", "delta", "weight"]].round({"AICc": 2, "delta": 2, "weight": 3})
table.to_csv(files.output[0], index=False)
