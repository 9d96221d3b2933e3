data: ../../../../datasets/mcycle.csv
response: accel
models:
  line: ~ times
  stiff: ~ s(times, k = 6)
  default: ~ s(times)
  flexible: ~ s(times, k = 20)
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
