data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
response: incidents
family: poisson
models:
  count: ~ type
  rate: ~ type + offset(log(service))
  free: ~ type + log(service)
  unlogged: ~ type + service
  count_year: ~ type + factor(year)
  rate_year: ~ type + factor(year) + offset(log(service))
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
