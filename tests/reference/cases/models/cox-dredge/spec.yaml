data: ../../../../datasets/lung.csv
dredge:
  formula: Surv(time, status == 2) ~ age + sex + ph.ecog + wt.loss
  family: cox
validate: false
