data: ../../../../datasets/mcycle.csv
response: accel
models:
  line: ~ times
  ns5: ~ ns(times, 5)
  ns9: ~ ns(times, df = 9)
  bs8: ~ bs(times, df = 8)
predict: new.csv
validate: false
