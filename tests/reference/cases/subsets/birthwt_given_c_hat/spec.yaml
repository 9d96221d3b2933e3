data: ../../../../datasets/birthwt.csv
dredge:
  formula: ftv ~ age + lwt + smoke + ht
  family: poisson
  max_terms: 2
rank: {criterion: QAICc, c_hat: 1.4}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
