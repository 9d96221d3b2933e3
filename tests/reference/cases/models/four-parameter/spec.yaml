data:
  path: ../../../../datasets/DNase.csv
  filter: Run == 1
models:
  three: density ~ SSlogis(log(conc), Asym, xmid, scal)
  four: density ~ SSfpl(log(conc), A, B, xmid, scal)
  written:
    formula: density ~ Asym / (1 + exp((xmid - log(conc)) / scal))
    parameters: {Asym: ~ 1, xmid: ~ 1, scal: ~ 1}
predict: new.csv
validate: false
