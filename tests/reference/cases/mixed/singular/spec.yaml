data: ../../../../datasets/Dyestuff2.csv
models:
  pooled: Yield ~ 1
  batch: Yield ~ 1 + (1 | Batch)
tests: [[pooled, batch]]
