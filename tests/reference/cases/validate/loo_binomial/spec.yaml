data: ../../../../datasets/Pima.tr.csv
family: binomial
models:
  null: type ~ 1
  glucose: type ~ glu
  full: type ~ glu + bmi + ped + age
validate:
  cross_validation: {folds: loo}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
