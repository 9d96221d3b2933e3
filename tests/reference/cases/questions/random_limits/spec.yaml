data: ../../../../datasets/sleepstudy.csv
models:
  slopes: Reaction ~ Days + (Days | Subject)
validate: false
