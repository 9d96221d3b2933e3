data: ../../../../datasets/Orange.csv
reml: false
models:
  trees:
    formula: circumference ~ SSlogis(age, Asym, xmid, scal)
    parameters: {Asym: ~ 1 + (1 | Tree), xmid: ~ 1, scal: ~ 1}
validate: false
