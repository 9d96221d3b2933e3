data: ../../../../datasets/stackloss.csv
response: stack.loss
models:
  air: ~ Air.Flow
  least_squares: ~ Air.Flow + Water.Temp + Acid.Conc.
  huber:
    formula: ~ Air.Flow + Water.Temp + Acid.Conc.
    method: robust
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
