data: ../../../../datasets/Prestige.csv
dredge:
  formula: prestige ~ education + income + women + census
average: {standardise: partial_sd}
validate: false
