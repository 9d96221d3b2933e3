data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
family: poisson
models:
  type: incidents ~ type + offset(log(service))
  main: incidents ~ type + factor(year) + factor(period) + offset(log(service))
means:
  per_thousand: {vary: [type], at: {service: [1000]}, contrasts: pairwise}
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
