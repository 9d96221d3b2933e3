# Traps: small simulated cases, one for each way that regression tools have given a wrong or misleading answer.
source("make/common.R")
options(scipen = 100)

# Functions --------------------------------------------------------------------------------------------------------

tight <- glm.control(epsilon = 1e-12, maxit = 500)
put <- function(case, data, file = "data.csv") keep(data, file.path("cases/traps", case, file))
trap <- function(case, spec, source, ...) write_case(file.path("traps", case), spec, source, ...)

# A GLM is fitted twice, because glm() takes its standard errors from the step before the last.
fit <- function(formula, data, family = gaussian(), weights = NULL, start = NULL) {
  args <- Filter(Negate(is.null), list(formula = formula, data = data, weights = weights))
  if (identical(family, "negbin")) return(do.call(MASS::glm.nb, c(args, list(control = tight))))
  if (family$family == "gaussian" && family$link == "identity") return(do.call("lm", args))
  args <- c(args, list(family = family, control = tight))
  first <- coef(do.call("glm", c(args, list(start = start))))
  do.call("glm", c(args, list(start = if (length(first)) replace(first, is.na(first), 0))))
}
fit_all <- function(formulas, ...) lapply(formulas, fit, ...)

# Every subset of `terms` that respects marginality, named as glmflow names it.
subsets <- function(response, terms, always = NULL) {
  picks <- lapply(seq_len(2^length(terms)) - 1, function(i) terms[bitwAnd(i, 2^(seq_along(terms) - 1)) > 0])
  parts <- strsplit(terms, ":", fixed = TRUE)
  below <- function(term) terms[vapply(parts, function(p) all(p %in% parts[[match(term, terms)]]), NA)]
  picks <- Filter(function(pick) all(unlist(lapply(pick, below)) %in% pick), picks)
  sides <- vapply(picks, function(pick) if (length(pick)) paste(pick, collapse = " + ") else "1", "")
  setNames(lapply(sides, function(side) reformulate(c(side, always), response)), sides)
}

loglik <- function(m) {
  if (family(m)$family != "Gamma") return(as.numeric(logLik(m)))
  shape <- MASS::gamma.shape(m, it.lim = 100, eps.max = 1e-10)$alpha
  sum(dgamma(m$y, shape, shape / fitted(m), log = TRUE))
}
parameters <- function(m) attr(logLik(m), "df")
ranked <- function(models, n, jacobian = 0) {
  ranking_rows(vapply(models, loglik, 0) + jacobian, vapply(models, parameters, 0), n)
}

loose <- list(default = c(1e-4, 1e-6), p_value = c(2e-3, 1e-10))
rank_tolerance <- function(loglik = 1e-4) list(default = c(0, 4 * loglik), loglik = c(0, loglik), weight = c(0, loglik))
ranking <- function(rows, columns = c("n", "df", "loglik", "AICc", "weight"), loglik = 1e-4, count = nrow(rows)) {
  expect("ranking", "model", rows[c("model", columns)], rank_tolerance(loglik), count)
}

coefs <- function(models, tolerance = loose, columns = c("estimate", "std_error"), ...) {
  rows <- do.call(rbind, lapply(names(models), function(name) {
    table <- coef(summary(models[[name]]))
    data.frame(model = name, term = rownames(table), estimate = table[, 1], std_error = table[, 2], p_value = table[, 4])
  }))
  expect("coefficients", c("model", "part", "term"), cbind(part = "mean", rows[c("model", "term", columns)]), tolerance, ...)
}

# `...` are c(reduced, full) pairs. The p-value is the F test where the dispersion is estimated.
tests <- function(models, ..., absent = NULL) {
  rows <- do.call(rbind, lapply(list(...), function(pair) {
    a <- models[[pair[1]]]
    b <- models[[pair[2]]]
    df <- parameters(b) - parameters(a)
    chisq <- 2 * (loglik(b) - loglik(a))
    p <- if (family(b)$family %in% c("gaussian", "Gamma")) anova(a, b, test = "F")[2, "Pr(>F)"] else pchisq(chisq, df, lower.tail = FALSE)
    data.frame(reduced = pair[1], full = pair[2], df = df, chisq = chisq, p_value = p)
  }))
  expect("tests", c("reduced", "full"), rows, c(loose, list(chisq = c(0, 4e-4))), absent = absent)
}

akaike <- function(models) as.numeric(MuMIn::Weights(vapply(models, MuMIn::AICc, 0)))
one_spelling <- function(terms) vapply(strsplit(terms, ":", fixed = TRUE), function(p) paste(sort(p), collapse = ":"), "")

# MuMIn::model.avg's table, built with its par.avg.
averaged <- function(models) {
  weight <- akaike(models)
  tables <- lapply(models, function(m) `rownames<-`(coef(summary(m)), one_spelling(rownames(coef(summary(m))))))
  rows <- do.call(rbind, lapply(unique(unlist(lapply(tables, rownames))), function(term) {
    has <- vapply(tables, function(table) term %in% rownames(table), NA)
    column <- function(j) vapply(tables, function(table) if (term %in% rownames(table)) table[term, j] else 0, 0)
    both <- rbind(MuMIn::par.avg(column(1), column(2), weight), MuMIn::par.avg(column(1)[has], column(2)[has], weight[has]))
    data.frame(kind = c("full", "conditional"), term = term, estimate = both[, "Coefficient"], std_error = both[, "SE"])
  }))
  expect("averaged", c("kind", "term"), rows, list(default = c(5e-4, 1e-6)), nrow(rows))
}

importance <- function(models) {
  labels <- lapply(models, function(m) one_spelling(attr(terms(m), "term.labels")))
  rows <- do.call(rbind, lapply(unique(unlist(labels)), function(term) {
    has <- vapply(labels, function(label) term %in% label, NA)
    data.frame(term = term, sum_of_weights = sum(akaike(models)[has]), n_models = sum(has))
  }))
  expect("importance", "term", rows, list(default = c(0, 1e-4)))
}

predicted <- function(models, new) {
  do.call(rbind, lapply(names(models), function(name) {
    data.frame(model = name, row = seq_len(nrow(new)), estimate = as.numeric(predict(models[[name]], new, type = "response")))
  }))
}
predictions <- function(rows) expect("predictions", c("model", "row"), rows, loose)
as_rows <- function(frame) lapply(seq_len(nrow(frame)), function(i) as.list(frame[i, ]))

# Cases ------------------------------------------------------------------------------------------------------------

local({
  set.seed(101)
  d <- data.frame(depth = round(runif(70, 1, 9), 1), ph = round(rnorm(70, 7, 0.6), 2), flow = round(rexp(70), 2))
  d$snails <- rpois(70, exp(0.8 + 0.14 * d$depth))
  d$remarks <- ifelse(runif(70) < 0.15, "windy", NA)
  d$ph[c(3, 11, 19, 20, 42, 57, 66)] <- NA
  d$flow[c(5, 11, 30, 31, 48)] <- NA
  d$snails[70] <- NA
  d <- na.omit(put("missing-rows", d)[c("snails", "depth", "ph", "flow")])
  m <- fit_all(list(null = snails ~ 1, depth = snails ~ depth, ph = snails ~ depth + ph, flow = snails ~ depth + flow), d, poisson())
  trap("missing-rows", "
title: Each candidate lacks different rows, and an unused column is nearly empty
data: data.csv
family: poisson
models:
  null: snails ~ 1
  depth: snails ~ depth
  ph: snails ~ depth + ph
  flow: snails ~ depth + flow
tests: [[null, depth], [depth, ph]]
", "glm on the rows that are complete in the four columns used",
    ranking(ranked(m, nrow(d))), tests(m, c("null", "depth"), c("depth", "ph")), coefs(m["depth"]))
})

local({
  set.seed(102)
  d <- data.frame(length = round(runif(50, 10, 30), 1), age = sample(1:6, 50, TRUE))
  d$mass <- round(exp(3 + 0.05 * d$length + rnorm(50, 0, 0.22)), 1)
  d <- put("log-response", d)
  y <- d$mass
  m <- list(raw = fit(mass ~ length, d), logged = fit(log(mass) ~ length, d), root = fit(sqrt(mass) ~ length, d),
            tens = fit(log10(mass) ~ length + age, d), lognormal = fit(log(mass) ~ log(length), d),
            gamma = fit(mass ~ length, d, Gamma("log")))
  jacobian <- c(0, -sum(log(y)), -sum(log(2 * sqrt(y))), -sum(log(y * log(10))), -sum(log(y)), 0)
  trap("log-response", "
title: Transformed responses beside the raw one
data: data.csv
family: gaussian
models:
  raw: mass ~ length
  logged: log(mass) ~ length
  root: sqrt(mass) ~ length
  tens: log10(mass) ~ length + age
  lognormal: {formula: mass ~ log(length), family: lognormal}
  gamma: {formula: mass ~ length, family: gamma, link: log}
", "lm plus the log Jacobian; glm with MASS::gamma.shape; sigma and shape count in df",
    ranking(cbind(ranked(m, 50, jacobian), set = 1), c("set", "df", "loglik", "AICc", "weight")), coefs(m[c("tens", "gamma")]),
    expect("tests", c("reduced", "full"), list(), absent = list(list(reduced = "raw", full = "tens"))))
})

local({
  set.seed(103)
  d <- data.frame(nights = sample(2:40, 60, TRUE), cover = round(runif(60), 2), moon = round(runif(60), 2))
  d$road <- round(d$nights / 10 + rnorm(60, 0, 0.6), 2) # follows effort, so it wins wherever the offset is lost
  d$voles <- rpois(60, d$nights * exp(-1.6 + 0.7 * d$cover))
  d <- put("offset-in-dredge", d)
  new <- put("offset-in-dredge", data.frame(nights = c(1, 10, 100), cover = 0.5, moon = 0.5, road = 2), "new.csv")
  m <- fit_all(subsets("voles", c("cover", "moon", "road"), "offset(log(nights))"), d, poisson())
  rows <- ranked(m, 60)
  best <- rows$model[1]
  trap("offset-in-dredge", "
title: The offset stays in every subset, in the null deviance and in predictions
data: data.csv
family: poisson
dredge:
  formula: voles ~ cover + moon + road + offset(log(nights))
predict: new.csv
", "glm, each subset with the offset; MuMIn::par.avg and summed weights",
    ranking(rows), averaged(m), importance(m), predictions(predicted(m[best], new)),
    expect("fit", "model", data.frame(model = best, deviance = deviance(m[[best]]), null_deviance = m[[best]]$null.deviance), loose))
})

local({
  set.seed(104)
  d <- data.frame(sand = sample(20:60, 40, TRUE), silt = sample(10:35, 40, TRUE), rain = round(rnorm(40, 70, 12)))
  d$clay <- 100 - d$sand - d$silt
  d$height <- round(30 - 0.15 * d$sand + 0.08 * d$rain + rnorm(40, 0, 2), 1)
  d <- put("aliased-column", d)
  m <- fit_all(list(sand = height ~ sand, rain = height ~ sand + rain, soil = height ~ sand + silt + clay + rain), d)
  trap("aliased-column", "
title: Three shares that sum to 100
data: data.csv
family: gaussian
models:
  sand: height ~ sand
  rain: height ~ sand + rain
  soil: height ~ sand + silt + clay + rain
tests: [[rain, soil]]
", "lm, which drops the last aliased column (clay)",
    ranking(ranked(m, 40)), tests(m, c("rain", "soil")), coefs(m["soil"], columns = c("estimate", "std_error", "p_value")))
})

local({
  set.seed(105)
  d <- expand.grid(shore = c("high", "low", "mid"), rock = c("chalk", "granite", "slate"), quadrat = 1:7)
  d <- d[!(d$shore == "mid" & d$rock == "granite"), ]
  d$limpets <- rpois(nrow(d), exp(1.6 + 0.4 * (d$shore == "low") + 0.5 * (d$shore == "low" & d$rock == "slate")))
  d <- put("empty-cell", d)
  m <- fit_all(list(shore = limpets ~ shore, added = limpets ~ shore + rock, crossed = limpets ~ shore * rock), d, poisson())
  trap("empty-cell", "
title: One combination of two factors was never sampled
data: data.csv
family: poisson
models:
  shore: limpets ~ shore
  added: limpets ~ shore + rock
  crossed: limpets ~ shore * rock
tests: [[added, crossed]]
", "glm; the interaction has 3 degrees of freedom, not 4",
    ranking(ranked(m, nrow(d))), tests(m, c("added", "crossed")), coefs(m["crossed"]))
})

local({
  set.seed(106)
  d <- data.frame(site = rep(c("bog", "fen", "heath"), each = 16))
  d$bred <- c(rbinom(16, 1, 0.55), rbinom(16, 1, 0.7), rep(0, 16))
  d$weight <- round(ifelse(d$bred == 1, runif(48, 21, 30), runif(48, 12, 20)), 1)
  d$food <- round(rnorm(48, 1.5 * d$bred), 2)
  d$food[which(d$bred == 1)[1]] <- 60 # a fitted probability of 1 to machine precision, with no separation
  d <- put("separation", d)
  food <- suppressWarnings(fit(bred ~ food, d, binomial()))
  others <- fit(bred ~ site, droplevels(d[d$site != "heath", ]), binomial())
  trap("separation", "
title: Complete separation, a level with no successes, and a false alarm
data: data.csv
family: binomial
models:
  null: bred ~ 1
  complete: bred ~ weight
  partial: bred ~ site
  outlier: bred ~ food
", "glm; a separated model's log-likelihood is its supremum",
    ranking(data.frame(model = c("null", "complete", "partial", "outlier"), df = c(1, 2, 3, 2),
                       loglik = c(loglik(fit(bred ~ 1, d, binomial())), 0, loglik(others), loglik(food)),
                       status = c("ok", "separated", "separated", "ok")), c("df", "loglik", "status"), loglik = 0.01),
    coefs(list(outlier = food)))
})

local({
  set.seed(107)
  d <- expand.grid(added = c("None", "Na", "K", "null"), fenced = c("no", "yes"), lamp = c("on", "off"), plot = 1:3,
                   stringsAsFactors = FALSE)
  d$cover <- round(40 + 6 * (d$added == "K") - 4 * (d$added == "Na") + 5 * (d$fenced == "yes") + rnorm(48, 0, 4), 1)
  d$added[c(7, 22)] <- NA
  d <- na.omit(put("level-named-none", d))
  d <- transform(d, added = factor(added, c("None", "Na", "K", "null")), fenced = factor(fenced, c("yes", "no")),
                 lamp = factor(lamp, c("on", "off")))
  m <- fit_all(list(null = cover ~ 1, no = cover ~ added, on = cover ~ added + fenced + lamp), d)
  trap("level-named-none", "
title: Levels and names that readers of CSV and YAML take for missing, true or false
data:
  path: data.csv
  factors:
    added: [None, Na, K, null]
    fenced: [yes, no]
    lamp: [on, off]
family: gaussian
models:
  null: cover ~ 1
  no: cover ~ added
  on: cover ~ added + fenced + lamp
", "lm; only the two cells that say NA are missing", ranking(ranked(m, 46)), coefs(m["on"]))
})

local({
  set.seed(108)
  d <- expand.grid(dose = c(10, 0.5, 100, 2), block = 1:3, tree = c("Birch", "alder", "Oak", "elm"), stringsAsFactors = FALSE)
  d$galls <- rpois(48, exp(2.4 - 0.2 * log(d$dose) + 0.3 * (d$tree == "Oak") + 0.2 * (d$block == 2)))
  d$block[9] <- NA # turns an integer column into floats in pandas
  d <- na.omit(put("level-order", d))
  d <- transform(d, block = factor(block, c(3, 1, 2)), tree = factor(tree, c("alder", "Birch", "elm", "Oak")))
  m <- fit_all(list(line = galls ~ dose + block + tree, steps = galls ~ factor(dose) + block + tree), d, poisson())
  trap("level-order", "
title: Numbers as levels, and levels in mixed case
data:
  path: data.csv
  factors: {block: [3, 1, 2]}
family: poisson
models:
  line: galls ~ dose + block + tree
  steps: galls ~ factor(dose) + block + tree
tests: [[line, steps]]
", "glm, with the baselines 0.5, 3 and alder", ranking(ranked(m, 47)), coefs(m["steps"]), tests(m, c("line", "steps")))
})

local({
  set.seed(109)
  d <- data.frame(area = round(runif(60, 2e8, 9e9)), mercury = signif(runif(60, 1e-9, 8e-9), 3))
  d$species <- rpois(60, exp(2 + 9e-11 * d$area - 7e7 * d$mercury))
  d <- put("extreme-scales", d)
  m <- fit_all(list(area = species ~ area, mercury = species ~ mercury, both = species ~ area + mercury), d, poisson())
  trap("extreme-scales", "
title: One predictor near 1e9 and one near 1e-9
data: data.csv
family: poisson
models:
  area: species ~ area
  mercury: species ~ mercury
  both: species ~ area + mercury
", "glm", ranking(cbind(ranked(m, 60), status = "ok"), c("df", "loglik", "AICc", "weight", "status")),
    coefs(m, list(default = c(1e-4, 0))))
})

local({
  set.seed(110)
  d <- data.frame(year = rep(1996:2023, each = 2))
  d$pairs <- rpois(56, exp(3.4 + 0.01 * (d$year - 2010) - 0.003 * (d$year - 2010)^2))
  d <- put("year-squared", d)
  m <- fit_all(list(line = pairs ~ year, curve = pairs ~ year + I(year^2), cubic = pairs ~ poly(year, 3)), d, poisson())
  trap("year-squared", "
title: Calendar year and its square are nearly collinear, but not aliased
data: data.csv
family: poisson
models:
  line: pairs ~ year
  curve: pairs ~ year + I(year^2)
  cubic: pairs ~ poly(year, 3)
tests: [[line, curve], [curve, cubic]]
", "glm", ranking(cbind(ranked(m, 56), status = "ok"), c("df", "loglik", "AICc", "weight", "status")),
    coefs(m["curve"], list(default = c(5e-4, 0))), tests(m, c("line", "curve"), c("curve", "cubic")))
})

local({
  set.seed(111)
  d <- data.frame(condition = round(rnorm(60), 2))
  d$eggs <- rbinom(60, 8, plogis(0.3 + 0.4 * d$condition)) # less variable than a Poisson count
  d <- put("theta-infinite", d)
  m <- fit(eggs ~ condition, d, poisson())
  stopifnot(sum((d$eggs - fitted(m))^2 - d$eggs) < 0)
  rows <- as_rows(ranking_rows(c(poisson = loglik(m), negbin = loglik(m)), c(2, 3), 60)[c("model", "df", "loglik", "weight")])
  rows[[2]]$status <- list(one_of = c("ok", "singular"))
  trap("theta-infinite", "
title: Underdispersed counts send theta to infinity
data: data.csv
models:
  poisson: {formula: eggs ~ condition, family: poisson}
  negbin: {formula: eggs ~ condition, family: negbin}
tests: [[poisson, negbin]]
", "glm: the negative binomial's maximum is the Poisson fit, and theta still counts in df",
    expect("ranking", "model", rows, rank_tolerance(5e-3), 2), coefs(list(negbin = m), list(default = c(1e-3, 1e-5))),
    expect("tests", c("reduced", "full"), list(list(reduced = "poisson", full = "negbin", df = 1,
           chisq = list(min = 0, max = 0.01), p_value = list(min = 0.45, max = 1)))))
})

local({
  set.seed(112)
  d <- data.frame(birds = sample(1:25, 36, TRUE), latitude = round(runif(36, 45, 65), 1), island = rbinom(36, 1, 0.4))
  d$wing <- round(60 + 0.25 * d$latitude + rnorm(36, 0, 4 / sqrt(d$birds)), 2)
  d <- put("prior-weights", d)
  m <- list(equal = fit(wing ~ latitude, d), weighted = fit(wing ~ latitude, d, weights = d$birds),
            island = fit(wing ~ latitude + island, d, weights = d$birds),
            rooted = fit(wing ~ latitude, d, weights = 1000 * sqrt(d$birds)))
  trap("prior-weights", "
title: Gaussian weights are precisions, so they do not add rows and their unit does not matter
data: data.csv
family: gaussian
models:
  equal: wing ~ latitude
  weighted: {formula: wing ~ latitude, weights: birds}
  island: {formula: wing ~ latitude + island, weights: birds}
  rooted: {formula: wing ~ latitude, weights: 1000 * sqrt(birds)}
tests: [[weighted, island]]
", "lm with weights; candidates with different weights are not nested",
    ranking(ranked(m, 36)), coefs(m[c("weighted", "rooted")]),
    tests(m, c("weighted", "island"), absent = list(list(reduced = "equal", full = "island"))))
})

local({
  set.seed(113)
  d <- data.frame(light = round(runif(24, 5, 90)), quality = sample(c(0.5, 1, 2), 24, TRUE))
  d$growth <- round(2 + 0.02 * d$light + rnorm(24, 0, 0.8), 2)
  d$quality[c(2, 9, 10, 17, 23)] <- 0
  d$growth[9] <- 99
  d <- put("zero-weights", d)
  m <- fit_all(list(null = growth ~ 1, light = growth ~ light), d, weights = d$quality)
  trap("zero-weights", "
title: Rows of weight zero are not observations
data: data.csv
family: gaussian
weights: quality
models:
  null: growth ~ 1
  light: growth ~ light
tests: [[null, light]]
", "lm and nobs with weights (glm gives a log-likelihood of -Inf here)",
    ranking(ranked(m, nobs(m$light)), c("n", "df", "loglik", "AICc", "BIC", "weight")),
    coefs(m["light"], columns = c("estimate", "std_error", "p_value")), tests(m, c("null", "light")))
})

local({
  set.seed(114)
  d <- data.frame(shade = round(runif(26), 2), sown = sample(4:20, 26, TRUE))
  d$sown[c(4, 5, 13, 18, 21, 26)] <- 0
  d$sprouted <- rbinom(26, d$sown, plogis(0.4 - 0.9 * d$shade))
  d <- put("zero-trials", d)
  m <- fit_all(list(null = cbind(sprouted, sown - sprouted) ~ 1, shade = cbind(sprouted, sown - sprouted) ~ shade), d, binomial())
  trap("zero-trials", "
title: Pots with no seeds are not observations
data: data.csv
family: binomial
models:
  null: cbind(sprouted, sown - sprouted) ~ 1
  shade: cbind(sprouted, sown - sprouted) ~ shade
", "glm, with n from nobs() (MuMIn::AICc counts the empty rows)",
    ranking(ranked(m, nobs(m$shade)), c("n", "df", "loglik", "AICc", "BIC", "weight")), coefs(m["shade"]),
    expect("fit", "model", data.frame(model = "shade", deviance = deviance(m$shade), df_residual = df.residual(m$shade)), loose))
})

local({
  set.seed(115)
  d <- data.frame(sex = rep(c("female", "male"), 30), size = round(rnorm(60), 2), heat = round(rnorm(60), 2))
  d$speed <- round(5 + 0.6 * d$size + 0.5 * (d$sex == "male") * (1 + d$size) + 0.2 * d$heat + rnorm(60), 2)
  d <- put("interaction-order", d)
  m <- fit_all(list(added = speed ~ sex + size, one = speed ~ sex * size, other = speed ~ heat + size * sex), d)
  trap("interaction-order", "
title: a:b in one candidate and b:a in another are one term
data: data.csv
family: gaussian
models:
  added: speed ~ sex + size
  one: speed ~ sex * size
  other: speed ~ heat + size * sex
tests: [[one, other]]
", "lm; MuMIn::par.avg and summed weights", ranking(ranked(m, 60)), averaged(m), importance(m), tests(m, c("one", "other")))
})

local({
  set.seed(116)
  d <- data.frame(a = round(rnorm(7), 2), b = round(rnorm(7), 2), c = round(rnorm(7), 2), d = round(rnorm(7), 2), e = round(rnorm(7), 2))
  d$y <- round(3 + 1.2 * d$a + rnorm(7, 0, 0.6), 2)
  d <- put("too-few-rows", d)
  m <- fit_all(subsets("y", letters[1:5]), d)
  room <- 7 - vapply(m, parameters, 0) - 1 > 0
  rows <- c(as_rows(ranked(m[room], 7)[c("model", "df", "AICc", "weight")]),
            lapply(names(m)[!room], function(name) list(model = name, status = "too_few_rows", weight = list(one_of = list(NULL, 0)))))
  trap("too-few-rows", "
title: AICc's correction is infinite or negative for the largest subsets
data: data.csv
family: gaussian
dredge:
  formula: y ~ a + b + c + d + e
", "lm and MuMIn over the subsets with n - df - 1 > 0 (MuMIn itself ranks the largest first)",
    expect("ranking", "model", rows, rank_tolerance(), 32), importance(m[room]))
})

local({
  set.seed(117)
  d <- data.frame(class = rep(c("adult", "young"), 25), lambda = round(runif(50, 0.8, 1.3), 2), C = round(runif(50, 30, 50), 1),
                  I = round(runif(50, 1, 4), 1), log = sample(1:20, 50, TRUE), weights = round(rnorm(50, 20, 3), 1),
                  Intercept = round(rnorm(50), 2), T = round(rnorm(50, 12, 3), 1))
  d$yield <- round(2 + (d$class == "young") + 3 * d$lambda + 0.1 * d$C + 0.2 * d$I^2 + log(d$log) + rnorm(50), 2)
  d <- put("reserved-names", d)
  m <- fit_all(list(plain = yield ~ class + lambda + C + I + log + weights + Intercept + T,
                    called = yield ~ class + lambda + C + I(I^2) + log(log)), d)
  trap("reserved-names", "
title: Columns named like keywords and functions
data: data.csv
family: gaussian
models:
  plain: yield ~ class + lambda + C + I + log + weights + Intercept + T
  called: yield ~ class + lambda + C + I(I^2) + log(log)
", "lm", ranking(ranked(m, 50)), coefs(m))
})

local({
  set.seed(118)
  d <- data.frame(`Water temp (°C)` = round(runif(44, 6, 22), 1), `% cover` = sample(5:95, 44, TRUE), `2nd visit` = rep(c("dry", "light rain"), 22),
                  `pool-depth` = round(runif(44, 0.2, 2), 2), no.of.fish = rpois(44, 3), check.names = FALSE)
  d$`Larvae / dip` <- rpois(44, exp(0.9 + 0.07 * d[[1]] + 0.3 * (d[[3]] == "dry")))
  d <- put("awkward-names", d)
  m <- fit_all(list(small = `Larvae / dip` ~ `Water temp (°C)`,
                    large = `Larvae / dip` ~ `Water temp (°C)` + `% cover` + `2nd visit` + log(`pool-depth`) + no.of.fish), d, poisson())
  trap("awkward-names", "
title: Spaces, units and operators in column names
data: data.csv
family: poisson
models:
  small: '`Larvae / dip` ~ `Water temp (°C)`'
  large: '`Larvae / dip` ~ `Water temp (°C)` + `% cover` + `2nd visit` + log(`pool-depth`) + no.of.fish'
", "glm, which keeps the backticks in coefficient names", ranking(ranked(m, 44)), coefs(m["large"]))
})

local({
  set.seed(119)
  d <- data.frame(x = sample(1:12, 45, TRUE), z = sample(1:5, 45, TRUE))
  d$y <- round(1 + 1.1 * d$x - 0.07 * d$x^2 + 0.3 * d$z + rnorm(45), 2)
  d <- put("caret", d)
  m <- fit_all(list(bare = y ~ x + x^2, square = y ~ x + I(x^2), crossed = y ~ (x + z)^2, summed = y ~ I((x + z)^2),
                    signs = y ~ x + I(-x^2) + I(z^-1)), d)
  trap("caret", "
title: A caret crosses terms outside I() and is a power inside it
data: data.csv
family: gaussian
models:
  bare: y ~ x + x^2
  square: y ~ x + I(x^2)
  crossed: y ~ (x + z)^2
  summed: y ~ I((x + z)^2)
  signs: y ~ x + I(-x^2) + I(z^-1)
", "lm: x^2 outside I() is x", ranking(ranked(m, 45)), coefs(m[c("bare", "square", "signs")]))
})

local({
  set.seed(120)
  d <- data.frame(altitude = round(runif(60, 200, 1800)), slope = round(runif(60, 0, 35)), rain = round(rnorm(60, 900, 150)),
                  aspect = rep(c("east", "north", "south"), 20))
  d$plants <- rpois(60, exp(2.6 - ((d$altitude - 900) / 900)^2 + 0.01 * d$slope + 0.3 * (d$aspect == "south") + (d$rain - 900) / 900))
  d <- put("predict-new-rows", d)
  new <- put("predict-new-rows", data.frame(aspect = c("south", "north"), rain = c(1100, 1250), slope = c(30, 34), altitude = c(1500, 1700)), "new.csv")
  centre <- mean(d$rain)
  d$rain_c <- d$rain - centre
  new$rain_c <- new$rain - centre
  m <- fit_all(list(basis = plants ~ poly(altitude, 2) + scale(slope) + aspect,
                    derived = plants ~ poly(altitude, 2) + rain_c + aspect), d, poisson())
  trap("predict-new-rows", "
title: New rows take their basis, centres and levels from the fitted data
data:
  path: data.csv
  derive:
    rain_c: rain - mean(rain)
family: poisson
models:
  basis: plants ~ poly(altitude, 2) + scale(slope) + aspect
  derived: plants ~ poly(altitude, 2) + rain_c + aspect
predict: new.csv
report: {detail: all}
", "glm and predict; rain_c of a new row is centred on the mean of the data", coefs(m["basis"]), predictions(predicted(m, new)))
})

local({
  set.seed(121)
  d <- data.frame(mass = round(rnorm(70, 20, 3), 1), ringed = runif(70) < 0.5)
  lived <- runif(70) < plogis(-7 + 0.35 * d$mass + 0.5 * d$ringed)
  lived[1] <- TRUE
  d <- put("success-level", cbind(d, returned = lived, fate = ifelse(lived, "alive", "dead"), outcome = ifelse(lived, "alive", "dead")))
  d$outcome <- factor(d$outcome, c("dead", "alive"))
  m <- fit_all(list(logical = returned ~ mass + ringed, text = fate ~ mass + ringed, declared = outcome ~ mass + ringed), d, binomial())
  trap("success-level", "
title: The second level is the success, whatever comes first in the file
data:
  path: data.csv
  factors: {outcome: [dead, alive]}
family: binomial
models:
  logical: returned ~ mass + ringed
  text: fate ~ mass + ringed
  declared: outcome ~ mass + ringed
", "glm", ranking(ranked(m, 70), c("df", "loglik")), coefs(m))
})

local({
  set.seed(122)
  d <- data.frame(days = rep(seq(0, 55, 5), 3))
  d$litter <- pmax(0, round(10 * exp(-0.06 * d$days) + rnorm(36, 0, 0.7), 1))
  d <- put("log-link-zeros", d)
  stopifnot(any(d$litter == 0))
  m <- list(line = fit(litter ~ days, d), decay = fit(litter ~ days, d, gaussian("log"), start = c(2, -0.05)))
  trap("log-link-zeros", "
title: A log link needs a positive mean, not a positive response
data: data.csv
family: gaussian
models:
  line: litter ~ days
  decay: {formula: litter ~ days, link: log}
", "glm, given starting values (it stops without them)",
    ranking(cbind(ranked(m, 36), status = "ok"), c("n", "df", "loglik", "AICc", "status")), coefs(m["decay"]))
})

local({
  set.seed(123)
  d <- data.frame(fat = round(runif(50, 1, 6), 1), wind = round(rnorm(50), 2))
  d$visits <- rpois(50, exp(1.3 + 0.2 * d$fat + 0.05 * d$wind))
  d <- put("average-across-links", d)
  m <- c(fit_all(list(fat = visits ~ fat, wind = visits ~ fat + wind), d, poisson()),
         list(straight = fit(visits ~ fat + wind, d, poisson("identity"))))
  rows <- ranked(m, 50)
  stopifnot(rows$model[1] != "straight", rows$weight[rows$model == "straight"] > 0.03)
  trap("average-across-links", "
title: Slopes on different link scales are never averaged
data: data.csv
family: poisson
models:
  fat: visits ~ fat
  wind: visits ~ fat + wind
  straight: {formula: visits ~ fat + wind, link: identity}
", "glm; MuMIn::par.avg over the two log-link candidates", ranking(rows), averaged(m[c("fat", "wind")]))
})
