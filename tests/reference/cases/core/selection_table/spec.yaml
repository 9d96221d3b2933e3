data:
  path: ../../../../datasets/mtcars.csv
  rename: {weight: wt}
  derive:
    gearbox: ifelse(am == 1, "manual", "automatic")
response: mpg
models:
  null: ~ 1
  mass: ~ weight
  power: ~ weight + hp
  gears: ~ weight + hp * gearbox
  pace: ~ weight + hp * qsec
  curved: ~ weight + poly(hp, 2)
  cylinders: ~ hp + factor(cyl)
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
