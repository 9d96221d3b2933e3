data: ../../../../datasets/Puromycin.csv
models:
  same: rate ~ SSmicmen(conc, Vm, K)
  top:
    formula: rate ~ SSmicmen(conc, Vm, K)
    parameters: {Vm: ~ state, K: ~ 1}
  both:
    formula: rate ~ Vm * conc / (K + conc)
    parameters: {Vm: ~ state, K: ~ state}
    start: {Vm: 200}
  logarithm: rate ~ log(conc) * state
predict: new.csv
validate: false
