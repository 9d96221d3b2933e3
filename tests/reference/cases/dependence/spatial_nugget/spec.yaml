data: ../../../../datasets/meuse.csv
response: log(zinc)
inference: asymptotic
models:
  residual:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y)
  exponential: ~ sqrt(dist) + spatial(x, y)
  gaussian: ~ sqrt(dist) + spatial(x, y, kind = "gaussian")
validate: false
