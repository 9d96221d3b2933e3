data: ../../../../datasets/menarche.csv
family: binomial
sample_size: rows
models:
  age:
    formula: cbind(Menarche, Total - Menarche) ~ Age
    link: [logit, probit, loglog]
predict: new.csv
validate: false
