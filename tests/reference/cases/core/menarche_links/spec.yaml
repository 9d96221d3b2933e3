data: ../../../../datasets/menarche.csv
response: cbind(Menarche, Total - Menarche)
family: binomial
models:
  logit: ~ Age
  probit: {formula: ~ Age, link: probit}
  cloglog: {formula: ~ Age, link: cloglog}
  cauchit: {formula: ~ Age, link: cauchit}
  log_age: {formula: ~ log(Age), link: probit}
  cubic: ~ poly(Age, 3)
tests: [[logit, cubic]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
