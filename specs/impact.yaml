# Before and after, control and impact: the ratio of ratios, judged against how streams drift on their own.
title: Mayflies before and after logging
description: >-
  Four samples from each of twelve streams, before and after the catchments of six were logged.
  The counts are simulated, with a true ratio of ratios of 0.55.

data:
  path: data/streams.csv
  factors: {period: [before, after], site_type: [control, impact]}
family: negbin

models:
  impact: mayflies ~ period * site_type + (1 | stream/period)

anova: 2
means:
  logging: {vary: [period, site_type], contrasts: interaction}
  change: {vary: [period], within: [site_type], contrasts: control}

report:
  labels:
    mayflies: Mayflies per sample
    period: Period
    site_type: Site
