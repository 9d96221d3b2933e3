data: ../../../../datasets/quine.csv
anova: 2
models:
  linear: log(Days + 1) ~ Eth * Age + Sex * Lrn
  counts: {formula: Days ~ Eth * Sex * Lrn + Age, family: poisson}
  often: {formula: I(Days > 10) ~ Eth * Age + Sex, family: binomial}
report: {detail: all}
validate: false
