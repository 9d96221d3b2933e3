data: ../../../../datasets/attitude.csv
family: gaussian
models:
  null: rating ~ 1
  complaints: rating ~ complaints
  learning: rating ~ complaints + learning
  advance: rating ~ complaints + learning + advance
validate:
  subsamples: 1000
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
