data: ../../../../datasets/cars.csv
response: dist
weights: 1 / speed
models:
  line: ~ speed
  quadratic: ~ speed + I(speed^2)
  through_zero: ~ speed + I(speed^2) - 1
  steeper: {formula: ~ speed, weights: 1 / speed^2}
tests: [[line, quadratic], [through_zero, quadratic]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
