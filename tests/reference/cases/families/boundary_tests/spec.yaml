data: ../../../../datasets/prussian.csv
response: y
family: poisson
models:
  null: ~ 1
  poisson: ~ poly(year, 2)
  negbin:
    formula: ~ poly(year, 2)
    family: negbin
  nbinom1:
    formula: ~ poly(year, 2)
    family: nbinom1
  zip:
    formula: ~ poly(year, 2)
    zero_inflation: ~ 1
tests: [[null, poisson], [poisson, negbin], [poisson, nbinom1], [poisson, zip]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
