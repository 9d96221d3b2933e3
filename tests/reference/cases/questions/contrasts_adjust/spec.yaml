data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  by_tukey: {vary: [feed], contrasts: pairwise, adjust: tukey}
  by_none: {vary: [feed], contrasts: pairwise, adjust: none}
  by_holm: {vary: [feed], contrasts: pairwise, adjust: holm}
  by_bonferroni: {vary: [feed], contrasts: pairwise, adjust: bonferroni}
  by_fdr: {vary: [feed], contrasts: pairwise, adjust: fdr}
  control_holm: {vary: [feed], contrasts: control, adjust: holm}
validate: false
