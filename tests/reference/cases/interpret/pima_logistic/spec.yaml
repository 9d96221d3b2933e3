data: ../../../../datasets/Pima.tr.csv
response: type
family: binomial
models:
  glucose: ~ glu
  main: ~ glu + bmi + ped + age
  probit: {formula: ~ glu + bmi + ped + bp, link: probit}
means:
  glucose: {at: {glu: [80, 120, 160]}}
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
