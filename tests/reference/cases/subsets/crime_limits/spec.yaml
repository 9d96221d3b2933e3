data: ../../../../datasets/UScrime.csv
dredge:
  formula: log(y) ~ M + Ed + Po1 + U2 + GDP + Ineq + log(Prob) + NW
  fixed: [Po1]
  min_terms: 3
  max_terms: 5
rank: {criterion: BIC}
average: {delta: 6}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
