data: ../../../../datasets/Davis.csv
response: weight
family: student
models:
  height: ~ I(height - 170)
  both: ~ I(height - 170) + sex
  normal:
    formula: ~ I(height - 170) + sex
    family: gaussian
tests: [[height, both]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
