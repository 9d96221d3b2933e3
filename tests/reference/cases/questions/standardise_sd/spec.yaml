data: ../../../../datasets/airquality.csv
standardise: sd
models:
  weather: Ozone ~ Temp * Wind + Solar.R
means:
  heat: {at: {Temp: [65, 80, 95], Wind: 8}}
predict: days.csv
validate: false
