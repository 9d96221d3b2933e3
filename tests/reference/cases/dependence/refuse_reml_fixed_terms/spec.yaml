data:
  path: ../../../../datasets/Orthodont.csv
  derive:
    visit: (age - 8) / 2
response: distance
rank: {likelihood: reml}
models:
  age: ~ visit + (1 | Subject)
  sex: ~ visit + Sex + (1 | Subject)
validate: false
