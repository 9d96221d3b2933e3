data: ../../../../datasets/Dyestuff2.csv
models:
  pooled: Yield ~ 1
  batch: Yield ~ 1 + (1 | Batch)
tests: [[pooled, batch]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
