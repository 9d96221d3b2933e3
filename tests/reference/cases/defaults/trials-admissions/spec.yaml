data: ../../../../datasets/UCBAdmissions_wide.csv
response: cbind(admitted, rejected)
family: binomial
models:
  gender: ~ Gender
  dept: ~ Dept
  additive: ~ Gender + Dept
  crossed: ~ Gender * Dept
validate: false
