data:
  path: ../../../../datasets/oats.csv
  filter: !(B %in% c("I", "IV") & V == "Victory" & N != "0.2cwt") & !(B == "III" & N == "0.6cwt")
anova: 3
models:
  split: Y ~ V * N + (1 | B/V)
validate: false
