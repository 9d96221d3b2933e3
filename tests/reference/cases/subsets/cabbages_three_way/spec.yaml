data: ../../../../datasets/cabbages.csv
response: VitC
dredge:
  formula: ~ Cult * Date * HeadWt
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
