data: ../../../../datasets/cars.csv
models:
  curve: dist ~ poly(speed, 2)
means:
  braking: {at: {speed: "seq(5, 25, 2.5)"}}
validate: false
