"""One row for each pond: the newts of all its visits, beside the pond's own measurements."""

import pandas as pd

files = snakemake  # noqa: F821 (Snakemake defines it)

visits = pd.read_csv(files.input.visits)
totals = visits.groupby("pond")["newts"].agg(newts="sum", visits="count").reset_index()
totals.merge(pd.read_csv(files.input.ponds), on="pond").to_csv(files.output[0], index=False)
