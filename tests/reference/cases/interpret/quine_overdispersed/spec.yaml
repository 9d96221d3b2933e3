data: ../../../../datasets/quine.csv
response: Days
models:
  poisson: {formula: ~ Eth + Sex + Age + Lrn, family: poisson}
  negbin: {formula: ~ Eth * Age + Sex + Lrn, family: negbin}
means:
  age: {vary: [Age], contrasts: pairwise}
  ethnicity: {vary: [Eth], within: [Age], contrasts: pairwise}
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
