data: ../../../../datasets/oats.csv
response: Y
models:
  nitrogen: ~ N + (1 | B/V)
  additive: ~ V + N + (1 | B/V)
  crossed: ~ V * N + (1 | B/V)
report: {detail: all}
means:
  variety: {vary: [V]}
validate: false
