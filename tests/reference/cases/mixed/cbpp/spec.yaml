data: ../../../../datasets/cbpp.csv
family: binomial
models:
  pooled: cbind(incidence, size - incidence) ~ factor(period)
  null: cbind(incidence, size - incidence) ~ 1 + (1 | herd)
  herd: cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)
  cloglog:
    formula: cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)
    link: cloglog
tests: [[pooled, herd], [null, herd]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
