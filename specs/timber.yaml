# Allometry across scales: models of Volume, of its logarithm and of its cube root rank in one table,
# because each likelihood is taken back to the scale of the data.
title: Timber volume of black cherry trees
description: >-
  Volume of 31 felled trees, from their diameter and height.
  Data in Ryan, Joiner and Ryan (1976), by way of the R package datasets.

data:
  path: data/trees.csv
  rename: {Diameter: Girth}        # the file's Girth is in fact a diameter

models:
  linear: Volume ~ Diameter + Height
  cube_root: I(Volume^(1/3)) ~ Diameter + Height
  diameter_alone: log(Volume) ~ log(Diameter)
  power_law: log(Volume) ~ log(Diameter) + log(Height)
  cone: log(Volume) ~ offset(2 * log(Diameter) + log(Height))
  power_law_gamma:
    formula: Volume ~ log(Diameter) + log(Height)
    family: gamma
    link: log

report:
  labels:
    Volume: Volume (cubic feet)
    Diameter: Diameter (inches)
    Height: Height (feet)
