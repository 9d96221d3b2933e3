data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
models:
  linear: ~ wool * tension
  counts: {formula: ~ wool * tension, family: poisson}
means:
  planned:
    vary: [tension]
    contrasts: {low_v_rest: [1, -0.5, -0.5], trend: [-1, 0, 1], bend: [1, -2, 1]}
  each_wool:
    vary: [tension]
    within: [wool]
    contrasts: {low_v_rest: [1, -0.5, -0.5], trend: [-1, 0, 1], bend: [1, -2, 1]}
    adjust: bonferroni
report: {detail: all}
validate: false
