# Curves whose shape the data choose, ranked beside straight lines: additive smooths, and one surface.
title: Ozone and the weather in New York
description: >-
  Daily ozone from May to September 1973, with sunshine, wind and temperature.
  Data in Chambers et al. (1983), by way of the R package datasets.

data: data/airquality.csv
response: Ozone
family: gamma
link: log

models:
  lines: ~ Solar.R + Wind + Temp
  curves: ~ s(Solar.R) + s(Wind) + s(Temp)
  surface: ~ Solar.R + s(Wind, Temp)

report:
  detail: [curves, surface]
  plots:
    weather: {x: Temp, colour: Solar.R, panels: Wind, at: {Solar.R: [50, 250], Wind: [6, 10, 14]}, points: none}
  labels:
    Ozone: Ozone (ppb)
    Solar.R: Sunshine (langleys)
    Wind: Wind (mph)
    Temp: Temperature (°F)
