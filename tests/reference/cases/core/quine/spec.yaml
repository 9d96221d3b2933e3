title: Days absent from school
data: ../../../../datasets/quine.csv
response: Days
family: negbin
models:
  null: ~ 1
  pois_main: {formula: ~ Eth + Sex + Age + Lrn, family: poisson}
  pois_eth: {formula: ~ Eth, family: poisson}
  main: ~ Eth + Sex + Age + Lrn
  main_sqrt: {formula: ~ Eth + Sex + Age + Lrn, link: sqrt}
  nested: ~ Sex / (Age + Eth * Lrn)
  all: ~ Eth * Sex * Age * Lrn
tests: [[null, main], [pois_main, main], [pois_eth, pois_main], [main, nested], [nested, all]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
