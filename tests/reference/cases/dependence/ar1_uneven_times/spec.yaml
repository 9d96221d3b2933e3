data:
  path: ../../../../datasets/BodyWeight.csv
  derive:
    week: (Time - 1) / 7
  factors: [Diet]
response: weight
inference: asymptotic
models:
  intercepts:
    formula: ~ week * Diet + (1 | Rat)
    correlation: ar1(week | Rat)
  slopes:
    formula: ~ week * Diet + (week | Rat)
    correlation: ar1(week | Rat)
validate: false
