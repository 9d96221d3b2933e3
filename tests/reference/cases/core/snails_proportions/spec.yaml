data:
  path: ../../../../datasets/snails.csv
  derive: {died: Deaths / N}
  filter: Exposure > 1
response: died
family: binomial
weights: N
rank: {criterion: AIC}
models:
  linear: ~ Species + Exposure + Rel.Hum + Temp
  curved: ~ Species + Exposure + I(Exposure^2) + Rel.Hum + Temp
  factors: ~ Species + factor(Exposure) + factor(Rel.Hum) + factor(Temp)
  by_species: ~ Species * (Exposure + Rel.Hum + Temp)
  cloglog: {formula: ~ Species + log(Exposure) + Rel.Hum + Temp, link: cloglog}
tests: [[linear, curved], [curved, factors], [linear, by_species]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
