# A planned experiment: an ANOVA table with each factor in its own stratum, letters, and planned contrasts.
title: Yield of oats in a split plot
description: >-
  Three varieties were sown on whole plots in six blocks, and each plot was split among four levels of nitrogen.
  Data of Yates (1935), by way of the R package MASS.

data:
  path: data/oats.csv
  rename: {block: B, variety: V, nitrogen: N, yield: Y}

models:
  split_plot: yield ~ variety * nitrogen + (1 | block/variety)

anova: 2
means:
  varieties: {vary: [variety], contrasts: pairwise}
  manuring: {vary: [nitrogen], contrasts: pairwise}
  trend: {vary: [nitrogen], contrasts: {linear: [-3, -1, 1, 3], quadratic: [1, -1, -1, 1]}}

report:
  labels:
    yield: Yield (quarter pounds)
    variety: Variety
    nitrogen: Nitrogen
