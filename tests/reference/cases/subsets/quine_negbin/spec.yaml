data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth * Age + Sex * Age + Lrn
  family: negbin
average: {delta: 7}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
