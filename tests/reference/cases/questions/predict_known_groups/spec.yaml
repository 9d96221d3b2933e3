data: ../../../../datasets/sleepstudy.csv
models:
  slopes: Reaction ~ Days + (Days | Subject)
predict: {path: shifts.csv, keep: [shift, Subject, Days], groups: known}
validate: false
