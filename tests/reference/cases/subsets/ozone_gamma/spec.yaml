data: ../../../../datasets/airquality.csv
dredge:
  formula: Ozone ~ Solar.R + Wind * Temp + Month + Day
  family: gamma
  link: log
average: {delta: 5}
