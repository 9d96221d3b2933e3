# Cross-validation, influence, subsamples, the bootstrap and power, all by refitting.
source("make/common.R")
tight <- glm.control(epsilon = 1e-12, maxit = 200)
model <- function(formula, family = "gaussian") list(formula = formula, family = family)
fit <- function(m, data) {
  if (m$family == "negbin") MASS::glm.nb(m$formula, data, control = tight) else glm(m$formula, m$family, data, control = tight)
}
logged <- function(m) is.call(m$formula[[2]])  # the only transformed left side used here is log(y)
aicc <- function(loglik, k, n) -2 * loglik + 2 * k + 2 * k * (k + 1) / (n - k - 1)
ranking <- function(models, data) {
  fits <- lapply(models, fit, data)
  loglik <- mapply(function(f, m) logLik(f) - if (logged(m)) sum(f$y) else 0, fits, models)
  rows <- ranking_rows(loglik, sapply(fits, function(f) attr(logLik(f), "df")), nrow(data))
  expect("ranking", "model", rows[c("model", "n", "df", "loglik", "AICc")], list(default = c(0, 2e-4)), length(fits))
}

# Refit without each fold; score each held-out row at that fold's estimates, sigma and theta included.
cross_validated <- function(models, data, fold) {
  rows <- Map(function(m, name) {
    y <- fit(m, data)$y; mu <- density <- numeric(nrow(data))
    for (out in split(seq_len(nrow(data)), fold)) {
      f <- fit(m, data[-out, ])
      mu[out] <- predict(f, data[out, ], type = "response")
      density[out] <- switch(m$family,
        gaussian = dnorm(y[out], mu[out], sqrt(deviance(f) / nobs(f)), log = TRUE) - if (logged(m)) y[out] else 0,
        poisson = dpois(y[out], mu[out], log = TRUE), binomial = dbinom(y[out], 1, mu[out], log = TRUE),
        negbin = dnbinom(y[out], f$theta, mu = mu[out], log = TRUE))
    }
    scored <- m$family == "binomial" && length(coef(f)) > 1
    data.frame(model = name, elpd = sum(density), elpd_se = sqrt(length(density) * var(density)),
               rmse = if (logged(m)) NA else sqrt(mean((y - mu)^2)),
               auc = if (scored) as.numeric(pROC::auc(y, mu, levels = 0:1, direction = "<")) else NA)
  }, models, names(models))
  expect("validation", "model", do.call(rbind, rows), list(default = c(2e-4, 1e-6), elpd = c(2e-5, 1e-3), auc = c(0, 5e-4)), length(models))
}

influence_table <- function(models, data) {
  scores <- function(d) sapply(models, function(m) { l <- logLik(fit(m, d)); aicc(as.numeric(l), attr(l, "df"), nrow(d)) })
  winner <- which.min(scores(data))
  rows <- do.call(rbind, lapply(seq_len(nrow(data)), function(i) {
    s <- scores(data[-i, ])
    stopifnot(diff(sort(s))[1] > 0.05)
    data.frame(row = i, best_model = names(which.min(s)), delta = unname(s[winner] - min(s)))
  }))
  stopifnot(sum(rows$delta > 0) == 1)
  expect("influence", "row", rows, list(default = c(1e-4, 5e-4)), nrow(data))
}

# A share seen in `ours` draws, as the range in which `theirs` draws will put it: four Monte-Carlo errors of the difference.
share <- function(p, theirs, ours = Inf) {
  margin <- 4 * sqrt(pmax(p * (1 - p), 0.005) * (1 / theirs + 1 / ours))
  list(min = round(max(0, min(p - margin)), 3), max = round(min(1, max(p + margin)), 3))
}

# Draw round(0.632 n) rows without replacement; the gaussian candidate with the least AICc at that smaller n wins.
selected <- function(models, data, theirs = 1000, ours = 2000) {
  x <- lapply(models, function(m) model.matrix(m$formula, data)); y <- fit(models[[1]], data)$y; n <- round(0.632 * length(y))
  wins <- replicate(ours, {
    i <- sample(length(y), n)
    which.min(sapply(x, function(x) {
      rss <- sum(.lm.fit(x[i, , drop = FALSE], y[i])$residuals^2)
      aicc(-n / 2 * (log(2 * pi * rss / n) + 1), ncol(x) + 1, n)
    }))
  })
  rows <- Map(function(name, p) list(model = name, selected = share(p, theirs, ours)), names(models), tabulate(wins, length(x)) / ours)
  expect("validation", "model", rows, count = length(models))
}
by_hand <- "Refitted by hand in R. elpd_se is sqrt(n * var(pointwise)), over rows."

d <- packaged("trees", "datasets")
m <- list(girth = model(Volume ~ Girth), both = model(Volume ~ Girth + Height), curved = model(Volume ~ poly(Girth, 2) + Height),
          allometric = model(log(Volume) ~ log(Girth) + log(Height)))
write_case("validate/loo_gaussian", "
data: ../../../../datasets/trees.csv
family: gaussian
models:
  girth: Volume ~ Girth
  both: Volume ~ Girth + Height
  curved: Volume ~ poly(Girth, 2) + Height
  allometric: log(Volume) ~ log(Girth) + log(Height)
validate:
  cross_validation: {folds: loo}
", paste(by_hand, "sigma is each fold's ML value, and log(Volume) gets its Jacobian."),
  ranking(m, d), cross_validated(m, d, seq_len(nrow(d))))

d <- packaged("Pima.tr", "MASS")
m <- list(null = model(type ~ 1, "binomial"), glucose = model(type ~ glu, "binomial"), full = model(type ~ glu + bmi + ped + age, "binomial"))
write_case("validate/loo_binomial", "
data: ../../../../datasets/Pima.tr.csv
family: binomial
models:
  null: type ~ 1
  glucose: type ~ glu
  full: type ~ glu + bmi + ped + age
validate:
  cross_validation: {folds: loo}
", paste(by_hand, "auc by pROC on the pooled held-out probabilities; the null's is an artefact of leaving out, and is not compared."),
  ranking(m, d), cross_validated(m, d, seq_len(nrow(d))))

set.seed(11)
d <- data.frame(site = sample(rep(paste0("S", 1:7), c(6, 14, 9, 12, 8, 15, 10))), cover = round(runif(74), 2), hours = sample(1:4, 74, TRUE))
d$count <- rnbinom(74, 2.5, mu = d$hours * exp(0.4 + 1.1 * d$cover + rnorm(7, 0, 0.25)[factor(d$site)]))
d <- keep(d, "cases/validate/group_counts/surveys.csv"); f <- count ~ cover + offset(log(hours))
m <- list(null = model(count ~ 1 + offset(log(hours)), "poisson"), poisson = model(f, "poisson"), negbin = model(f, "negbin"))
write_case("validate/group_counts", "
data: surveys.csv
family: poisson
models:
  null: count ~ 1 + offset(log(hours))
  poisson: count ~ cover + offset(log(hours))
  negbin:
    formula: count ~ cover + offset(log(hours))
    family: negbin
validate:
  cross_validation: {group: site}
", paste(by_hand, "Seven sites of unequal size, in no order; theta is re-estimated in each fold, and held-out rows keep their offsets."),
  ranking(m, d), cross_validated(m, d, d$site))

set.seed(3)
d <- data.frame(area = round(c(runif(19, 1, 6), 14), 1), rain = round(runif(20, 20, 60)))
d$mass <- round(5 + 0.12 * d$rain + rnorm(20) + c(rep(0, 19), 7), 2)
d <- keep(d[c(1:12, 20, 13:19), ], "cases/validate/influence/islands.csv")
m <- list(null = model(mass ~ 1), area = model(mass ~ area), rain = model(mass ~ rain), both = model(mass ~ area + rain))
write_case("validate/influence", "
data: islands.csv
family: gaussian
models:
  null: mass ~ 1
  area: mass ~ area
  rain: mass ~ rain
  both: mass ~ area + rain
validate:
  cross_validation: {folds: loo}
", "Refitted by hand in R, with AICc at n - 1. Without row 13 the winner changes; for every other row delta is 0.",
  ranking(m, d), influence_table(m, d))

d <- packaged("attitude", "datasets")
m <- list(null = model(rating ~ 1), complaints = model(rating ~ complaints), learning = model(rating ~ complaints + learning),
          advance = model(rating ~ complaints + learning + advance))
set.seed(1)
write_case("validate/selected", "
data: ../../../../datasets/attitude.csv
family: gaussian
models:
  null: rating ~ 1
  complaints: rating ~ complaints
  learning: rating ~ complaints + learning
  advance: rating ~ complaints + learning + advance
validate:
  subsamples: 1000
", "2000 subsamples of 19 of the 30 rows in R, without replacement, each won by the least AICc at n = 19; the ranges are four Monte-Carlo errors either side.",
  ranking(m, d), selected(m, d))

set.seed(8)
d <- data.frame(a = round(rnorm(13), 2), b = round(rnorm(13), 2), c = round(rnorm(13), 2), d = round(rnorm(13), 2))
d$y <- round(2 + d$a + 0.45 * d$b + rnorm(13), 2); d <- keep(d, "cases/validate/p_bootstrap/small.csv")
m <- list(small = model(y ~ a), large = model(y ~ a + b + c + d))
fits <- lapply(m, fit, d); p_f <- anova(fits$small, fits$large, test = "F")$`Pr(>F)`[2]
chisq <- 2 * as.numeric(logLik(fits$large) - logLik(fits$small)); p_chisq <- pchisq(chisq, 3, lower.tail = FALSE)
stopifnot(p_chisq < share(p_f, 1000)$min - 0.02)
write_case("validate/p_bootstrap", "
data: small.csv
family: gaussian
models:
  small: y ~ a
  large: y ~ a + b + c + d
tests: [[small, large]]
validate:
  bootstrap: 1000
", paste("For linear models the parametric bootstrap of the likelihood ratio converges to the F test, so the range is its p",
         "with four Monte-Carlo errors either side. With 13 rows the chi-square p lies well outside it."),
  ranking(m, d), expect("tests", c("reduced", "full"), list(list(reduced = "small", full = "large", df = 3, chisq = chisq,
    p_chisq = p_chisq, p_f = p_f, p_value = p_f, p_bootstrap = share(p_f, 1000))), list(default = c(1e-4, 1e-6))))

set.seed(5)
d <- data.frame(light = round(runif(120, 0, 10), 1), water = round(runif(120, 0, 10), 1))
d$growth <- round(3 + 0.3 * d$light + 0.13 * d$water + rnorm(120, 0, 2), 2); d <- keep(d, "cases/validate/power/pilot.csv")
m <- list(null = model(growth ~ 1), full = model(growth ~ light + water)); full <- lm(growth ~ light + water, d)
# Draw n rows with replacement. Given those rows, the power of each term's F test at 5% is a noncentral F tail.
rows <- do.call(c, lapply(c(30, 80, 200), function(n) {
  unscaled <- replicate(2000, diag(solve(crossprod(model.matrix(full)[sample(120, n, TRUE), ]))))
  lapply(c("light", "water"), function(term) {
    power <- sapply(deviance(full) / c(120, 117), function(variance) {
      mean(pf(qf(0.95, 1, n - 3), 1, n - 3, coef(full)[term]^2 / (variance * unscaled[term, ]), lower.tail = FALSE))
    })
    range <- share(power, 500); p <- seq(range$min, range$max, length.out = 101); error <- sqrt(p * (1 - p) / 500)
    list(n = n, term = term, power = range, mc_error = list(min = floor(min(error) * 1e3) / 1e3, max = ceiling(max(error) * 1e3) / 1e3))
  })
}))
write_case("validate/power", "
data: pilot.csv
family: gaussian
models:
  null: growth ~ 1
  full: growth ~ light + water
validate:
  power: {model: full, n: [30, 80, 200], simulations: 500}
", paste("n rows drawn with replacement, a response from the fitted model, each term tested at 5%. The ranges are four",
         "Monte-Carlo errors either side, and hold for either estimate of sigma."),
  ranking(m, d), expect("power", c("n", "term"), rows))
