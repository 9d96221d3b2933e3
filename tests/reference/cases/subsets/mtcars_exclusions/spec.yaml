data: ../../../../datasets/mtcars.csv
dredge:
  formula: mpg ~ wt + disp + hp + drat + qsec + am + carb
  never_together: [[am, qsec], [hp, wt]]
  max_correlation: 0.73
average: {cum_weight: 0.95}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
