data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
