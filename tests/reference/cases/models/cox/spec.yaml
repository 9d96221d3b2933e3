data:
  path: ../../../../datasets/veteran.csv
  derive: {month: ceiling(time / 30)}
family: cox
models:
  null: Surv(month, status) ~ strata(celltype)
  score: Surv(month, status) ~ karno + strata(celltype)
  full: Surv(month, status) ~ karno + age + factor(trt) + strata(celltype)
validate: false
