data: ../../../../datasets/sleepstudy.csv
response: Reaction
models:
  null: ~ 1 + (1 | Subject)
  intercepts: ~ Days + (1 | Subject)
  independent: ~ Days + (Days || Subject)
  correlated: ~ Days + (Days | Subject)
tests: [[null, intercepts], [intercepts, independent], [intercepts, correlated], [independent, correlated]]
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
