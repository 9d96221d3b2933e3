data:
  path: ../../../../datasets/Insurance.csv
  factors:
    Group: ["<1l", "1-1.5l", "1.5-2l", ">2l"]
    Age: ["<25", "25-29", "30-35", ">35"]
dredge:
  formula: Claims ~ factor(District) + Group + Age + offset(log(Holders))
  family: poisson
predict: new.csv
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
