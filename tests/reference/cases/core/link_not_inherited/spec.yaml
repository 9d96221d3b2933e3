data: ../../../../datasets/trees.csv
response: Volume
family: gamma
link: log
models:
  defaults: ~ Girth
  own_link: {formula: ~ Girth, link: sqrt}
  normal: {formula: ~ Girth, family: gaussian}
  gamma_again: {formula: ~ Girth, family: gamma}
  own_both: {formula: ~ Girth, family: gaussian, link: sqrt}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
