data: ../../../../datasets/grouseticks.csv
response: TICKS
family: poisson
models:
  brood: ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD)
  nested: ~ factor(YEAR) + scale(HEIGHT) + (1 | LOCATION/BROOD)
  chick: ~ factor(YEAR) + scale(HEIGHT) + (1 | LOCATION/BROOD) + (1 | INDEX)
tests: [[nested, chick]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
