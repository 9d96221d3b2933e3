data: ../../../../datasets/Salamanders.csv
dredge:
  formula: count ~ mined * cover + DOP + Wtemp + (1 | site)
  family: negbin
  fixed: [mined]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
