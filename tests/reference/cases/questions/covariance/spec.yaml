data: ../../../../datasets/bioChemists.csv
models:
  linear: phd ~ fem * kid5
  zeros: {formula: art ~ fem + scale(ment), family: poisson, zero_inflation: ~ scale(ment)}
report: {detail: all}
validate: false
