data:
  path: ../../../../datasets/chickwts.csv
  factors: {feed: [horsebean, linseed, soybean, meatmeal, casein, sunflower]}
models:
  fed: weight ~ feed
means:
  feeds: {vary: [feed], contrasts: pairwise}
  unadjusted: {vary: [feed], contrasts: pairwise, adjust: none}
validate: false
