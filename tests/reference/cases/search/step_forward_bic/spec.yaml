data: ../../../../datasets/bioChemists.csv
family: poisson
dredge:
  formula: art ~ (fem + mar + kid5 + phd + ment)^2
  search: stepwise
  direction: forward
rank: {criterion: BIC}
validate: false
