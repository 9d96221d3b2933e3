data:
  path: ../../../../datasets/LakeHuron.csv
  derive:
    decade: (year - 1920) / 10
response: level
inference: asymptotic
models:
  independent: ~ decade
  level:
    formula: ~ 1
    correlation: ar1(year)
  trend:
    formula: ~ decade
    correlation: ar1(year)
tests: [[level, trend]]
validate: false
