data: ../../../../datasets/meuse.csv
response: zinc
family: lognormal
inference: asymptotic
models:
  independent: ~ sqrt(dist)
  exponential:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y)
  gaussian:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "gaussian")
  spherical:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "spherical")
  matern:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "matern")
validate: false
