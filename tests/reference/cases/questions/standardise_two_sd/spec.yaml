data:
  path: ../../../../datasets/birthwt.csv
  factors: [race]
standardise: two_sd
family: binomial
models:
  risk: low ~ lwt * smoke + age + race
means:
  mothers: {vary: [smoke], at: {lwt: [100, 150]}}
validate: false
