# Model checks. The plane leaves residuals that are alike in space, and the report says how to mend that.
title: The shape of a hillside
description: Heights at 52 surveyed points (Davis 1973). The map's unit is 50 feet.

data:
  path: data/topo.csv
  rename: {east: x, north: y, height: z}
  coordinates: [east, north]     # turns on Moran's I and the map of residuals

response: height
models:
  null: ~ 1
  plane: ~ east + north
  surface: ~ s(east, north, k = 20)

report:
  detail: [plane, surface]
  labels: {height: Height (feet)}
