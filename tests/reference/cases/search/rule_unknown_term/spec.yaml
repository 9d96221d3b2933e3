data: ../../../../datasets/UScrime.csv
dredge:
  formula: y ~ M + Ed + Po1 + Po2 + U1 + U2 + Ineq
  rule: (Po1 | Po2) & !(Po1 & Po2) & dc(U2, GDP)
validate: false
