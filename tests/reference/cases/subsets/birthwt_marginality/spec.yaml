data:
  path: ../../../../datasets/birthwt.csv
family: binomial
dredge:
  formula: low ~ lwt * smoke + smoke * factor(race) + ht
average: {delta: 4}
predict: new.csv
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
