data:
  path: ../../../../datasets/Wheat2.csv
  rename: {north: latitude, east: longitude}
response: yield
inference: asymptotic
models:
  field:
    formula: ~ variety
    correlation: spatial(north, east)
  spherical:
    formula: ~ variety
    correlation: spatial(north, east, kind = "spherical")
  blocks:
    formula: ~ variety
    correlation: spatial(north, east | Block)
  gaussian_blocks:
    formula: ~ variety
    correlation: spatial(north, east | Block, kind = "gaussian")
validate: false
