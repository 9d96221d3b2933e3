data: ../../../../datasets/airquality.csv
dredge:
  formula: Ozone ~ Solar.R + Wind * Temp + Month + Day
  family: gamma
  link: log
average: {delta: 5}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
