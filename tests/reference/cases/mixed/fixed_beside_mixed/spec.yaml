data: ../../../../datasets/Dyestuff.csv
response: Yield
models:
  pooled: ~ 1
  fixed_batch: ~ Batch
  random_batch: ~ 1 + (1 | Batch)
tests: [[pooled, random_batch]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
