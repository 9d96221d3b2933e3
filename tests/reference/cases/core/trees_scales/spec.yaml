data: ../../../../datasets/trees.csv
models:
  raw: Volume ~ Girth + Height
  log_link: {formula: Volume ~ log(Girth) + log(Height), link: log}
  logged: log(Volume) ~ log(Girth) + log(Height)
  logged_girth: log(Volume) ~ log(Girth)
  logged10: log10(Volume) ~ Girth + Height
  rooted: sqrt(Volume) ~ Girth + Height
  lognormal: {formula: Volume ~ log(Girth) + Height, family: lognormal}
  gamma: {formula: Volume ~ log(Girth) + log(Height), family: gamma, link: log}
  wald: {formula: Volume ~ log(Girth) + log(Height), family: inverse_gaussian, link: log}
tests: [[logged_girth, logged]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
