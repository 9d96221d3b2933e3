title: Which traits of a child go with days absent?
description: >
  Every subset of six terms is fitted to the days absent of 146 children in rural New South Wales,
  and the estimates are averaged over the models that fit about equally well.
data: data/quine.csv
dredge:
  formula: Days ~ Eth * Age + Sex * Age + Lrn
  family: negbin
average: {cum_weight: 0.95}
