data: ../../../../datasets/mtcars.csv
response: mpg
models:
  null: ~ 1
  favourite: ~ qsec + wt
dredge:
  formula: ~ wt + qsec + am
