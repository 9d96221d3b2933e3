data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth + Sex * Age + Lrn
  family: quasipoisson
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
