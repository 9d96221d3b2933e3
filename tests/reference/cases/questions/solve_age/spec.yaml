data: ../../../../datasets/menarche.csv
response: cbind(Menarche, Total - Menarche)
family: binomial
models:
  logit: ~ Age
  probit: {formula: ~ Age, link: probit}
means:
  onset: {solve: {for: Age, equals: [0.1, 0.5, 0.9]}}
report: {detail: all}
validate: false
