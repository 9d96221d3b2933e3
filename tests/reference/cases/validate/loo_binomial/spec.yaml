data: ../../../../datasets/Pima.tr.csv
family: binomial
models:
  null: type ~ 1
  glucose: type ~ glu
  full: type ~ glu + bmi + ped + age
validate:
  cross_validation: {folds: loo}
