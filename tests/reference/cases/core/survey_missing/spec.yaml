data: ../../../../datasets/survey.csv
response: Pulse
models:
  null: ~ 1
  exercise: ~ Exer
  sex: ~ Exer + Sex
  height: ~ Exer + Sex + Height
  smoking: ~ Exer + Smoke
tests: [[null, exercise], [sex, height], [exercise, smoking]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
