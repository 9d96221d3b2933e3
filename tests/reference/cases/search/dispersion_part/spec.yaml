data: ../../../../datasets/Salamanders.csv
dredge:
  formula: count ~ mined + cover + DOY + (1 | site)
  family: negbin
  dispersion: ~ Wtemp + DOY
  vary: [mean, dispersion]
quadrature: 1
inference: asymptotic
validate: false
