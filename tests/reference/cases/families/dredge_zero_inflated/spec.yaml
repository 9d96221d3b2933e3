data: ../../../../datasets/bioChemists.csv
dredge:
  formula: art ~ fem + mar + kid5 + phd
  family: poisson
  zero_inflation: ~ ment
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
