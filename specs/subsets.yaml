title: Which traits of a child go with days absent?
description: >
  Every subset of six terms is fitted to the days absent of 146 children in rural New South Wales,
  and the estimates are averaged over the models that fit about equally well.
  Background is Aboriginal (A) or not (N), and age runs from primary school (F0) to the third form (F3).
data: data/quine.csv
dredge:
  formula: Days ~ Eth * Age + Sex * Age + Lrn
  family: negbin
average: {cum_weight: 0.95}
report:
  labels: {Days: Days absent, Eth: Ethnic background, Lrn: Learner status}
