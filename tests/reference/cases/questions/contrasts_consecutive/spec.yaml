data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
models:
  crossed: ~ wool * tension
  tension: ~ tension
  wool: ~ wool
means:
  steps: {vary: [tension], contrasts: consecutive}
  each_wool: {vary: [tension], within: [wool], contrasts: consecutive, adjust: holm}
validate: false
