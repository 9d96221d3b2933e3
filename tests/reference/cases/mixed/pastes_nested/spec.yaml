data: ../../../../datasets/Pastes.csv
response: strength
models:
  batch: ~ 1 + (1 | batch)
  cask: ~ 1 + (1 | batch:cask)
  nested: ~ 1 + (1 | batch/cask)
tests: [[batch, nested], [cask, nested]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
