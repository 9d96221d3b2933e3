title: Ozone and sunshine in New York, month by month
description: Daily readings from May to September 1973. Each response is analysed in each month.
data: data/airquality.csv
response: [Ozone, Solar.R]
by: Month
family: gamma
link: log
models:
  null: ~ 1
  heat: ~ Temp
  wind: ~ Wind
  both: ~ Temp + Wind
