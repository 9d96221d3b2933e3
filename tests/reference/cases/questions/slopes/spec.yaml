data: ../../../../datasets/Prestige.csv
models:
  typed: prestige ~ education * type + log(income)
means:
  schooling: {slope: education, vary: [type], contrasts: pairwise}
  earning: {slope: income, at: {income: [3000, 6000, 12000]}}
validate: false
