data: ../../../../datasets/bioChemists.csv
dredge:
  formula: art ~ fem + mar + kid5 + phd
  family: poisson
  zero_inflation: ~ ment
