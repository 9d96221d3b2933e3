data: ../../../../datasets/pigs.csv
models:
  logged: log(conc) ~ source + factor(percent)
  lognormal: {formula: conc ~ source + percent, family: lognormal}
means:
  source: {vary: [source], contrasts: pairwise}
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
