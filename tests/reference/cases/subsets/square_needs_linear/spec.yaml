data: ../../../../datasets/mtcars.csv
dredge:
  formula: mpg ~ wt + I(wt^2) + drat + I(qsec^2)
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
