data: ../../../../datasets/sleepstudy.csv
response: Reaction
models:
  intercepts:
    formula: ~ Days + (1 | Subject)
    reml: true
  independent:
    formula: ~ Days + (Days || Subject)
    reml: true
  correlated:
    formula: ~ Days + (Days | Subject)
    reml: true
tests: [[intercepts, independent]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
