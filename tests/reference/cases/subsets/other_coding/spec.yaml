data: ../../../../datasets/cabbages.csv
response: VitC
models:
  mass: ~ HeadWt
  cultivar: ~ Cult
  dated: ~ Cult + HeadWt + Date
  crossed: ~ Cult * HeadWt
  cell_means: ~ 0 + Cult + HeadWt
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
