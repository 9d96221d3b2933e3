data: ../../../../datasets/mtcars.csv
response: mpg
models:
  null: ~ 1
  favourite: ~ qsec + wt
dredge:
  formula: ~ wt + qsec + am
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
