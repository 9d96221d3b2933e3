data: ../../../../datasets/attitude.csv
family: gaussian
models:
  null: rating ~ 1
  complaints: rating ~ complaints
  learning: rating ~ complaints + learning
  advance: rating ~ complaints + learning + advance
validate:
  subsamples: 1000
