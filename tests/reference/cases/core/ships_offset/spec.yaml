data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
response: incidents
family: poisson
models:
  rate: ~ offset(log(service))
  type: ~ type + offset(log(service))
  main: ~ type + factor(year) + factor(period) + offset(log(service))
  free_exposure: ~ type + factor(year) + factor(period) + log(service)
  no_exposure: ~ type + factor(year) + factor(period)
tests: [[rate, type], [type, main], [no_exposure, free_exposure]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
