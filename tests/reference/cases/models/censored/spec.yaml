data: ../../../../datasets/veteran.csv
inference: asymptotic
models:
  score:
    formula: Surv(time, status) ~ karno
    family: [weibull, lognormal]
  cell:
    formula: Surv(time, status) ~ karno + celltype
    family: [weibull, lognormal]
predict: new.csv
validate: false
