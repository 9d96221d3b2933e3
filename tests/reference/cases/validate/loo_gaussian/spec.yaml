data: ../../../../datasets/trees.csv
family: gaussian
models:
  girth: Volume ~ Girth
  both: Volume ~ Girth + Height
  curved: Volume ~ poly(Girth, 2) + Height
  allometric: log(Volume) ~ log(Girth) + log(Height)
validate:
  cross_validation: {folds: loo}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
