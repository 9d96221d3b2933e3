data: ../../../../datasets/mtcars.csv
dredge:
  formula: mpg ~ wt + I(wt^2) + drat + I(qsec^2)
