data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth + Sex * Age + Lrn
  family: quasipoisson
