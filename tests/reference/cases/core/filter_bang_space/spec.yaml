data:
  path: ../../../../datasets/airquality.csv
  filter: ! is.na(Ozone)
response: Temp
models:
  null: ~ 1
  wind: ~ Wind
