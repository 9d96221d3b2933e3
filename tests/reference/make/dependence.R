# Dependence in time, in space and on a tree; ranking by REML; known variances. Every value comes from a likelihood
# written out in covariances.R, and is confirmed there by nlme, lme4, glmmTMB, phylolm or metafor.
source("make/common.R")
source("make/covariances.R")

# Time, as the residual

lake <- data_set("LakeHuron", "datasets", prepare = function(d) data.frame(year = 1875:1972, level = c(d$x)))
local({
  lake$decade <- (lake$year - 1920) / 10
  fit <- function(f, correlated = TRUE) normal(f, lake, function(method, ...) gls(f, lake, if (correlated) corAR1(form = ~year), method = method),
                                               if (correlated) in_time(lake$year))
  models <- list(independent = fit(level ~ decade, FALSE), level = fit(level ~ 1), trend = fit(level ~ decade))
  confirm("arima", models$trend$ML$loglik, arima(lake$level, c(1, 0, 0), xreg = lake$decade, method = "ML")$loglik, absolute = 1e-4)
  dependence_case("ar1_lake_huron", "
data:
  path: ../../../../datasets/LakeHuron.csv
  derive:
    decade: (year - 1920) / 10
response: level
inference: asymptotic
models:
  independent: ~ decade
  level:
    formula: ~ 1
    correlation: ar1(year)
  trend:
    formula: ~ decade
    correlation: ar1(year)
tests: [[level, trend]]
", "nlme::gls with corAR1, and stats::arima, on datasets::LakeHuron. Ranks and chisq are by ML, estimates by REML; sigma is the sd of a
  residual, not of an innovation", models, expect_test(models, "level", "trend"),
    expect("dependence", c("model", "structure", "parameter"), list(), count = 2))
})

ovary <- data_set("Ovary", "nlme", prepare = function(d) transform(d, visit = ave(Time, Mare, FUN = rank)))
local({
  ovary <- transform(ovary, sine = sin(2 * pi * Time), cosine = cos(2 * pi * Time))
  f <- follicles ~ sine + cosine
  series <- in_time(ovary$visit, ovary$Mare)
  mares <- list(intercepts(ovary$Mare, "Mare"))
  by_lme <- function(correlation = NULL) function(method, ...) lme(f, ovary, ~ 1 | Mare, correlation, method = method)
  models <- list(mares = normal(f, ovary, by_lme(), effects = mares),
                 series = normal(f, ovary, function(method, ...) gls(f, ovary, corAR1(form = ~ visit | Mare), method = method), series),
                 both = normal(f, ovary, by_lme(corAR1(form = ~ visit | Mare)), series, mares))
  limits <- intervals(by_lme(corAR1(form = ~ visit | Mare))("REML"))$corStruct
  dependence_case("ar1_beside_random_effect", "
data:
  path: ../../../../datasets/Ovary.csv
  derive:
    sine: sin(2 * pi * Time)
    cosine: cos(2 * pi * Time)
response: follicles
inference: asymptotic
models:
  mares: ~ sine + cosine + (1 | Mare)
  series:
    formula: ~ sine + cosine
    correlation: ar1(visit | Mare)
  both:
    formula: ~ sine + cosine + (1 | Mare)
    correlation: ar1(visit | Mare)
tests: [[mares, both], [series, both]]
", "nlme::lme and gls with corAR1 on nlme::Ovary, with each mare's visits numbered. The limits of rho are those of nlme::intervals, with room
  for a profile's", models, expect_test(models, "mares", "both", boundary = FALSE), expect_test(models, "series", "both", boundary = TRUE),
    expect("dependence", c("model", "structure", "parameter"),
           data.frame(model = "both", structure = "ar1", parameter = "rho", conf_low = limits[1], conf_high = limits[3]), list(default = c(0, 0.035))))
})

local({
  set.seed(31)
  d <- expand.grid(week = 1:24, tank = sprintf("t%d", 1:6))
  d$food <- round(rnorm(144), 2)
  d$growth <- round(5 + 0.4 * d$food + draw(in_time(d$week, d$tank)$matrix(-0.45)), 3)
  d$growth[sample(144, 8)] <- NA
  d <- na.omit(beside("ar1_gaps_negative", d[sample(144, 118), ]))
  sorted <- d[order(d$tank, d$week), ]
  f <- growth ~ food
  models <- list(`food[none]` = normal(f, d, function(method, ...) gls(f, d, method = method)),
                 `food[ar1(week | tank)]` = normal(f, d, function(method, ...) gls(f, sorted, corAR1(form = ~ week | tank), method = method), in_time(d$week, d$tank)))
  stopifnot(models[[2]]$ML$dependence < -0.2)
  p <- pchisq(2 * (models[[2]]$ML$loglik - models[[1]]$ML$loglik), 1, lower.tail = FALSE)
  dependence_case("ar1_gaps_negative", "
data: data.csv
reml: false
inference: asymptotic
models:
  food:
    formula: growth ~ food
    correlation: [none, ar1(week | tank)]
", "Simulated; nlme::gls by ML. The rows are shuffled, some weeks have no row and others no response, and rho is negative. Zero is inside
  rho's range, so the grid's own test is a plain chi-square", models, expect_test(models, names(models)[1], names(models)[2], boundary = FALSE, p_value = p),
    estimates = expect_estimates(models[2], "ML"))
})

local({
  rats <- transform(data_set("BodyWeight", "nlme"), week = (Time - 1) / 7, Diet = factor(Diet))
  f <- weight ~ week * Diet
  fit <- function(random, effect) normal(f, rats, function(method, ...) lme(f, rats, random, corCAR1(0.5, ~ week | Rat), method = method, control = careful_lme),
                                         in_time(rats$week, rats$Rat), list(effect))
  models <- list(intercepts = fit(~ 1 | Rat, intercepts(rats$Rat, "Rat")), slopes = fit(~ week | Rat, slopes(rats$Rat, "Rat", rats$week, "week")))
  dependence_case("ar1_uneven_times", "
data:
  path: ../../../../datasets/BodyWeight.csv
  derive:
    week: (Time - 1) / 7
  factors: [Diet]
response: weight
inference: asymptotic
models:
  intercepts:
    formula: ~ week * Diet + (1 | Rat)
    correlation: ar1(week | Rat)
  slopes:
    formula: ~ week * Diet + (week | Rat)
    correlation: ar1(week | Rat)
", "nlme::lme with corCAR1 on nlme::BodyWeight. One weighing comes a day after another, so the weeks are not whole; rho is for one week", models)
})

local({
  set.seed(32)
  d <- expand.grid(month = 1:12, plot = sprintf("p%02d", 1:12))
  d$treatment <- c("burnt", "control", "mown")[(as.integer(d$plot) - 1) %% 3 + 1]
  d$season <- ifelse(d$month %in% 4:9, "wet", "dry")
  d$rain <- round(rnorm(144), 2)
  d$height <- round(10 + 1.5 * (d$treatment == "control") + 0.5 * d$rain + rnorm(12, 0, 1.4)[d$plot] +
                      ifelse(d$season == "wet", 1.6, 0.8) * draw(in_time(d$month, d$plot)$matrix(0.5)), 3)
  d <- beside("ar1_dispersion", d[-sample(144, 10), ])
  f <- height ~ treatment + rain
  series <- in_time(d$month, d$plot)
  plots <- list(intercepts(d$plot, "plot"))
  by_lme <- function(weights = NULL) function(method, ...) lme(f, d, ~ 1 | plot, corAR1(form = ~ month | plot), weights, method = method, control = careful_lme)
  models <- list(constant = normal(f, d, by_lme(), series, plots), seasons = normal(f, d, by_lme(varIdent(form = ~ 1 | season)), series, plots, ~season),
                 no_plots = normal(f, d, function(method, ...) gls(f, d, corAR1(form = ~ month | plot), varIdent(form = ~ 1 | season), method = method), series, dispersion = ~season))
  dependence_case("ar1_dispersion", "
data: data.csv
response: height
inference: asymptotic
models:
  constant:
    formula: ~ treatment + rain + (1 | plot)
    correlation: ar1(month | plot)
  seasons:
    formula: ~ treatment + rain + (1 | plot)
    correlation: ar1(month | plot)
    dispersion: ~ season
  no_plots:
    formula: ~ treatment + rain
    correlation: ar1(month | plot)
    dispersion: ~ season
tests: [[constant, seasons]]
", "Simulated; nlme::lme and gls with corAR1 and varIdent. The sd changes within a series: two residuals have covariance sd_i sd_j rho^lag",
    models, expect_test(models, "constant", "seasons", boundary = FALSE))

  beside("ar1_means", d)
  new <- beside("ar1_means", data.frame(treatment = c("mown", "burnt", "control"), rain = c(-1, 0, 2)), "new.csv")
  fit <- models$constant$REML
  peer <- do.call(lme, list(f, d, ~ 1 | plot, corAR1(form = ~ month | plot)))
  grid <- emmeans::emmeans(peer, ~treatment, data = d, mode = "appx-satterthwaite")
  linear <- function(x) data.frame(estimate = c(x %*% fit$beta), std_error = sqrt(rowSums((x %*% fit$vcov) * x)))
  x <- model.matrix(~ treatment + rain, data.frame(treatment = levels(d$treatment), rain = mean(d$rain)))
  means <- cbind(model = "plots", name = "treatment", treatment = levels(d$treatment), linear(x))
  contrasts <- cbind(model = "plots", name = "treatment", contrast = c("burnt - control", "burnt - mown", "control - mown"), linear(x[c(1, 1, 2), ] - x[c(2, 3, 3), ]))
  predictions <- cbind(model = "plots", row = 1:3, linear(model.matrix(~ treatment + rain, new)))
  paired <- summary(pairs(grid))
  df <- satterthwaite(models$constant)
  confirm("means", c(means$estimate, means$std_error, contrasts$std_error), c(summary(grid)$emmean, summary(grid)$SE, paired$SE), 2e-3)
  confirm("predictions", predictions$estimate, c(predict(peer, new, level = 0)), 1e-4)
  confirm("df", df[2:3, "observed"], paired$df[1:2], 0.1)
  contrasts$df <- paired$df
  dependence_case("ar1_means", "
data: data.csv
models:
  plots:
    formula: height ~ treatment + rain + (1 | plot)
    correlation: ar1(month | plot)
means:
  treatment: {vary: [treatment], contrasts: pairwise}
predict: new.csv
", "Simulated; nlme::lme and emmeans, under every default. Treatments are compared on about 9 df, as there are 12 plots (Satterthwaite's,
  from observed or expected information). A prediction is for a new series, so the new rows need no month or plot", list(plots = models$constant),
    expect("coefficients", c("model", "part", "term"), lapply(seq_len(nrow(df)), function(i) {
      list(model = "plots", part = "mean", term = names(fit$beta)[i], df = between(0.85 * min(df[i, ]), 1.15 * max(df[i, ])))
    })),
    expect("means", c("model", "name", "treatment"), means, list(default = c(0, 0.005), std_error = c(0.01, 0))),
    expect("contrasts", c("model", "name", "contrast"), contrasts, list(default = c(0, 0.005), std_error = c(0.01, 0), df = c(0.15, 0))),
    expect("predictions", c("model", "row"), predictions, list(default = c(0, 0.005), std_error = c(0.01, 0))))
})

local({
  set.seed(33)
  d <- data.frame(year = 1941:2020)
  terms <- c("rain", "frost", "mast", "foxes")
  for (term in terms) d[[term]] <- round(draw(in_time(d$year)$matrix(0.5)), 2)
  d$mass <- round(20 + 0.5 * d$rain - 0.2 * d$frost + draw(in_time(d$year)$matrix(0.65)), 2)
  d <- beside("ar1_dredge", d)
  models <- subsets("mass", terms, function(f) normal(f, d, function(method, ...) gls(f, d, corAR1(form = ~year), method = method), in_time(d$year), methods = "ML"))
  weights <- subset_weights(models, terms)
  table <- suppressMessages(MuMIn::dredge(gls(mass ~ rain + frost + mast + foxes, d, corAR1(form = ~year), method = "ML")))
  confirm("MuMIn", c(weights$sum_of_weights, weights$estimate), c(MuMIn::sw(table)[terms], coef(MuMIn::model.avg(table), full = TRUE)[terms]), absolute = 1e-4)
  dependence_case("ar1_dredge", "
data: data.csv
reml: false
dredge:
  formula: mass ~ rain + frost + mast + foxes
  correlation: ar1(year)
", "Simulated; MuMIn::dredge of nlme::gls by ML. Each subset has its own rho", models, estimates = expect_estimates(models[c(1, 2, 16)], "ML"),
    expect("importance", "term", weights[1:2], list(default = c(0, 0.002))),
    expect("averaged", c("kind", "term"), cbind(kind = "full", weights[-2]), list(default = c(0, 0.002))))
})

local({
  set.seed(41)
  d <- expand.grid(day = 1:25, hive = sprintf("h%d", 1:8))
  d$warmth <- round(runif(200, -2, 2), 2)
  d$flights <- round(10 + 1.2 * sin(1.5 * d$warmth) + rnorm(8)[d$hive] + draw(in_time(d$day, d$hive)$matrix(0.55)), 3)
  d <- beside("ar1_smooth", d)
  same <- outer(d$hive, d$hive, "==")
  apart <- abs(outer(d$day, d$day, "-"))
  covariance <- function(p) same * (p[["sd"]]^2 + p[["sigma"]]^2 * p[["rho"]]^apart)
  # The likelihood at gamm's curve, with the hives integrated out: at gamm's variances, and at those that suit the curve best.
  at_curve <- function(correlated, method) {
    fit <- mgcv::gamm(flights ~ s(warmth), random = list(hive = ~1), correlation = if (correlated) corAR1(form = ~ day | hive), data = d, method = method)
    own <- c(sd = sqrt(c(as.matrix(fit$lme$modelStruct$reStruct$hive))) * fit$lme$sigma, sigma = fit$lme$sigma,
             rho = if (correlated) unname(coef(fit$lme$modelStruct$corStruct, FALSE)) else 0)
    loglik <- function(p) {
      root <- chol(covariance(p))
      sum(dnorm(backsolve(root, d$flights - predict(fit$gam), transpose = TRUE), log = TRUE)) - sum(log(diag(root)))
    }
    free <- seq_len(2 + correlated)
    best <- replace(own, free, optim(own[free], function(p) -loglik(replace(own, free, p)), control = list(reltol = 1e-10))$par)
    information <- crossprod(backsolve(chol(covariance(own)), predict(fit$gam, type = "lpmatrix"), transpose = TRUE))
    edf <- sum(diag(solve(information + as.matrix(Matrix::bdiag(0, fit$gam$sp * fit$gam$smooth[[1]]$S[[1]])) / own[["sigma"]]^2, information)))
    confirm("gamm's edf", edf, sum(fit$gam$edf), absolute = 0.02)
    data.frame(rbind(own, best), loglik = c(loglik(own), loglik(best)), df = edf + length(free))
  }
  fits <- lapply(c(independent = FALSE, series = TRUE), function(correlated) rbind(at_curve(correlated, "ML"), at_curve(correlated, "REML")))
  span <- function(model, column, below, above = below) list(min = min(fits[[model]][[column]]) - below, max = max(fits[[model]][[column]]) + above)
  each <- function(row) lapply(names(fits), function(model) c(list(model = model), row(model)))
  write_case("dependence/ar1_smooth", "
data: data.csv
response: flights
reml: false
models:
  independent: ~ s(warmth) + (1 | hive)
  series:
    formula: ~ s(warmth) + (1 | hive)
    correlation: ar1(day | hive)
validate: false
", paste("Simulated; mgcv::gamm's curve. loglik is at that curve, with the hives integrated out, and so is not gamm's. The bounds span a",
         "smoothness chosen by ML or REML, and df may exceed the edf and the variances by the correction for that choice"),
    expect("ranking", "model", each(function(m) list(n = 200, rank = 1 + (m == "independent"), loglik = span(m, "loglik", 0.1), df = span(m, "df", 0.1, 1.2))), count = 2),
    expect("dependence", c("model", "structure", "parameter"), list(list(model = "series", structure = "ar1", parameter = "rho", estimate = span("series", "rho", 0.005)))),
    expect("random", c("model", "group_factor", "kind", "term"), each(function(m) list(group_factor = "hive", kind = "sd", term = "(Intercept)", estimate = span(m, "sd", 0.01)))),
    expect("fit", "model", each(function(m) list(sigma = span(m, "sigma", 0.005)))))
})

# Time, as a random effect

local({
  set.seed(34)
  d <- expand.grid(trap = 1:2, year = 2001:2012, site = sprintf("s%d", 1:8))
  d$cover <- round(rnorm(192), 2)
  d$count <- rnbinom(192, mu = exp(1.5 + 0.35 * d$cover + 0.8 * draw(in_time(d$year, d$site)$matrix(0.7))), size = 5)
  d <- beside("ar1_counts", d[sample(192, 170), ])
  new <- beside("ar1_counts", data.frame(cover = c(-1, 0, 1.5)), "new.csv")
  series <- structured(in_time(d$year, d$site))
  d$f <- factor(d$year)
  fit <- function(family, tmb) laplace(count ~ cover, d, family, list(series), glmmTMB(count ~ cover + ar1(f + 0 | site), d, tmb))
  models <- list(sites = laplace(count ~ cover, d, "negbin", list(intercepts(d$site, "site")), glmmTMB(count ~ cover + (1 | site), d, nbinom2)),
                 poisson = fit("poisson", poisson), negbin = fit("negbin", nbinom2))
  models$as_glmmtmb <- models$negbin
  predictions <- do.call(rbind, lapply(c("poisson", "negbin"), function(name) with(models[[name]]$ML, {
    data.frame(model = name, row = 1:3, estimate = exp(beta[[1]] + beta[[2]] * new$cover + dependence[["ar1 sd"]]^2 / 2))
  })))
  dependence_case("ar1_counts", "
data:
  path: data.csv
  derive:
    f: factor(year)
response: count
family: negbin
inference: asymptotic
quadrature: 1
models:
  sites: ~ cover + (1 | site)
  poisson:
    formula: ~ cover + ar1(year | site)
    family: poisson
  negbin: ~ cover + ar1(year | site)
  as_glmmtmb: ~ cover + ar1(f + 0 | site)
tests: [[poisson, negbin]]
predict: new.csv
", "Simulated; glmmTMB. A site's two traps share each year's effect. The expected count in a new series is exp(x beta + sd^2 / 2)", models,
    expect_test(models, "poisson", "negbin", boundary = TRUE), expect("predictions", c("model", "row"), predictions, list(default = c(0.005, 0))))
})

# Space

local({
  meuse <- data_set("meuse", "sp")
  f <- log(zinc) ~ sqrt(dist)
  jacobian <- -sum(log(meuse$zinc))
  fit <- function(kind, class) {
    places <- in_space(meuse$x, meuse$y, kind = kind)
    normal(f, meuse, residual = places, jacobian = jacobian, function(method, fit) {
      if (!is.null(class)) return(gls(f, meuse, class(1.02 * fit$dependence[[1]], ~ x + y), method = method))
      # nlme has no Matern: glmmTMB's, with its smoothness held at 3/2 and no other residual
      meuse <- transform(meuse, place = numFactor(x, y), all = factor(1))
      glmmTMB(log(zinc) ~ sqrt(dist) + mat(place + 0 | all), meuse, dispformula = ~0, REML = method == "REML",
              start = list(theta = log(c(0.4, 50, 1.5))), map = list(theta = factor(c(1, 2, NA))))
    })
  }
  models <- list(independent = normal(f, meuse, function(method, ...) gls(f, meuse, method = method), jacobian = jacobian),
                 exponential = fit("exponential", corExp), gaussian = fit("gaussian", corGaus), spherical = fit("spherical", corSpher), matern = fit("matern", NULL))
  dependence_case("spatial_kinds", '
data: ../../../../datasets/meuse.csv
response: zinc
family: lognormal
inference: asymptotic
models:
  independent: ~ sqrt(dist)
  exponential:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y)
  gaussian:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "gaussian")
  spherical:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "spherical")
  matern:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y, kind = "matern")
', "nlme::gls on log(zinc) of sp::meuse, plus the Jacobian; glmmTMB for the Matern. Ranges are in metres. The spherical likelihood has
  several maxima: this is the highest of a profile over 250 ranges, and gls starts beside it", models, estimates = expect_estimates(models[-1]))

  effect <- function(kind, class) normal(f, meuse, function(method, ...) gls(f, meuse, class(c(200, 0.3), ~ x + y, nugget = TRUE), method = method),
                                         effects = list(structured(in_space(meuse$x, meuse$y, kind = kind))), jacobian = jacobian)
  models <- list(residual = models$exponential, exponential = effect("exponential", corExp), gaussian = effect("gaussian", corGaus))
  dependence_case("spatial_nugget", '
data: ../../../../datasets/meuse.csv
response: log(zinc)
inference: asymptotic
models:
  residual:
    formula: ~ sqrt(dist)
    correlation: spatial(x, y)
  exponential: ~ sqrt(dist) + spatial(x, y)
  gaussian: ~ sqrt(dist) + spatial(x, y, kind = "gaussian")
', "nlme::gls with nugget = TRUE on sp::meuse. As a random effect the structure has a value for each row, and sigma is the root of the nugget", models)
})

local({
  wheat <- data_set("Wheat2", "nlme")
  f <- yield ~ variety
  fit <- function(kind, class, group = 1, form = ~ latitude + longitude) {
    normal(f, wheat, function(method, fit) gls(f, wheat, class(1.02 * fit$dependence[[1]], form), method = method), in_space(wheat$latitude, wheat$longitude, group, kind))
  }
  models <- list(field = fit("exponential", corExp), spherical = fit("spherical", corSpher),
                 blocks = fit("exponential", corExp, wheat$Block, ~ latitude + longitude | Block),
                 gaussian_blocks = fit("gaussian", corGaus, wheat$Block, ~ latitude + longitude | Block))
  dependence_case("spatial_groups", '
data:
  path: ../../../../datasets/Wheat2.csv
  rename: {north: latitude, east: longitude}
response: yield
inference: asymptotic
models:
  field:
    formula: ~ variety
    correlation: spatial(north, east)
  spherical:
    formula: ~ variety
    correlation: spatial(north, east, kind = "spherical")
  blocks:
    formula: ~ variety
    correlation: spatial(north, east | Block)
  gaussian_blocks:
    formula: ~ variety
    correlation: spatial(north, east | Block, kind = "gaussian")
', "nlme::gls on nlme::Wheat2, started beside the highest point of a profile over the range. Its latitude and longitude are distances within one
  field, so they are renamed. The spherical likelihood has maxima near 13.5, 21.2 and 27, and the middle one wins by 0.1 under ML and 0.3 under REML", models,
    estimates = expect_estimates(models, terms = "Intercept|BRULE|BUCKSKIN"))
})

local({
  set.seed(35)
  ponds <- data.frame(east = round(runif(70, 0, 20), 2), north = round(runif(70, 0, 20), 2), depth = round(rnorm(70), 2))
  field <- 0.7 * draw(in_space(ponds$east, ponds$north)$matrix(3))
  visited <- sample(rep(1:70, 2), 120)
  d <- cbind(pond = visited, ponds[visited, ], hours = sample(1:3, 120, TRUE))
  d$newts <- rpois(120, d$hours * exp(0.8 + 0.4 * d$depth + field[visited]))
  d <- transform(beside("spatial_counts", d), place = numFactor(east, north), all = factor(1))
  f <- newts ~ depth + offset(log(hours))
  models <- list(ponds = laplace(f, d, "poisson", list(intercepts(d$pond, "pond")), glmmTMB(update(f, ~ . + (1 | pond)), d, poisson)),
                 field = laplace(f, d, "poisson", list(structured(in_space(d$east, d$north))), glmmTMB(newts ~ depth + offset(log(hours)) + exp(place + 0 | all), d, poisson)))
  dependence_case("spatial_counts", "
data: data.csv
response: newts
family: poisson
inference: asymptotic
quadrature: 1
models:
  ponds: ~ depth + offset(log(hours)) + (1 | pond)
  field: ~ depth + offset(log(hours)) + spatial(east, north)
", "Simulated; glmmTMB's exp. Visits to one pond have the same coordinates, and so share its effect", models)
})

# Trees

KINDS <- c(brownian = "BM", pagel = "lambda", ou = "OUrandomRoot")
three_kinds <- function(f, d, tree) Map(function(kind, model) normal(f, d, phylolm_of(f, d, tree, model), on_tree(tree, d$species, kind)), names(KINDS), KINDS)
three_models <- function(formula, column) sprintf('inference: asymptotic
models:
  brownian:
    formula: %1$s
    correlation: phylo(%2$s, kind = "brownian")
  pagel:
    formula: %1$s
    correlation: phylo(%2$s)
  ou:
    formula: %1$s
    correlation: phylo(%2$s, kind = "ou")', formula, column)
saved_tree <- function(case, tree) {
  write.tree(tree, in_case(case, "tree.nwk"), digits = 12)
  read.tree(in_case(case, "tree.nwk"))
}
grown_tree <- function(n, depth) {
  tree <- rphylo(n, 1, 0)
  tree$tip.label <- sprintf("Avis_sp%03d", sample(n))
  tree$edge.length <- tree$edge.length * depth / max(node.depth.edgelength(tree))
  tree
}
trait <- function(tree, kind = "brownian", value = NULL) draw(on_tree(tree, tree$tip.label, kind)$matrix(value))

local({
  carnivora <- data_set("carnivora", "ape")
  tree <- compute.brlen(as.phylo(~ SuperFamily / Family / Genus / Species, carnivora), power = 0.5)
  tree$tip.label <- gsub(" ", "_", tree$tip.label)
  tree$node.label <- NULL
  tree$edge.length <- 55 * tree$edge.length
  tree <- saved_tree("phylo_newick", tree)
  d <- with(carnivora[!is.na(carnivora$GL), ], data.frame(species = gsub(" ", "_", Species), gestation = log(GL), mass = log(FW)))
  models <- three_kinds(gestation ~ mass, d, tree)
  used <- keep.tip(tree, d$species)
  confirm("gls", c(models$brownian$REML$loglik, models$pagel$REML$loglik), absolute = 1e-4,
          c(gls(gestation ~ mass, d, corBrownian(1, used, ~species))$logLik, gls(gestation ~ mass, d, corPagel(0.7, used, ~species))$logLik))
  dependence_case("phylo_newick", paste0("
data:
  path: ../../../../datasets/carnivora.csv
  tree: tree.nwk
  derive:
    gestation: log(GL)
    mass: log(FW)
", three_models("gestation ~ mass", "Species")), "phylolm, and nlme::gls with ape's structures, on ape::carnivora. The tree is the taxonomy, with
  polytomies and made-up branch lengths, 55 deep. Its names have underscores for the data's spaces, and species with no gestation length
  leave tips unused. alpha is in the units of the tree as it is written", models, estimates = expect_estimates(models, sigma = FALSE))
})

local({
  set.seed(36)
  tree <- grown_tree(70, 1)
  write.nexus(tree, file = in_case("phylo_nexus", "tree.nex"))
  writeLines(grep("R-package", readLines(in_case("phylo_nexus", "tree.nex")), value = TRUE, invert = TRUE), in_case("phylo_nexus", "tree.nex"))
  tree <- read.nexus(in_case("phylo_nexus", "tree.nex"))
  d <- data.frame(species = tree$tip.label, mass = round(trait(tree), 3), diet = sample(c("insects", "seeds"), 70, TRUE))
  d$wing <- round(2 + 0.6 * d$mass + 0.3 * (d$diet == "seeds") + 0.5 * trait(tree, "pagel", 0.75), 3)
  d <- beside("phylo_nexus", d[sample(70), ])
  f <- wing ~ mass + diet
  models <- three_kinds(f, d, tree)
  confirm("gls", models$ou$REML$loglik, gls(f, d, corMartins(3, tree, ~species))$logLik, absolute = 1e-4)
  dependence_case("phylo_nexus", paste0("data: {path: data.csv, tree: tree.nex}\n", three_models("wing ~ mass + diet", "species")),
                  "Simulated; phylolm, and nlme::gls with corMartins. The Nexus file numbers its tips in a TRANSLATE block, and the rows are in another
  order. The tree is 1 deep, so sigma is the sd of a species' residual", models)

  writeLines(sub("Avis_sp017", "Avis_sp917", readLines(in_case("phylo_nexus", "data.csv"))), in_case("refuse_species_not_in_tree", "data.csv"))
  saved_tree("refuse_species_not_in_tree", tree)
  refusal("refuse_species_not_in_tree", "
data: {path: data.csv, tree: tree.nwk}
models:
  mass:
    formula: wing ~ mass
    correlation: phylo(species)
", "One species of the data is not in the tree. phylolm drops its row with a warning; the message must name it", "sp917")
})

local({
  set.seed(37)
  tree <- rtree(80, tip.label = sprintf("strain_%02d", 1:80), br = function(n) round(runif(n, 0.01, 0.1), 4))
  tree <- saved_tree("phylo_not_ultrametric", tree)
  d <- data.frame(species = tree$tip.label, genome = round(rnorm(80), 3))
  d$growth <- round(1 + 0.3 * d$genome + trait(tree, "pagel", 0.8), 3)
  d <- beside("phylo_not_ultrametric", d[sample(80, 72), ])
  models <- three_kinds(growth ~ genome, d, tree)
  dependence_case("phylo_not_ultrametric", paste0("data: {path: data.csv, tree: tree.nwk}\n", three_models("growth ~ genome", "species")),
                  "Simulated; phylolm. Under brownian and pagel a tip's variance grows with its depth, which gls ignores unless it is given weights.
  Under ou every tip has the same variance, and the correlation is exp(-alpha distance)", models, estimates = expect_estimates(models, sigma = FALSE))
})

local({
  set.seed(38)
  tree <- saved_tree("phylo_repeated_rows", grown_tree(50, 30))
  tips <- sample(rep(sample(50, 44), 4), 140)
  d <- data.frame(species = gsub("_", " ", tree$tip.label[tips]), age = round(rnorm(140), 2))
  d$song <- round(4 + 0.3 * d$age + trait(tree)[tips] + rnorm(50, 0, 0.6)[tips] + rnorm(140, 0, 0.5), 3)
  d <- beside("phylo_repeated_rows", d)
  related <- structured(on_tree(tree, d$species))
  own <- intercepts(d$species, "species")
  fit <- function(formula, ...) normal(song ~ age, d, function(method, fit) lme4_on_tree(formula, d, tree, reml = method == "REML"), effects = list(...))
  models <- list(species = normal(song ~ age, d, function(method, ...) lme4::lmer(song ~ age + (1 | species), d, REML = method == "REML"), effects = list(own)),
                 tree = fit(song ~ age + (1 | tip), related), both = fit(song ~ age + (1 | tip) + (1 | species), related, own))
  dependence_case("phylo_repeated_rows", "
data: {path: data.csv, tree: tree.nwk}
response: song
inference: asymptotic
models:
  species: ~ age + (1 | species)
  tree: ~ age + phylo(species)
  both: ~ age + phylo(species) + (1 | species)
tests: [[species, both]]
", "Simulated; lme4, with the species' effects multiplied by a root of their covariance. The tree is 30 deep, and sd is for a depth of 1",
    models, expect_test(models, "species", "both", boundary = TRUE))
})

local({
  set.seed(39)
  tree <- saved_tree("phylo_binary", grown_tree(150, 12))
  d <- data.frame(species = tree$tip.label, mass = round(rnorm(150), 2))
  d$migrates <- rbinom(150, 1, plogis(0.2 + 0.9 * d$mass + 1.6 * trait(tree)))
  d <- beside("phylo_binary", d[sample(150), ])
  fit <- function(f) laplace(f, d, "binomial", list(structured(on_tree(tree, d$species))), lme4_on_tree(update(f, ~ . + (1 | tip)), d, tree, binomial))
  dependence_case("phylo_binary", "
data: {path: data.csv, tree: tree.nwk}
response: migrates
family: binomial
inference: asymptotic
quadrature: 1
sample_size: rows
models:
  null: ~ 1 + phylo(species)
  mass: ~ mass + phylo(species)
", "Simulated; Laplace's method written out, and lme4 with a root of the tree's covariance. Each species has one 0/1 row: the tree identifies
  the sd, where (1 | species) could not", list(null = fit(migrates ~ 1), mass = fit(migrates ~ mass)))
})

# Ranking by the restricted likelihood

local({
  d <- transform(data_set("Orthodont", "nlme"), visit = (age - 8) / 2)
  f <- distance ~ visit * Sex
  both <- function(random, bars) function(method, ...) {
    fit <- lme(f, d, random, method = method, control = careful_lme)
    confirm("lme and lmer", fit$logLik, c(logLik(lme4::lmer(update(f, bars), d, REML = method == "REML"))), absolute = 1e-4)
    fit
  }
  children <- list(intercepts(d$Subject, "Subject"))
  fit <- function(...) normal(f, d, ..., methods = "REML")
  models <- list(independent = fit(function(...) gls(f, d)), intercepts = fit(both(~ 1 | Subject, ~ . + (1 | Subject)), effects = children),
                 slopes = fit(both(~ visit | Subject, ~ . + (visit | Subject)), effects = list(slopes(d$Subject, "Subject", d$visit, "visit"))),
                 series = fit(function(...) gls(f, d, corAR1(form = ~ visit | Subject)), in_time(d$visit, d$Subject)),
                 by_sex = fit(function(...) lme(f, d, ~ 1 | Subject, weights = varIdent(form = ~ 1 | Sex)), effects = children, dispersion = ~Sex))
  head <- "
data:
  path: ../../../../datasets/Orthodont.csv
  derive:
    visit: (age - 8) / 2
response: distance
rank: {likelihood: reml}
"
  dependence_case("reml_ranking", paste0(head, "inference: asymptotic
sample_size: rows
models:
  independent: ~ visit * Sex
  intercepts: ~ visit * Sex + (1 | Subject)
  slopes: ~ visit * Sex + (visit | Subject)
  series:
    formula: ~ visit * Sex
    correlation: ar1(visit | Subject)
  by_sex:
    formula: ~ visit * Sex + (1 | Subject)
    dispersion: ~ Sex
"), "nlme::gls, lme and lme4::lmer by REML on nlme::Orthodont. The plain linear model has its restricted likelihood too. df counts the
  coefficients, and the n of AICc and BIC is the rows, as in lme4; nlme's BIC takes n - p", models, ranked = "REML")
  refusal("refuse_reml_fixed_terms", paste0(head, "models:
  age: ~ visit + (1 | Subject)
  sex: ~ visit + Sex + (1 | Subject)
"), "Restricted likelihoods of different fixed terms cannot be compared", c("reml", "fixed"))
})

# Known variances

local({
  d <- transform(data_set("dat.bcg", "metadat"), latitude = (ablat - 33) / 10)
  d <- as.data.frame(metafor::escalc("RR", tpos, tneg, cpos, cneg, data = d))
  d$yi <- c(d$yi)
  fit <- function(f, random = TRUE) normal(f, d, se = sqrt(d$vi), effects = if (random) list(intercepts(d$trial, "trial")), methods = c("ML", if (random) "REML"),
    function(method, ...) metafor::rma(f, vi, data = d, method = if (random) method else "EE", control = list(REMLf = FALSE, threshold = 1e-10)))
  models <- list(common = fit(yi ~ 1, FALSE), random = fit(yi ~ 1), latitude = fit(yi ~ latitude))
  wald <- with(metafor::rma(yi ~ latitude, vi, data = d), data.frame(model = "latitude", part = "mean", term = c("(Intercept)", "latitude"), conf_low = ci.lb, conf_high = ci.ub))
  dependence_case("meta_analysis", "
data:
  path: ../../../../datasets/dat.bcg.csv
  derive:
    log_ratio: log((tpos / (tpos + tneg)) / (cpos / (cpos + cneg)))
    se: sqrt(1 / tpos - 1 / (tpos + tneg) + 1 / cpos - 1 / (cpos + cneg))
    latitude: (ablat - 33) / 10
response: log_ratio
inference: asymptotic
models:
  common:
    formula: ~ 1
    dispersion: ~ 0 + offset(log(se))
  random:
    formula: ~ 1 + (1 | trial)
    dispersion: ~ 0 + offset(log(se))
  latitude:
    formula: ~ latitude + (1 | trial)
    dispersion: ~ 0 + offset(log(se))
tests: [[common, random]]
", "metafor::rma on metadat::dat.bcg: ranks by ML, estimates by REML, limits by z. The sd of trial is tau, and no sigma is counted in df", models,
    expect_test(models, "common", "random", boundary = TRUE), expect("coefficients", c("model", "part", "term"), wald, list(default = c(0, 0.003))))
})

# Refusals

local({
  set.seed(40)
  d <- expand.grid(year = 2001:2010, lake = c("Arrow", "Birch", "Crane"))
  d$pike <- rpois(30, 9)
  beside("refuse_correlated_counts", d)
  refusal("refuse_correlated_counts", "
data: data.csv
models:
  trend:
    formula: pike ~ year
    family: poisson
    correlation: ar1(year | lake)
", "A count has no residual to correlate: the structure belongs in its formula", c("correlation", "poisson"))
  d$year[d$lake == "Birch" & d$year == 2007] <- 2006
  beside("refuse_repeated_time", d)
  refusal("refuse_repeated_time", "
data: data.csv
models:
  trend:
    formula: pike ~ year
    correlation: ar1(year | lake)
", "Two rows of one series at one time would have the same residual, and nlme refuses them too. The message must say where they are", c("Birch", "2006"))
})
