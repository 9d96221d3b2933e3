data: ../../../../datasets/UCBAdmissions_wide.csv
response: cbind(admitted, rejected)
family: binomial
models:
  gender: ~ Gender
  dept: ~ Dept
  additive: ~ Gender + Dept
sample_size: rows
validate: false
