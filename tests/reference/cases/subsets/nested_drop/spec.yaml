data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
average: {nested: drop}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
