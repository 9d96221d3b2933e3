data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  soy: {vary: [feed], contrasts: control, control: soyabean}
validate: false
