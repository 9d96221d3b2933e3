data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  first: {vary: [feed], contrasts: control}
  soy: {vary: [feed], contrasts: control, control: soybean}
validate: false
