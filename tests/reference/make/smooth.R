# Smooth terms, from mgcv::gam(method = "REML"). The ranges allow for a correct basis that is not mgcv's bit for bit.
source("make/common.R")
source("make/candidates.R")

invisible(packaged("mcycle", "MASS"))
simulated <- function(case, data) invisible(keep(data, file.path("cases/smooth", case, "data.csv")))
uniform <- function(n) round(runif(n), 3)
# Gu and Wahba's test functions, as in mgcv::gamSim.
hump <- function(x) 2 * sin(pi * x)
rise <- function(x) exp(2 * x)
peaks <- function(x) 0.2 * x^11 * (10 * (1 - x))^6 + 10 * (10 * x)^3 * (1 - x)^10

smooth_case("smooth/mcycle", "
data: ../../../../datasets/mcycle.csv
response: accel
models:
  line: ~ times
  stiff: ~ s(times, k = 6)
  default: ~ s(times)
  flexible: ~ s(times, k = 20)
predict: new.csv
report: {detail: all}
", "mgcv::gam(method = 'REML') on MASS::mcycle", data.frame(times = c(5, 15, 21, 30, 40, 55)), c("default", "flexible"))

set.seed(31)
d <- data.frame(x0 = uniform(300), x1 = uniform(300), x2 = uniform(300), site = sample(c("east", "north", "west"), 300, TRUE))
d$y <- round(with(d, hump(x0) + rise(x1) + peaks(x2) + 1.5 * (site == "west") + rnorm(300, 0, 1.2)), 3)
simulated("gaussian", d)
smooth_case("smooth/gaussian", "
data: data.csv
response: y
models:
  linear: ~ site + x0 + x1 + x2
  one: ~ site + x0 + x1 + s(x2)
  two: ~ site + s(x0) + x1 + s(x2)
  three: ~ site + s(x0) + s(x1) + s(x2)
predict: new.csv
report: {detail: [three]}
", "Simulated; mgcv::gam(method = 'REML')",
  data.frame(x0 = c(0.1, 0.5, 0.9, 0.3), x1 = c(0.2, 0.9, 0.5, 0.05), x2 = c(0.22, 0.45, 0.7, 0.95), site = c("east", "west", "north", "east")), "three")

set.seed(32)
d <- data.frame(x0 = uniform(300), x2 = uniform(300), effort = sample(1:4, 300, TRUE), bait = sample(c("bread", "worm"), 300, TRUE))
d$count <- with(d, rpois(300, effort * exp(-0.8 + 0.4 * hump(x0) + 0.2 * peaks(x2) + 0.3 * (bait == "worm"))))
simulated("poisson", d)
smooth_case("smooth/poisson", "
data: data.csv
response: count
family: poisson
models:
  linear: ~ bait + x0 + x2 + offset(log(effort))
  one: ~ bait + x0 + s(x2) + offset(log(effort))
  two: ~ bait + s(x0) + s(x2) + offset(log(effort))
predict: new.csv
report: {detail: [two]}
", "Simulated; mgcv::gam(method = 'REML'); predictions include the offset",
  data.frame(x0 = c(0.1, 0.5, 0.9, 0.5), x2 = c(0.2, 0.45, 0.7, 0.45), effort = c(1, 1, 2, 4), bait = c("bread", "worm", "bread", "worm")), "two")

set.seed(33)
d <- data.frame(x0 = uniform(500), x1 = uniform(500), x2 = uniform(500))
d$present <- with(d, rbinom(500, 1, plogis(-3.2 + hump(x0) + x1 + 0.4 * peaks(x2))))
simulated("binomial", d)
smooth_case("smooth/binomial", "
data: data.csv
response: present
family: binomial
models:
  linear: ~ x0 + x1 + x2
  one: ~ x0 + x1 + s(x2)
  two: ~ s(x0, k = 5) + x1 + s(x2)
predict: new.csv
report: {detail: [two]}
", "Simulated; mgcv::gam(method = 'REML')", data.frame(x0 = c(0.1, 0.5, 0.9, 0.4), x1 = c(0.2, 0.9, 0.5, 0.5), x2 = c(0.22, 0.45, 0.7, 0.9)), "two")

set.seed(34)
d <- data.frame(x = uniform(300), habitat = sample(c("bog", "heath", "wood"), 300, TRUE))
d$y <- round(with(d, ifelse(habitat == "bog", hump(x), ifelse(habitat == "heath", rise(x) - 2, peaks(x) / 2)) + rnorm(300, 0, 0.5)), 3)
simulated("by_factor", d)
smooth_case("smooth/by_factor", "
data: data.csv
response: y
models:
  shared: ~ habitat + s(x)
  separate: ~ habitat + s(x, by = habitat)
predict: new.csv
report: {detail: all}
", "Simulated; mgcv::gam(method = 'REML'); each level has its own smoothing parameter, and each smooth sums to zero over all rows' x",
  data.frame(x = rep(c(0.2, 0.7), 3), habitat = rep(c("bog", "heath", "wood"), each = 2)), "separate")

set.seed(35)
d <- data.frame(hour = rep(0:48 / 2, 4))
d$calls <- with(d, rpois(nrow(d), exp(1.5 + 0.8 * cos(2 * pi * (hour - 3) / 24) + 0.4 * sin(4 * pi * hour / 24))))
simulated("cyclic", d)
smooth_case("smooth/cyclic", '
data: data.csv
response: calls
family: poisson
models:
  null: ~ 1
  coarse: ~ s(hour, k = 5, bs = "cc")
  cyclic: ~ s(hour, bs = "cc")
predict: new.csv
report: {detail: [cyclic]}
', "Simulated; mgcv::gam(method = 'REML'); the period is the range of hour, so 0 and 24 predict alike", data.frame(hour = c(0, 3, 9, 15, 21.25, 24)), "cyclic")

set.seed(36)
d <- data.frame(east = uniform(300), north = uniform(300))
d$y <- round(with(d, 3 * exp(-((east - 0.25)^2 + (north - 0.3)^2) / 0.08) + 2 * exp(-((east - 0.75)^2 + (north - 0.75)^2) / 0.08) + rnorm(300, 0, 0.5)), 3)
simulated("surface", d)
smooth_case("smooth/surface", "
data: data.csv
response: y
models:
  plane: ~ east + north
  additive: ~ s(east) + s(north)
  surface: ~ s(east, north)
predict: new.csv
report: {detail: [surface]}
", "Simulated; mgcv::gam(method = 'REML'); s(east, north) is an isotropic thin-plate spline with k = 30",
  data.frame(east = c(0.25, 0.75, 0.5, 0.1, 0.9), north = c(0.3, 0.75, 0.5, 0.9, 0.2)), "surface")

set.seed(37)
d <- data.frame(straight = uniform(200), curved = uniform(200))
d$y <- round(with(d, 2 * straight + hump(curved) + rnorm(200, 0, 0.6)), 3)
simulated("linear_or_smooth", d)
smooth_case("smooth/linear_or_smooth", "
data: data.csv
response: y
models:
  lines: ~ straight + curved
  quadratic: ~ straight + poly(curved, 2)
  right: ~ straight + s(curved)
  needless: ~ s(straight) + s(curved)
", "Simulated; mgcv::gam(method = 'REML'); s(straight) shrinks to a line, with edf 1", flat = "needless")
