data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  planned: {vary: [feed], contrasts: {milk_v_rest: [1, -0.25, -0.25, -0.25, -0.25]}}
validate: false
