data: ../../../../datasets/warpbreaks.csv
response: breaks
models:
  main: ~ wool + tension
  cells: ~ factor(wool:tension)
