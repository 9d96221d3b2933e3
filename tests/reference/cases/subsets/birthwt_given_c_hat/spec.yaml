data: ../../../../datasets/birthwt.csv
dredge:
  formula: ftv ~ age + lwt + smoke + ht
  family: poisson
  max_terms: 2
rank: {criterion: QAICc, c_hat: 1.4}
