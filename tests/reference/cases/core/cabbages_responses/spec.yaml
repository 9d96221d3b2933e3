data: ../../../../datasets/cabbages.csv
models:
  vitamin: VitC ~ Cult + Date
  weight: HeadWt ~ Cult + Date
  vitamin_crossed: VitC ~ Cult * Date
  weight_crossed: HeadWt ~ Cult * Date
  weight_logged: log(HeadWt) ~ Cult * Date
  vitamin_by_weight: VitC ~ Cult + HeadWt
tests: [[vitamin, vitamin_crossed], [weight, weight_crossed]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
