data: ../../../../datasets/Loblolly.csv
models:
  line: height ~ age
  quadratic: height ~ age + I(age^2)
  asymptotic: height ~ SSasymp(age, Asym, R0, lrc)
  logistic: height ~ SSlogis(age, Asym, xmid, scal)
  gompertz: height ~ SSgompertz(age, Asym, b2, b3)
  power:
    formula: height ~ a * age^b
    parameters: {a: ~ 1, b: ~ 1}
predict: new.csv
validate: false
