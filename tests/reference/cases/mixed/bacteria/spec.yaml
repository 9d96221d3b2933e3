data:
  path: ../../../../datasets/bacteria.csv
  factors: {trt: [placebo, drug, drug+]}
response: y
family: binomial
models:
  pooled: ~ trt + I(week > 2)
  week: ~ I(week > 2) + (1 | ID)
  treatment: ~ trt + I(week > 2) + (1 | ID)
  linear_week: ~ trt + week + (1 | ID)
tests: [[pooled, treatment], [week, treatment]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
