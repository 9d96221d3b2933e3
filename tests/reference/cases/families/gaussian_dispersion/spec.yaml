data: ../../../../datasets/cars.csv
response: dist
models:
  constant: ~ speed
  exponential:
    formula: ~ speed
    dispersion: ~ speed
  power:
    formula: ~ speed
    dispersion: ~ log(speed)
tests: [[constant, exponential], [constant, power]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
