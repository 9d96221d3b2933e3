# Exact posteriors by quadrature, as ranges that a sound sampler meets.
source("make/common.R")
normal <- function(mean, sd) function(x) dnorm(x, mean, sd, log = TRUE)

# Where a sampler's summaries must fall: 0.15 sd for the mean, 12% for the sd, 0.35 sd for the 95% limits.
around <- function(x, margin) list(min = signif(x - margin, 6), max = signif(x + margin, 6))
posterior_row <- function(model, term, mean, sd, limits) {
  list(model = model, term = term, estimate = around(mean, 0.15 * sd), std_error = around(sd, 0.12 * sd),
       conf_low = around(limits[1], 0.35 * sd), conf_high = around(limits[2], 0.35 * sd),
       rhat = list(max = 1.01), ess_bulk = list(min = 400))
}

# A linear model with normal priors (the intercept's on centred predictors) and a half-Cauchy prior on sigma.
# Given sigma the coefficients are normal, so only sigma needs a grid.
linear_posterior <- function(model, formula, data, prior_mean, prior_sd, cauchy) {
  frame <- model.frame(formula, data); y <- model.response(frame); x <- model.matrix(formula, frame); n <- length(y)
  centre <- c(0, colMeans(x)[-1]); x <- sweep(x, 2, centre); back <- diag(ncol(x)); back[1, ] <- c(1, -centre[-1])
  sigma <- sigma(lm(formula, data)) * exp(seq(-8, 12, length.out = 1501) / sqrt(2 * n))
  given <- lapply(sigma, function(s) {
    precision <- crossprod(x) / s^2 + diag(1 / prior_sd^2, ncol(x))
    b <- solve(precision, crossprod(x, y) / s^2 + prior_mean / prior_sd^2)
    list(mean = drop(back %*% b), sd = sqrt(diag(back %*% solve(precision, t(back)))),
         log = sum(dnorm(y, x %*% b, s, log = TRUE), dnorm(b, prior_mean, prior_sd, log = TRUE)) -
           c(determinant(precision)$modulus) / 2 + dcauchy(s, 0, cauchy, log = TRUE) + log(s))
  })
  w <- sapply(given, `[[`, "log"); w <- exp(w - max(w)); w <- w / sum(w); stopifnot(w[c(1, length(w))] < 1e-7)
  moments <- NULL
  rows <- lapply(seq_len(ncol(x)), function(j) {
    m <- sapply(given, function(g) g$mean[j]); s <- sapply(given, function(g) g$sd[j])
    mean <- sum(w * m); sd <- sqrt(sum(w * (s^2 + (m - mean)^2))); moments <<- c(moments, mean, sd)
    limits <- sapply(c(0.025, 0.975), function(p) uniroot(function(q) sum(w * pnorm(q, m, s)) - p, mean + c(-6, 6) * sd, tol = 1e-9)$root)
    posterior_row(model, colnames(x)[j], mean, sd, limits)
  })
  mean <- sum(w * sigma); sd <- sqrt(sum(w * (sigma - mean)^2))
  list(summary = c(n, moments, mean),
       tables = list(expect("ranking", "model", list(list(model = model, n = n, status = "ok")), count = 1),
                     expect("coefficients", c("model", "term"), rows),
                     expect("fit", "model", list(list(model = model, sigma = around(mean, 0.15 * sd))))))
}

# A Bernoulli or Poisson regression on a grid of nine sd either side of the mode; `priors` are log densities, the
# intercept's on centred predictors. Leaving out a row is exact: p(y_i | rest) = 1 / E[1 / p(y_i | theta)].
grid_posterior <- function(model, formula, family, data, priors) {
  frame <- model.frame(formula, data); y <- model.response(frame); x <- model.matrix(formula, frame); k <- ncol(x)
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  centre <- c(0, colMeans(x)[-1]); x <- sweep(x, 2, centre)
  pointwise <- function(b) {
    eta <- x %*% b + offset
    if (family == "poisson") y * eta - exp(eta) - lgamma(y + 1) else plogis((2 * y - 1) * eta, log.p = TRUE)
  }
  density <- function(b) colSums(pointwise(b)) + Reduce(`+`, lapply(seq_len(k), function(j) priors[[j]](b[j, ])))
  mode <- optim(numeric(k), function(b) -density(matrix(b)), method = "BFGS", hessian = TRUE)
  z <- t(as.matrix(expand.grid(rep(list(seq(-9, 9, length.out = c(4001, 301, 61)[k])), k))))
  askew <- qr.Q(qr(matrix(sin(seq_len(k^2)^2), k)))  # no coefficient lies along an axis, so its quantiles are not in steps
  b <- mode$par + t(chol(solve(mode$hessian))) %*% askew %*% z
  w <- density(b); w <- exp(w - max(w)); w <- w / sum(w); stopifnot(sum(w[colSums(abs(z) == 9) > 0]) < 1e-6)
  loo <- -log(drop(exp(-pointwise(b)) %*% w))
  b[1, ] <- b[1, ] - colSums(centre * b)
  rows <- lapply(seq_len(k), function(j) {
    mean <- sum(w * b[j, ]); o <- order(b[j, ])
    posterior_row(model, colnames(x)[j], mean, sqrt(sum(w * (b[j, ] - mean)^2)), b[j, o][findInterval(c(0.025, 0.975), cumsum(w[o])) + 1])
  })
  list(rows = rows, ranking = data.frame(model, n = length(y), status = "ok", elpd_loo = sum(loo)))
}
grid_case <- function(case, spec, source, ..., loo = FALSE) {
  rows <- do.call(rbind, lapply(list(...), `[[`, "ranking"))
  if (loo) stopifnot(diff(sort(rows$elpd_loo)) > 1)
  if (loo) rows$rank <- rank(-rows$elpd_loo) else rows$elpd_loo <- NULL
  write_case(case, spec, source, expect("ranking", "model", rows, if (loo) list(elpd_loo = c(0, 0.35)), nrow(rows)),
             expect("coefficients", c("model", "term"), do.call(c, lapply(list(...), `[[`, "rows"))))
}

set.seed(4)
d <- data.frame(length = round(runif(18, 8, 14), 1)); d$mature <- rbinom(18, 1, plogis(1 + 1.1 * (d$length - 11)))
d <- keep(d, "cases/bayes/logistic/fish.csv")
grid_case("bayes/logistic", '
data: fish.csv
family: binomial
method: bayes
models:
  length:
    formula: mature ~ length
    priors: {intercept: "normal(-0.5, 0.7)", b: "normal(0, 1)"}
', paste("The exact posterior, by quadrature. The intercept's prior is on the centred predictor, but the intercept is reported",
         "for the predictor as it stands. The posterior is skewed: its mode is not its mean."),
  grid_posterior("length", mature ~ length, "binomial", d, list(normal(-0.5, 0.7), normal(0, 1))))

set.seed(6)
d <- data.frame(depth = round(runif(16, 1, 5), 1), gear = rep(c("net", "trap"), 8), nights = sample(1:3, 16, TRUE))
d$catch <- rpois(16, d$nights * exp(-1 + 0.4 * d$depth + 0.5 * (d$gear == "trap"))); d <- keep(d, "cases/bayes/poisson/catches.csv")
grid_case("bayes/poisson", '
data: catches.csv
family: poisson
method: bayes
models:
  catch:
    formula: catch ~ depth + gear + offset(log(nights))
    priors: {intercept: "normal(0, 0.3)", b: "normal(0, 0.2)", geartrap: "normal(-0.5, 0.25)"}
', paste("The exact posterior, by quadrature. A coefficient's own prior overrides b. As in brms, the intercept's prior is on",
         "the design with every column centred, indicators too, and the offset takes no part in that."),
  grid_posterior("catch", catch ~ depth + gear + offset(log(nights)), "poisson", d, list(normal(0, 0.3), normal(0, 0.2), normal(-0.5, 0.25))))

set.seed(2)
d <- data.frame(shade = round(runif(40, 0, 4), 1), slope = round(runif(40, 0, 4), 1))
d$present <- rbinom(40, 1, plogis(-2 + 1.1 * d$shade)); d <- keep(d, "cases/bayes/loo/ferns.csv")
priors <- list(normal(0, 1.5), normal(0, 1), normal(0, 1))
grid_case("bayes/loo", '
data: ferns.csv
family: binomial
method: bayes
rank: {criterion: LOO}
models:
  null:
    formula: present ~ 1
    priors: {intercept: "normal(0, 1.5)"}
  shade:
    formula: present ~ shade
    priors: {intercept: "normal(0, 1.5)", b: "normal(0, 1)"}
  slope:
    formula: present ~ slope
    priors: {intercept: "normal(0, 1.5)", b: "normal(0, 1)"}
', "Exact posteriors and exact leave-one-out, by quadrature. The tolerance on elpd_loo leaves room for importance sampling.",
  grid_posterior("null", present ~ 1, "binomial", d, priors), grid_posterior("shade", present ~ shade, "binomial", d, priors),
  grid_posterior("slope", present ~ slope, "binomial", d, priors), loo = TRUE)
