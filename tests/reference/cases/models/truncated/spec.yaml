data:
  path: ../../../../datasets/bioChemists.csv
  derive: {mentor: ment / 10}
  filter: art > 0
response: art
inference: asymptotic
models:
  full:
    formula: ~ fem + kid5 + mentor
    family: [poisson, truncated_poisson, truncated_negbin]
  mentor: {formula: ~ mentor, family: truncated_negbin}
means:
  sex: {vary: [fem]}
predict: new.csv
report: {detail: all}
validate: false
