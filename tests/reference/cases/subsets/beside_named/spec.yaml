data: ../../../../datasets/mtcars.csv
response: mpg
models:
  curved: ~ wt + I(wt^2) + qsec
  logged: log(mpg) ~ wt
  gamma: {formula: ~ wt, family: gamma, link: log}
dredge:
  formula: ~ wt * qsec + drat
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
