title: Heat of setting cement
data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
predict: new.csv
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
