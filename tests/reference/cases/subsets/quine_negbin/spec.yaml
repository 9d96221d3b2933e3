data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth * Age + Sex * Age + Lrn
  family: negbin
average: {delta: 7}
