data: ../../../../datasets/trees.csv
response: Volume
models:
  null: ~ 1
  height: ~ Height
  both: ~ Height + Girth
tests: [[both, null]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
