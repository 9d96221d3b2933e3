data:
  path: ../../../../datasets/airquality.csv
  filter: ! is.na(Ozone)
response: Temp
models:
  null: ~ 1
  wind: ~ Wind
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
