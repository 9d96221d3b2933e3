# yaml-language-server: $schema=../glmflow.schema.json
# The line above lets an editor complete and check the keys of this file.

title: Beetles in pitfall traps
description: Simulated counts of beetles, by habitat, plant cover and temperature.

data:
  path: data/beetles.csv   # relative to this file; CSV, TSV, Excel or Parquet
  id: trap                 # names rows in messages
  # filter: cover > 10     # keeps the rows for which this is true

response: beetles          # the left side of every formula that has none
family: negbin             # for every candidate that names no family of its own

# Formulas are R's. The offset allows for traps that were open for more days than others.
models:
  null: ~ 1 + offset(log(days))
  habitat: ~ habitat + offset(log(days))
  cover: ~ cover + offset(log(days))
  both:                    # a list makes one candidate for each of its values
    formula: ~ habitat + cover + offset(log(days))
    family: [poisson, negbin]
  full: ~ habitat * cover + temperature + offset(log(days))

rank:
  criterion: AICc          # or AIC, BIC
