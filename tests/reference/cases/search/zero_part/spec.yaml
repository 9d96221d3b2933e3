data: ../../../../datasets/bioChemists.csv
dredge:
  formula: art ~ fem + mar + kid5 + ment
  family: poisson
  zero_inflation: ~ fem + kid5 + ment
  vary: [mean, zero]
inference: asymptotic
validate: false
