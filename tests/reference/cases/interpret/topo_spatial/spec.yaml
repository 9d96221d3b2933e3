data:
  path: ../../../../datasets/topo.csv
  coordinates: [x, y]
models:
  flat: z ~ 1
  east: z ~ x
  bowl: z ~ x * y + I(x^2) + I(y^2)
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
