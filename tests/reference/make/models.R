# Cases for tensor smooths, survival, nonlinear means and more families. Each maximum is found twice, by R's usual package and by a
# likelihood written out here, and the script stops if the two differ.
source("make/common.R")
source("make/candidates.R")
suppressPackageStartupMessages({library(survival); library(splines); library(mgcv)})

exported <- function(name, package) {
  path <- file.path("../datasets", paste0(name, ".csv"))
  if (!file.exists(path)) keep(as.data.frame(getExportedValue(package, name)), path)
  utils::read.csv(path, stringsAsFactors = TRUE)
}
beside <- function(case, data, file = "data.csv") keep(data, file.path(CASES, "models", case, file))
save_case <- function(case, spec, source, ...) {
  cat("==", case, "\n")
  write_case(file.path("models", case), paste0(trimws(spec), "\nvalidate: false"), source, ...)
}
span <- function(values, slack = 0) list(min = signif(min(values) - slack, 9), max = signif(max(values) + slack, 9))
over <- function(items, f) unlist(unname(Map(f, items, names(items))), recursive = FALSE)

# A fit is a list: loglik, df, coefficients (part, term, estimate, std_error), own (parameters), mean (of new rows).

# The maximum of a log-likelihood, finished by Newton's steps, and the inverse of the observed information.
climb <- function(loglik, start, scale = rep(1, length(start))) {
  f <- function(u) { value <- suppressWarnings(loglik(start + u * scale)); if (is.finite(value)) -value else 1e10 }
  u <- nlminb(0 * start, f, control = list(iter.max = 1000, eval.max = 3000))$par
  at <- function(v) f(u + v)
  for (i in 1:2) {
    hessian <- numDeriv::hessian(at, 0 * u, method.args = list(eps = 1e-2, r = 3))
    u <- u - solve(hessian, numDeriv::grad(at, 0 * u, method.args = list(eps = 1e-3, r = 2)))
  }
  list(par = start + u * scale, loglik = -f(u), se = sqrt(diag(solve(hessian))) * scale)
}
design <- function(formula, data) {
  frame <- model.frame(delete.response(terms(formula)), data)
  function(new = data) {
    rows <- model.frame(terms(frame), new, xlev = .getXlevels(terms(frame), frame))
    structure(model.matrix(terms(frame), rows), offset = model.offset(rows) %||% 0)
  }
}
linear <- function(X, par) drop(X %*% par[seq_len(ncol(X))]) + attr(X, "offset")
part_rows <- function(X, best, part = "mean", at = seq_len(ncol(X))) {
  data.frame(part = part, term = colnames(X), estimate = unname(best$par[at]), std_error = unname(best$se[at]))
}

# A regression whose rows have the log density `density(y, eta, own)`, checked against `peer`'s fit.
written <- function(formula, data, y, density, own_start, peer, own = NULL, mean = NULL, intercept = 0) {
  columns <- design(formula, data)
  X <- columns()
  p <- seq_len(ncol(X))
  scale <- c(1 / sqrt(colMeans(X^2)), rep(1, length(own_start)))
  best <- climb(function(par) sum(density(y, linear(X, par), par[-p])), c(intercept, rep(0, ncol(X) - 1), own_start), scale)
  agree("log-likelihoods", best$loglik, peer$loglik, 0, 1e-5)
  agree("estimates", best$par[p] / best$se[p], peer$table[, 1] / best$se[p], 0, 2e-3)
  agree("standard errors", best$se[p], peer$table[, 2], 3e-3)
  own <- if (!is.null(own)) own(unname(best$par[-p]))
  agree("own parameters", unlist(own), peer$own, 1e-3)
  fit <- list(loglik = best$loglik, df = length(best$par), coefficients = part_rows(X, best), own = own)
  if (!is.null(mean)) fit$mean <- function(new) unname(mean(linear(columns(new), best$par), best$par[-p]))
  c(fit, list(peer = peer$fit))
}
from_tmb <- function(fit, own = NULL) list(fit = fit, loglik = logLik(fit), table = coef(summary(fit))$cond, own = if (!is.null(own)) own(sigma(fit)))

from_glm <- function(formula, data, family = gaussian()) {
  fit <- glm(formula, family, data, control = list(epsilon = 1e-13, maxit = 100))
  list(loglik = as.numeric(logLik(fit)), df = attr(logLik(fit), "df"), coefficients = coefficient_rows(coef(summary(fit))),
       mean = function(new) unname(predict(fit, new, type = "response")),
       se = function(new) unname(predict(fit, new, type = "response", se.fit = TRUE)$se.fit), peer = fit)
}

truncated <- function(formula, data, family) {
  y <- data[[all.vars(formula)[1]]]
  logp <- if (family == "poisson") function(y, eta, own) dpois(y, exp(eta), log = TRUE) else
    function(y, eta, own) dnbinom(y, mu = exp(eta), size = exp(own), log = TRUE)
  above <- function(eta, own) -expm1(logp(0, eta, own))
  peer <- if (family == "poisson") from_tmb(glmmTMB(formula, data, truncated_poisson)) else from_tmb(glmmTMB(formula, data, truncated_nbinom2), identity)
  fit <- written(formula, data, y, function(y, eta, own) logp(y, eta, own) - log(above(eta, own)), if (family != "poisson") 0, peer,
                 if (family != "poisson") function(own) list(theta = exp(own)), function(eta, own) exp(eta) / above(eta, own))
  agree("truncated means", fit$mean(data), predict(peer$fit, type = "response"), 1e-3)
  fit
}

# The Conway-Maxwell-Poisson's log density at a given log mean, and its derivatives by that: the rate and the
# normalising sum are tabulated against the exact mean.
compois_density <- function(nu, top = 40) {
  j <- 0:(4 * top)
  rate <- seq(-7, nu * log(top), length.out = 700)
  terms <- outer(rate, j) - rep(nu * lgamma(j + 1), each = length(rate))
  peak <- terms[cbind(seq_along(rate), max.col(terms, "first"))]
  mass <- exp(terms - peak)
  eta <- log(drop(mass %*% j) / rowSums(mass))
  log_rate <- splinefun(eta, rate)
  log_sum <- splinefun(eta, peak + log(rowSums(mass)))
  function(y, eta, deriv = 0) y * log_rate(eta, deriv) - log_sum(eta, deriv) - if (deriv == 0) nu * lgamma(y + 1) else 0
}
compois_fit <- function(formula, data) {
  y <- data[[all.vars(formula)[1]]]
  written(formula, data, y, function(y, eta, own) compois_density(exp(own))(y, eta), 0, from_tmb(glmmTMB(formula, data, compois), function(s) 1 / s),
          function(own) list(nu = exp(own)), function(eta, own) exp(eta), log(mean(y)))
}

# One random intercept by Laplace's approximation. `density(own)` gives a function of (y, eta, deriv).
laplace <- function(formula, data, group, density, own_start, peer, own = NULL) {
  X <- design(formula, data)()
  y <- data[[all.vars(formula)[1]]]
  g <- as.integer(factor(data[[group]]))
  p <- seq_len(ncol(X))
  best <- climb(function(par) {
    logp <- density(par[-c(p, ncol(X) + 1)])
    sd <- exp(par[ncol(X) + 1])
    eta <- linear(X, par)
    b <- numeric(max(g))
    curvature <- function() 1 / sd^2 - drop(rowsum(logp(y, eta + b[g], 2), g))
    for (i in 1:12) b <- b + pmax(-0.5, pmin(0.5, (drop(rowsum(logp(y, eta + b[g], 1), g)) - b / sd^2) / curvature()))
    sum(logp(y, eta + b[g])) - sum(b^2 / sd^2 + log(sd^2 * curvature())) / 2
  }, c(round(peer$table[, 1], 1), -1, own_start), c(peer$table[, 2], rep(0.2, 1 + length(own_start))) * 5)
  sd <- unname(exp(best$par[ncol(X) + 1]))
  own <- if (!is.null(own)) own(unname(best$par[-c(p, ncol(X) + 1)]))
  agree("log-likelihoods", best$loglik, peer$loglik, 0, 5e-4)
  agree("estimates", c(best$par[p], sd, unlist(own)), c(peer$table[, 1], attr(VarCorr(peer$fit)$cond[[1]], "stddev"), peer$own), 1e-3, 1e-4)
  agree("standard errors", best$se[p], peer$table[, 2], 1e-2)
  list(loglik = as.numeric(peer$loglik), df = length(best$par), coefficients = coefficient_rows(peer$table), own = own, sd = sd, group = group)
}

# Kubinec's (2023) ordered beta: two cut points on the linear predictor give the chances of 0 and of 1.
ordbeta_fit <- function(formula, data) {
  chances <- function(eta, own) cbind(plogis(own[2] - eta), plogis(eta - own[2]) - plogis(eta - own[3]), plogis(eta - own[3]))
  density <- function(y, eta, own) {
    inside <- y > 0 & y < 1
    log(chances(eta, own)[cbind(seq_along(y), 1 + (y > 0) + (y == 1))]) +
      inside * dbeta(ifelse(inside, y, 0.5), plogis(eta) * exp(own[1]), plogis(-eta) * exp(own[1]), log = TRUE)
  }
  peer <- from_tmb(glmmTMB(formula, data, ordbeta, start = list(psi = c(-1, 1))), identity)
  written(formula, data, data[[all.vars(formula)[1]]], density, c(1, -1, 1), peer, function(own) list(phi = exp(own[1])),
          function(eta, own) chances(eta, own)[, 2] * plogis(eta) + chances(eta, own)[, 3])
}
draw_ordbeta <- function(eta, cuts, phi) {
  latent <- eta + rlogis(length(eta))
  inside <- pmin(0.999, pmax(0.001, round(rbeta(length(eta), plogis(eta) * phi, plogis(-eta) * phi), 3)))
  ifelse(latent < cuts[1], 0, ifelse(latent > cuts[2], 1, inside))
}

# A Weibull's linear predictor is the log of its scale, as in survreg, so its mean has a factor gamma(1 + 1 / shape).
censored <- function(formula, data, family) {
  peer <- survreg(formula, data, dist = family, control = list(rel.tolerance = 1e-12, maxiter = 100))
  y <- peer$y
  left <- attr(y, "type") == "left"
  name <- c(weibull = "weibull", lognormal = "lnorm", gaussian = "norm")[[family]]
  pair <- function(eta, own) if (family == "weibull") list(exp(own), exp(eta)) else list(eta, exp(own))
  density <- function(y, eta, own) {
    at <- c(list(y[, 1]), pair(eta, own))
    ifelse(y[, 2] == 1, do.call(paste0("d", name), c(at, log = TRUE)), do.call(paste0("p", name), c(at, lower.tail = left, log.p = TRUE)))
  }
  mean <- switch(family, weibull = function(eta, own) exp(eta) * gamma(1 + exp(-own)),
                 lognormal = function(eta, own) exp(eta + exp(2 * own) / 2), gaussian = function(eta, own) eta)
  raw <- if (family == "gaussian") y[, 1] else log(y[, 1])
  written(formula, data, y, density, if (family == "weibull") 0 else log(sd(raw)),
          list(fit = peer, loglik = logLik(peer), table = summary(peer)$table[seq_along(coef(peer)), , drop = FALSE], own = peer$scale^(if (family == "weibull") -1 else 1)),
          function(own) setNames(list(exp(own)), if (family == "weibull") "shape" else "sigma"), mean, base::mean(raw))
}

# Efron's partial likelihood. `formula` has no strata; `strata` is the term that adds them.
cox <- function(formula, data, strata = NULL) {
  peer <- coxph(if (is.null(strata)) formula else update(formula, paste(". ~ . +", strata)), data, control = coxph.control(eps = 1e-11, toler.chol = 1e-13))
  X <- design(formula, data)()[, -1, drop = FALSE]
  y <- eval(formula[[2]], data)
  layer <- if (is.null(strata)) rep(1, nrow(data)) else as.integer(eval(str2lang(strata), data))
  tied <- split(which(y[, 2] == 1), paste(layer, y[, 1])[y[, 2] == 1])
  at_risk <- sapply(tied, function(i) layer == layer[i[1]] & y[, 1] >= y[i[1], 1]) + 0
  event <- rep(seq_along(tied), lengths(tied))
  share <- (sequence(lengths(tied)) - 1) / lengths(tied)[event]
  partial <- function(par) {
    eta <- drop(scale(X, scale = FALSE) %*% par)
    sum(eta[unlist(tied)] - log(drop(exp(eta) %*% at_risk)[event] - share * rowsum(exp(eta[unlist(tied)]), event)[event]))
  }
  best <- if (ncol(X)) climb(partial, rep(0, ncol(X)), 1 / apply(X, 2, sd)) else list(loglik = partial(numeric()))
  agree("partial likelihoods", best$loglik, tail(peer$loglik, 1), 0, 1e-6)
  if (ncol(X)) agree("estimates and standard errors", c(best$par, best$se), c(coef(peer), sqrt(diag(vcov(peer)))), 1e-4, 1e-8)
  list(loglik = best$loglik, df = ncol(X), coefficients = if (ncol(X)) part_rows(X, best), peer = peer)
}

# A nonlinear mean. `curve` is an expression; `parameters` are formulas; `start` holds their intercepts.
# Gaussian fits are nls's, confirmed by the written-out likelihood and, if given, by nls on a self-starting formula.
# Other families' standard errors may use observed or expected information, and a gamma's either dispersion.
nonlinear <- function(response, curve, data, start, parameters = list(), family = "gaussian", self = NULL) {
  columns <- lapply(setNames(nm = names(start)), function(name) design(parameters[[name]] %||% ~1, data))
  matrices <- function(new) lapply(columns, function(f) f(new))
  X <- matrices(data)
  part <- rep(names(X), sapply(X, ncol))
  mean_at <- function(b, new = data, M = X) eval(curve, c(Map(function(m, name) drop(m %*% b[part == name]), M, names(M)), new))
  y <- data[[response]]
  n <- length(y)
  b <- ifelse(duplicated(part), 0, start[part])
  scale <- abs(start[part]) / unlist(lapply(X, function(m) sqrt(colMeans(m^2)))) / 10
  shape_at <- function(mu) exp(uniroot(function(s) s - digamma(exp(s)) - mean(y / mu - log(y / mu) - 1), c(-5, 15), tol = 1e-13)$root)
  loglik <- function(b, mu = mean_at(b)) if (!all(is.finite(mu)) || (family != "gaussian" && min(mu) <= 0)) -Inf else switch(family,
    gaussian = sum(dnorm(y, mu, sqrt(mean((y - mu)^2)), log = TRUE)), poisson = sum(dpois(y, mu, log = TRUE)),
    gamma = sum(dgamma(y, shape_at(mu), shape_at(mu) / mu, log = TRUE)))
  best <- climb(loglik, unname(b), unname(scale))
  variance <- function(mu) mu^c(gaussian = 0, poisson = 1, gamma = 2)[[family]]
  for (i in 1:if (family == "gaussian") 1 else 25) {
    w <- 1 / variance(mean_at(b))
    b <- minpack.lm::nls.lm(unname(b), fn = function(b) sqrt(w) * (y - mean_at(b)), control = list(ftol = 1e-15, ptol = 1e-15, maxiter = 500))$par
  }
  peer <- nls(y ~ mean_at(b), list(y = y), start = list(b = b), weights = w, control = list(nDcentral = TRUE))
  table <- coef(summary(peer))
  agree("log-likelihoods", loglik(b), best$loglik, 0, 1e-6)
  agree("estimates", b / table[, 2], best$par / table[, 2], 0, 1e-3)
  if (!is.null(self)) {
    other <- nls(self, data)
    agree("the self-starting fit", c(logLik(other), coef(summary(other))[, 1:2]), c(best$loglik, table[, 1:2]), 3e-4)
  }
  fit <- list(loglik = loglik(b), df = length(b) + (family != "poisson"), mean = function(new) unname(mean_at(b, new, matrices(new))),
              coefficients = data.frame(part, term = unlist(lapply(X, colnames)), estimate = b, std_error = table[, 2], row.names = NULL))
  if (family == "gaussian") {
    fit$own <- list(sigma = sigma(peer))
    fit$coefficients$df <- n - length(b)
    fit$se <- function(new) { J <- numDeriv::jacobian(mean_at, b, new = new, M = matrices(new)); sqrt(rowSums(J %*% vcov(peer) * J)) }
  } else {
    unscaled <- table[, 2] / sigma(peer)
    fit$se_options <- if (family == "poisson") cbind(best$se, unscaled) else
      cbind(best$se, table[, 2], unscaled / sqrt(shape_at(mean_at(b))), best$se * sigma(peer) * sqrt(shape_at(mean_at(b))))
    if (family == "gamma") fit$own <- list(shape = shape_at(mean_at(b)))
  }
  fit
}

# The tables. `loose` is for fits by Laplace's approximation.
ranked <- function(fits, n, size = n, set = 1, count = length(fits), loose = FALSE) {
  rows <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), size)
  print(rows[1:min(8, nrow(rows)), c("model", "df", "loglik", "delta")], row.names = FALSE)
  gaps <- diff(c(-1, rows$delta, Inf))
  rows$rank <- ifelse(pmin(head(gaps, -1), gaps[-1]) > 0.02, seq_len(nrow(rows)), NA)
  rows[c("n", "sample_size", "set", "status")] <- list(n, size, set, "ok")
  e <- if (loose) 2e-3 else 2e-4
  expect("ranking", "model", rows, list(default = c(0, 2 * e), loglik = c(0, e), delta = c(0, 4 * e), weight = c(0, e)), count)
}
estimated <- function(fits, loose = FALSE, absent = NULL) {
  expect("coefficients", c("model", "part", "term"), over(fits, function(fit, name) lapply(seq_len(NROW(fit$coefficients)), function(i) {
    row <- c(model = name, as.list(fit$coefficients[i, ]))
    row$estimate <- span(row$estimate, row$std_error * if (loose) 0.02 else 0.005)
    if (!is.null(fit$se_options)) row$std_error <- span(outer(fit$se_options[i, ], c(0.99, 1.01)))
    row
  })), list(std_error = c(if (loose) 2e-2 else 5e-3, 0)), absent = absent)
}
own_parameters <- function(fits, relative = 2e-3) {
  expect("fit", "model", over(fits, function(fit, name) if (length(fit$own)) list(c(model = name, fit$own))), list(default = c(relative, 0)))
}
predicted <- function(fits, new) {
  expect("predictions", c("model", "row"), do.call(rbind, Map(function(fit, name) {
    data.frame(model = name, row = seq_len(nrow(new)), estimate = fit$mean(new), std_error = if (is.null(fit[["se"]])) NA else fit[["se"]](new))
  }, fits, names(fits))), list(estimate = c(5e-4, 1e-6), std_error = c(1e-2, 0)))
}
group_sds <- function(fits) {
  expect("random", c("model", "group_factor", "kind", "term"), over(fits, function(fit, name) {
    if (!is.null(fit$sd)) list(list(model = name, group_factor = fit$group, kind = "sd", term = "(Intercept)", estimate = fit$sd))
  }), list(estimate = c(5e-3, 1e-3)))
}

# Smooths. mgcv gives each direction of an "fs" term's null space its own variance, and those of a "cs" term penalties
# of unequal size, but rounding error decides which directions they are; a "ts" penalty depends on how the basis is
# scaled. So these terms' bounds span `variants`: other choices that are just as good.
smooth.construct.turned.smooth.spec <- function(object, data, knots) {
  angle <- object$xt
  object$xt <- NULL
  class(object) <- "fs.smooth.spec"
  object <- smooth.construct(object, data, knots)
  k <- ncol(object$X) / length(object$flev)
  for (i in 1:2) object$S[[i + 1]] <- diag(length(object$flev)) %x% tcrossprod(c(rep(0, k - 2), cos(angle + i * pi / 2), sin(angle + i * pi / 2)))
  object
}
FS_VARIANTS <- lapply(1:3 * pi / 8, function(angle) function(text) sub("bs = .fs.", paste('bs = "turned", xt =', angle), text))
SHRINKAGE_VARIANTS <- lapply(c("ts", "cs"), function(basis) function(text) gsub("bs = .[tc]s.", sprintf('bs = "%s"', basis), text))

smooth_fits <- function(case, text, source, data, new, variants = list(), slack = 1) {
  spec <- read_spec(text)
  n <- nrow(data)
  fits <- lapply(spec_models(spec), function(m) {
    others <- setdiff(vapply(variants, function(f) f(m$formula), ""), m$formula)
    main <- fit_gam(m, data)
    all <- c(list(main$fit), lapply(others, function(f) gam(as.formula(f), main$fit$family, data, method = "REML")))
    if (!length(others) && any(main$fit$sp > 1e4)) warning("a penalty is near infinity, so df is ill determined: ", m$formula)
    wide <- if (length(others)) slack else 1
    shift <- main$df - min(main$df_range)
    logliks <- sapply(all, logLik)
    dfs <- sapply(all, function(fit) attr(logLik(fit), "df"))
    AICc <- function(df) -2 * logliks + 2 * df + 2 * df * (df + 1) / (n - df - 1)
    list(all = all, wide = wide, loglik = logliks, df = c(dfs, dfs - shift), AICc = c(AICc(dfs), AICc(dfs - shift)), smooth = length(main$fit$smooth) > 0)
  })
  spans <- sapply(fits, function(fit) unlist(span(fit$AICc, if (fit$smooth) 0.9 * fit$wide else 1e-3)))
  ranking <- lapply(seq_along(fits), function(i) {
    fit <- fits[[i]]
    row <- list(model = names(fits)[i], n = n, df = span(fit$df, if (fit$smooth) 0.4 * fit$wide else 1e-3),
                loglik = span(fit$loglik, if (fit$smooth) 0.15 * fit$wide else 2e-3), AICc = as.list(spans[, i]))
    if (all(spans["min", i] > spans["max", -i] | spans["max", i] < spans["min", -i])) row$rank <- rank(spans["min", ])[[i]]
    cat(" ", row$model, "df", unlist(row$df), "loglik", unlist(row$loglik), "rank", row$rank, "\n")
    row
  })
  fits <- Filter(function(fit) fit$smooth, fits)
  terms <- over(fits, function(fit, name) {
    tables <- lapply(fit$all, function(one) summary(one)$s.table)
    lapply(rownames(tables[[1]]), function(term) {
      edf <- sapply(tables, `[`, term, "edf")
      p <- sapply(tables, `[`, term, "p-value")
      cat("   ", name, term, "edf", round(edf, 2), "p", signif(p, 2), "\n")
      row <- list(model = name, term = term, edf = span(edf, (0.1 + 0.01 * edf[1]) * fit$wide))
      if (max(p) < 1e-5) row$p_value <- list(min = 0, max = 1e-3) else if (fit$wide == 1) row$p_value <- list(min = signif(p / 4, 2), max = min(1, signif(4 * p, 2)))
      row
    })
  })
  new <- beside(case, new, "new.csv")
  predictions <- over(fits, function(fit, name) {
    all <- lapply(fit$all, predict, new, type = "response", se.fit = TRUE)
    lapply(seq_len(nrow(new)), function(i) {
      se <- sapply(all, function(one) one$se.fit[[i]])
      list(model = name, row = i, estimate = span(sapply(all, function(one) one$fit[[i]]), 0.1 * fit$wide * se[1]), std_error = span(se, 0.05 * fit$wide * se[1]))
    })
  })
  save_case(case, text, source, expect("ranking", "model", ranking, count = length(ranking)),
            expect("smooths", c("model", "term"), terms, count = length(terms)), expect("predictions", c("model", "row"), predictions))
  invisible(lapply(fits, function(fit) fit$all[[1]]))
}

# mgcv's tensor products from first principles, for a gaussian response. A margin is a natural cubic spline whose
# coefficients are its values at k quantiles of the distinct values; `ti` first centres it, by an orthonormal basis.
centred <- function(term) {
  Z <- qr.Q(qr(colSums(term$X)), complete = TRUE)[, -1]
  list(X = term$X %*% Z, S = lapply(term$S, function(S) t(Z) %*% S %*% Z))
}
margin <- function(x, k = 5) {
  knots <- quantile(unique(x), seq(0, 1, length.out = k))
  curves <- lapply(1:k, function(j) splinefun(knots, as.numeric(1:k == j), "natural"))
  grid <- min(x) + (1:20000 - 0.5) / 20000 * diff(range(x))
  list(X = sapply(curves, function(f) f(x)), S = list(crossprod(sapply(curves, function(f) f(grid, 2)))))
}
product <- function(a, b) {
  list(X = t(sapply(seq_len(nrow(a$X)), function(i) a$X[i, ] %x% b$X[i, ])), S = list(a$S[[1]] %x% diag(ncol(b$X)), diag(ncol(a$X)) %x% b$S[[1]]))
}
confirm_reml <- function(fit, ...) {
  terms <- list(...)
  X <- do.call(cbind, c(1, lapply(terms, `[[`, "X")))
  owner <- c(0, rep(seq_along(terms), sapply(terms, function(term) ncol(term$X))))
  S <- unlist(lapply(seq_along(terms), function(i) lapply(terms[[i]]$S, function(block) {
    whole <- diag(0, ncol(X)); whole[owner == i, owner == i] <- block / norm(block); whole
  })), recursive = FALSE)
  rank <- sum(eigen(Reduce(`+`, S), TRUE, TRUE)$values > 1e-9)
  solved <- function(rho) {
    P <- Reduce(`+`, Map(`*`, exp(rho), S))
    b <- solve(crossprod(X) + P, crossprod(X, fit$y))
    list(fitted = X %*% b, score = (nrow(X) - ncol(X) + rank) * log(sum((fit$y - X %*% b)^2) + sum(b * P %*% b)) +
           determinant(crossprod(X) + P)$modulus - sum(log(eigen(P, TRUE, TRUE)$values[1:rank])))
  }
  agree("mgcv and the written-out REML", solved(nlminb(rep(0, length(S)), function(rho) solved(rho)$score, lower = -12, upper = 15)$par)$fitted, fitted(fit), 0, 2e-3)
}

LOGLOG <- structure(list(linkfun = function(mu) -log(-log(mu)), linkinv = function(eta) pmin(pmax(exp(-exp(-eta)), 1e-15), 1 - 1e-15),
                         mu.eta = function(eta) pmax(exp(-eta - exp(-eta)), 1e-15), valideta = function(eta) TRUE, name = "loglog"), class = "link-glm")
LOGISTIC <- quote(Asym / (1 + exp((xmid - input) / scal)))
with_input <- function(curve, input) do.call(substitute, list(curve, list(input = substitute(input))))

# ---- The cases ----

set.seed(601)
d <- data.frame(depth = round(runif(400, 5, 200), 1), temperature = round(runif(400, 4, 18), 2))
d$biomass <- with(d, round(rnorm(400, 6 + 3 * exp(-((depth - 40 - 6 * temperature) / 55)^2) + sin(temperature / 2.5), 0.5), 3))
fits <- smooth_fits("te", "
data: data.csv
response: biomass
models:
  plane: ~ depth * temperature
  additive: ~ s(depth) + s(temperature)
  surface: ~ te(depth, temperature)
  finer: ~ te(depth, temperature, k = c(7, 4))
  split: ~ ti(depth) + ti(temperature) + ti(depth, temperature)
predict: new.csv
", "Simulated; mgcv::gam(method = 'REML'), and REML written out", beside("te", d), data.frame(depth = c(20, 80, 120, 180), temperature = c(6, 15, 10, 5)))
with(d, {
  confirm_reml(fits$surface, centred(product(margin(depth), margin(temperature))))
  confirm_reml(fits$finer, centred(product(margin(depth, 7), margin(temperature, 4))))
  confirm_reml(fits$split, centred(margin(depth)), centred(margin(temperature)), product(centred(margin(depth)), centred(margin(temperature))))
})

set.seed(602)
d <- data.frame(rain = round(runif(500, 300, 1500)), ph = round(runif(500, 4, 8), 2))
d$species <- with(d, rpois(500, exp(2 + 0.5 * sin((rain - 300) / 250) - 0.12 * (ph - 6)^2 + 0.5 * cos((rain - 800) / 220) * cos(1.2 * (ph - 5.6)))))
smooth_fits("ti", "
data: data.csv
response: species
family: poisson
models:
  lines: ~ rain * ph
  main: ~ s(rain) + s(ph)
  interaction: ~ s(rain) + s(ph) + ti(rain, ph)
predict: new.csv
", "Simulated; mgcv::gam(method = 'REML'), from three starts", beside("ti", d), data.frame(rain = c(400, 900, 900, 1400), ph = c(5, 5, 7, 6.5)))

set.seed(603)
d <- data.frame(x = round(runif(500), 3), z = round(runif(500, 0, 50), 1), habitat = sample(c("bog", "heath"), 500, TRUE))
d$y <- with(d, round(rnorm(500, ifelse(habitat == "bog", 2 * sin(4 * x) * cos(z / 12), 1 + 2 * cos(3 * x + z / 15)), 0.5), 3))
smooth_fits("te-by", '
data: data.csv
response: y
models:
  shared: ~ habitat + te(x, z)
  separate: ~ habitat + te(x, z, by = habitat)
  thin_plate: ~ habitat + te(x, z, bs = "tp", k = 6, by = habitat)
predict: new.csv
', "Simulated; mgcv::gam(method = 'REML'), from three starts. mgcv re-expresses a thin-plate margin by its values at k evenly spaced points.",
beside("te-by", d), data.frame(x = c(0.2, 0.7), z = c(10, 10, 40, 40), habitat = c("bog", "heath", "heath", "bog")))

set.seed(604)
d <- expand.grid(day = 1:25, animal = sprintf("a%02d", 1:10))
d$day <- round(d$day + runif(250, -0.4, 0.4), 2)
d$mass <- with(d, round(rnorm(250, 20 + 3 * sin(day / 5) + rnorm(10)[animal] + rnorm(10)[animal] * (day - 13) / 7 + 1.5 * sin(day / 4 + runif(10, 0, 6)[animal]), 0.5), 2))
smooth_fits("fs", '
data: data.csv
response: mass
models:
  shared: ~ s(day)
  parallel: ~ animal + s(day)
  curves: ~ s(day, animal, bs = "fs", k = 6)
predict: new.csv
', "Simulated; mgcv::gam(method = 'REML'). The bounds span every way of splitting a group's line into two directions with a variance each.",
beside("fs", d), data.frame(day = c(3, 12, 22, 12), animal = c("a01", "a01", "a04", "a09")), FS_VARIANTS, slack = 3)

set.seed(605)
d <- data.frame(curved = round(runif(300), 3), straight = round(runif(300), 3), noise = round(runif(300), 3))
error <- residuals(lm(rnorm(300, sd = 0.5) ~ poly(d$noise, 4))) # so that `noise` plainly has no effect
d$y <- with(d, round(sin(6 * curved) + 1.5 * straight + error, 3))
smooth_fits("shrinkage", '
data: data.csv
response: y
models:
  lines: ~ curved + straight + noise
  ts: ~ s(curved, bs = "ts") + straight + s(noise, bs = "ts")
  cs: ~ s(curved, bs = "cs") + straight + s(noise, bs = "cs")
predict: new.csv
', "Simulated; mgcv::gam(method = 'REML'). The bounds span both bases, since the size of the penalty on the straight part is a convention.",
beside("shrinkage", d), data.frame(curved = c(0.1, 0.5, 0.8), straight = c(0.5, 0.2, 0.9), noise = c(0.05, 0.5, 0.95)), SHRINKAGE_VARIANTS, slack = 3)

d <- exported("mcycle", "MASS")
new <- beside("splines", data.frame(times = c(5, 14.2, 21, 33.3, 55, 1, 62)), "new.csv")
fits <- lapply(list(line = accel ~ times, ns5 = accel ~ ns(times, 5), ns9 = accel ~ ns(times, df = 9), bs8 = accel ~ bs(times, df = 8)), from_glm, d)
powers <- function(x, knots) cbind(x, x^2, x^3, sapply(knots, function(k) pmax(x - k, 0)^3))
agree("bs and truncated powers", fits$bs8$loglik, logLik(lm(d$accel ~ powers(d$times, quantile(d$times, 1:5 / 6)))), 0, 1e-6)
agree("ns and mgcv's spline on the same knots", fits$ns5$mean(new), predict(gam(accel ~ s(times, bs = "cr", k = 6, fx = TRUE), data = d, knots = list(times = quantile(d$times, 0:5 / 5))), new), 1e-6)
save_case("splines", "
data: ../../../../datasets/mcycle.csv
response: accel
models:
  line: ~ times
  ns5: ~ ns(times, 5)
  ns9: ~ ns(times, df = 9)
  bs8: ~ bs(times, df = 8)
predict: new.csv
", "lm with splines::ns and bs on MASS::mcycle. New rows keep the data's knots; the last two lie outside the data, where ns goes straight on.",
ranked(fits, nrow(d)), estimated(fits), predicted(fits[1:3], new), predicted(fits[4], new[1:5, , drop = FALSE]))

d <- subset(exported("bioChemists", "pscl"), art > 0)
d$mentor <- d$ment / 10
new <- beside("truncated", data.frame(fem = c("Men", "Women", "Women"), kid5 = c(0, 2, 0), ment = c(0, 5, 40)), "new.csv")
new$mentor <- new$ment / 10
formula <- art ~ fem + kid5 + mentor
fits <- list(`full[poisson]` = from_glm(formula, d, poisson()), `full[truncated_poisson]` = truncated(formula, d, "poisson"),
             `full[truncated_negbin]` = truncated(formula, d, "negbin"), mentor = truncated(art ~ mentor, d, "negbin"))
at_means <- data.frame(fem = c("Men", "Women"), kid5 = mean(d$kid5), mentor = mean(d$mentor))
save_case("truncated", "
data:
  path: ../../../../datasets/bioChemists.csv
  derive: {mentor: ment / 10}
  filter: art > 0
response: art
inference: asymptotic
models:
  full:
    formula: ~ fem + kid5 + mentor
    family: [poisson, truncated_poisson, truncated_negbin]
  mentor: {formula: ~ mentor, family: truncated_negbin}
means:
  sex: {vary: [fem]}
predict: new.csv
report: {detail: all}
", "glmmTMB on pscl::bioChemists, and the likelihood written out. Coefficients are of the mean before truncation; means and predictions are of the truncated count.",
ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new),
expect("means", c("model", "fem"), data.frame(model = rep(names(fits)[2:3], each = 2), fem = at_means$fem, estimate = c(fits[[2]]$mean(at_means), fits[[3]]$mean(at_means))), list(estimate = c(5e-4, 0))))

invisible(beside("truncated-zeros", data.frame(litter_size = c(3, 1, 4, 2, 0, 5, 2, 1, 3, 6, 2, 4), age = c(2, 1, 4, 2, 1, 5, 3, 1, 2, 6, 3, 4))))
save_case("truncated-zeros", "
data: data.csv
family: truncated_poisson
models:
  by_age: litter_size ~ age
", "A truncated family gives a zero no probability. The row must not be dropped in silence.", refused = "litter_size")

draw_compois <- function(eta, nu) { logp <- compois_density(nu); sapply(eta, function(one) sample(0:60, 1, prob = exp(logp(0:60, one)))) }
set.seed(606)
d <- data.frame(condition = round(rnorm(150), 2), age = sample(c("adult", "yearling"), 150, TRUE))
d$eggs <- with(d, draw_compois(1.6 + 0.12 * condition - 0.2 * (age == "yearling"), 4))
d <- beside("compois", d)
new <- beside("compois", data.frame(condition = c(-2, 0, 1.5), age = c("yearling", "adult", "adult")), "new.csv")
fits <- list(`null` = compois_fit(eggs ~ 1, d), full = compois_fit(eggs ~ condition + age, d), poisson = from_glm(eggs ~ condition + age, d, poisson()))
agree("the null model's exact mean", fits$null$mean(new)[1], mean(d$eggs), 1e-6)
save_case("compois", "
data: data.csv
response: eggs
family: compois
inference: asymptotic
models:
  null: ~ 1
  full: ~ condition + age
  poisson: {formula: ~ condition + age, family: poisson}
predict: new.csv
", "Simulated clutches with too little scatter; glmmTMB's compois, and the likelihood written out", ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

set.seed(607)
d <- data.frame(female = sprintf("f%02d", rep(1:30, each = 5)), date = round(rnorm(150), 2))
d$eggs <- with(d, draw_compois(1.5 - 0.1 * date + rnorm(30, sd = 0.25)[factor(female)], 3))
d <- beside("compois-mixed", d)
mixed <- function(formula) laplace(formula, d, "female", function(own) compois_density(exp(own)), 1,
                                   from_tmb(glmmTMB(update(formula, ~ . + (1 | female)), d, compois), function(s) 1 / s), function(own) list(nu = exp(own)))
fits <- list(fixed = compois_fit(eggs ~ date, d), female = mixed(eggs ~ 1), both = mixed(eggs ~ date))
save_case("compois-mixed", "
data: data.csv
response: eggs
family: compois
inference: asymptotic
quadrature: 1
models:
  fixed: ~ date
  female: ~ 1 + (1 | female)
  both: ~ date + (1 | female)
report: {detail: all}
", "Simulated; glmmTMB's compois, and Laplace's approximation written out", ranked(fits, nrow(d), loose = TRUE), estimated(fits, TRUE), own_parameters(fits, 5e-3), group_sds(fits))

set.seed(608)
d <- data.frame(light = round(rnorm(250), 2), grazing = sample(c("cattle", "none", "sheep"), 250, TRUE))
d$cover <- with(d, draw_ordbeta(0.9 * light + c(cattle = -0.4, none = 0.7, sheep = 0)[grazing], c(-1.8, 2.2), 6))
d <- beside("ordbeta", d)
new <- beside("ordbeta", data.frame(light = c(-2, 0, 2), grazing = c("cattle", "sheep", "none")), "new.csv")
fits <- lapply(list(null = cover ~ 1, light = cover ~ light, both = cover ~ light + grazing), ordbeta_fit, d)
save_case("ordbeta", "
data: data.csv
response: cover
family: ordbeta
inference: asymptotic
models:
  null: ~ 1
  light: ~ light
  both: ~ light + grazing
predict: new.csv
", "Simulated; glmmTMB's ordbeta, and the likelihood written out. Predictions are E[y], the 0s and 1s included, and not the inverse link that glmmTMB 1.1.9 gives.",
ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

d <- exported("menarche", "MASS")
new <- beside("loglog", data.frame(Age = c(11, 13, 15.5)), "new.csv")
fits <- lapply(list(`age[logit]` = "logit", `age[probit]` = "probit", `age[loglog]` = LOGLOG), function(link) from_glm(cbind(Menarche, Total - Menarche) ~ Age, d, binomial(link)))
mirror <- from_glm(cbind(Total - Menarche, Menarche) ~ Age, d, binomial("cloglog"))
agree("loglog, and cloglog of the failures", c(fits[[3]]$loglik, unlist(fits[[3]]$coefficients[3:4])), c(mirror$loglik, -mirror$coefficients$estimate, mirror$coefficients$std_error), 1e-6)
save_case("loglog", "
data: ../../../../datasets/menarche.csv
family: binomial
sample_size: rows
models:
  age:
    formula: cbind(Menarche, Total - Menarche) ~ Age
    link: [logit, probit, loglog]
predict: new.csv
", "glm on MASS::menarche with the link written out; it mirrors the cloglog fit of the failures", ranked(fits, nrow(d)), estimated(fits), predicted(fits, new))

veteran <- exported("veteran", "survival")
new <- beside("censored", data.frame(karno = c(30, 60, 90), celltype = c("adeno", "large", "squamous")), "new.csv")
fits <- list()
for (family in c("weibull", "lognormal")) {
  fits[[sprintf("score[%s]", family)]] <- censored(Surv(time, status) ~ karno, veteran, family)
  fits[[sprintf("cell[%s]", family)]] <- censored(Surv(time, status) ~ karno + celltype, veteran, family)
}
save_case("censored", "
data: ../../../../datasets/veteran.csv
inference: asymptotic
models:
  score:
    formula: Surv(time, status) ~ karno
    family: [weibull, lognormal]
  cell:
    formula: Surv(time, status) ~ karno + celltype
    family: [weibull, lognormal]
predict: new.csv
", "survival::survreg on survival::veteran, and the likelihood written out. shape is 1 / survreg's scale. Predictions are mean times: exp(eta) gamma(1 + 1 / shape), and exp(eta + sigma^2 / 2).",
ranked(fits, nrow(veteran)), estimated(fits), own_parameters(fits), predicted(fits, new))

set.seed(609)
d <- data.frame(distance = round(runif(120, 0, 5), 2), bank = sample(c("east", "west"), 120, TRUE), limit = sample(c(3, 5), 120, TRUE))
true <- with(d, round(rnorm(120, 10 - 1.6 * distance + 1.2 * (bank == "west"), 2), 2))
d <- beside("left-censored", transform(d, nitrate = pmax(true, limit), seen = as.integer(true > limit)))
new <- beside("left-censored", data.frame(distance = c(0.5, 4.5), bank = c("west", "east")), "new.csv")
left <- function(right, family = "gaussian") censored(as.formula(paste('Surv(nitrate, seen, type = "left") ~', right)), d, family)
fits <- list(distance = left("distance"), `both[gaussian]` = left("distance + bank"), `both[lognormal]` = left("distance + bank", "lognormal"))
save_case("left-censored", '
data: data.csv
inference: asymptotic
models:
  distance: Surv(nitrate, seen, type = "left") ~ distance
  both:
    formula: Surv(nitrate, seen, type = "left") ~ distance + bank
    family: [gaussian, lognormal]
predict: new.csv
', "Simulated, with two detection limits; survival::survreg, and the likelihood written out. Predictions are of the true value, which may lie under the limit.",
ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

invisible(beside("negative-time", data.frame(days_alive = c(12, 30, 7, -4, 45, 22, 60, 18, 9, 60, 33, 27), died = c(1, 1, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1), dose = rep(1:3, 4))))
save_case("negative-time", "
data: data.csv
family: weibull
models:
  by_dose: Surv(days_alive, died) ~ dose
", "A Weibull time is above zero: name the column, and the value.", refused = c("days_alive", "-4"))

d <- transform(veteran, month = ceiling(time / 30))
fits <- lapply(list(null = ~1, score = ~karno, full = ~ karno + age + factor(trt)), function(right) cox(as.formula(paste("Surv(month, status)", deparse(right))), d, "strata(celltype)"))
for (name in c("score", "full")) fits[[name]]$coefficients$p_value <- coef(summary(fits[[name]]$peer))[, 5]
coefficients <- estimated(fits, absent = list(list(model = "full", part = "mean", term = "(Intercept)")))
coefficients$tolerance$p_value <- c(0.02, 1e-7)
chisq <- 2 * diff(sapply(fits, `[[`, "loglik"))
save_case("cox", "
data:
  path: ../../../../datasets/veteran.csv
  derive: {month: ceiling(time / 30)}
family: cox
models:
  null: Surv(month, status) ~ strata(celltype)
  score: Surv(month, status) ~ karno + strata(celltype)
  full: Surv(month, status) ~ karno + age + factor(trt) + strata(celltype)
", "survival::coxph on survival::veteran, in months so that most times are tied, and Efron's likelihood written out",
ranked(fits, nrow(d), sum(d$status)), coefficients,
expect("tests", c("reduced", "full"), data.frame(reduced = c("null", "score"), full = c("score", "full"), df = 1:2, chisq, p_value = pchisq(chisq, 1:2, lower.tail = FALSE)),
       list(chisq = c(0, 1e-3), p_value = c(2e-3, 0))))

d <- na.omit(exported("lung", "survival")[c("time", "status", "age", "sex", "ph.ecog", "wt.loss")])
labels <- c("age", "sex", "ph.ecog", "wt.loss")
subsets <- lapply(0:15, function(i) labels[bitwAnd(i, 2^(0:3)) > 0])
names(subsets) <- sapply(subsets, function(terms) if (length(terms)) paste(terms, collapse = " + ") else "1")
fits <- lapply(setNames(nm = names(subsets)), function(right) cox(as.formula(paste("Surv(time, status == 2) ~", right)), d))
table <- MuMIn::dredge(coxph(Surv(time, status == 2) ~ age + sex + ph.ecog + wt.loss, d, na.action = na.fail))
events <- sum(d$status == 2)
own <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), events)
agree("AICc", own$AICc, table$AICc, 0, 1e-5)
average <- MuMIn::model.avg(table)
averaged <- do.call(rbind, lapply(c(TRUE, FALSE), function(full) {
  cells <- MuMIn::coefTable(average, full = full)[labels, ]
  by_hand <- sapply(labels, function(term) {
    one <- sapply(fits[own$model], function(fit) if (term %in% fit$coefficients$term) unlist(fit$coefficients[fit$coefficients$term == term, 3:4]) else c(0, 0))
    w <- prop.table(own$weight * (full | one[2, ] > 0))
    c(sum(w * one[1, ]), sqrt(sum(w * (one[2, ]^2 + (one[1, ] - sum(w * one[1, ]))^2))))
  })
  agree("averages", t(by_hand), cells[, 1:2], 1e-4)
  data.frame(kind = if (full) "full" else "conditional", term = labels, estimate = cells[, 1], std_error = cells[, 2])
}))
save_case("cox-dredge", "
data: ../../../../datasets/lung.csv
dredge:
  formula: Surv(time, status == 2) ~ age + sex + ph.ecog + wt.loss
  family: cox
", "MuMIn::dredge of survival::coxph on the complete rows of survival::lung. AICc counts events.", ranked(fits, nrow(d), events),
expect("importance", "term", data.frame(term = labels, sum_of_weights = unclass(MuMIn::sw(table))[labels]), list(default = c(0, 5e-4)), count = 4),
expect("averaged", c("kind", "term"), averaged, list(default = c(2e-3, 1e-7)), count = 8))

d <- exported("Loblolly", "datasets")
new <- beside("growth", data.frame(age = c(4, 12, 22, 40)), "new.csv")
fits <- list(line = from_glm(height ~ age, d), quadratic = from_glm(height ~ age + I(age^2), d),
             asymptotic = nonlinear("height", quote(Asym + (R0 - Asym) * exp(-exp(lrc) * age)), d, c(Asym = 100, R0 = -8, lrc = -3), self = height ~ SSasymp(age, Asym, R0, lrc)),
             logistic = nonlinear("height", with_input(LOGISTIC, age), d, c(Asym = 60, xmid = 12, scal = 4), self = height ~ SSlogis(age, Asym, xmid, scal)),
             gompertz = nonlinear("height", quote(Asym * exp(-b2 * b3^age)), d, c(Asym = 70, b2 = 3.5, b3 = 0.87), self = height ~ SSgompertz(age, Asym, b2, b3)),
             power = nonlinear("height", quote(a * age^b), d, c(a = 3, b = 1)))
save_case("growth", "
data: ../../../../datasets/Loblolly.csv
models:
  line: height ~ age
  quadratic: height ~ age + I(age^2)
  asymptotic: height ~ SSasymp(age, Asym, R0, lrc)
  logistic: height ~ SSlogis(age, Asym, xmid, scal)
  gompertz: height ~ SSgompertz(age, Asym, b2, b3)
  power:
    formula: height ~ a * age^b
    parameters: {a: ~ 1, b: ~ 1}
predict: new.csv
", "nls and lm on datasets::Loblolly, and the likelihood written out. Predictions' standard errors are by the delta method.",
ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

d <- exported("Puromycin", "datasets")
new <- beside("by-group", data.frame(conc = c(0.05, 0.05, 0.8, 0.8), state = c("treated", "untreated")), "new.csv")
micmen <- function(...) nonlinear("rate", quote(Vm * conc / (K + conc)), d, c(Vm = 200, K = 0.06), ...)
fits <- list(same = micmen(self = rate ~ SSmicmen(conc, Vm, K)), top = micmen(list(Vm = ~state)), both = micmen(list(Vm = ~state, K = ~state)),
             logarithm = from_glm(rate ~ log(conc) * state, d))
agree("gnls", logLik(nlme::gnls(rate ~ Vm * conc / (K + conc), d, params = list(Vm ~ state, K ~ 1), start = c(200, -40, 0.06))), fits$top$loglik, 0, 1e-4)
save_case("by-group", "
data: ../../../../datasets/Puromycin.csv
models:
  same: rate ~ SSmicmen(conc, Vm, K)
  top:
    formula: rate ~ SSmicmen(conc, Vm, K)
    parameters: {Vm: ~ state, K: ~ 1}
  both:
    formula: rate ~ Vm * conc / (K + conc)
    parameters: {Vm: ~ state, K: ~ state}
    start: {Vm: 200}
  logarithm: rate ~ log(conc) * state
predict: new.csv
", "nls and nlme::gnls on datasets::Puromycin", ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

d <- subset(exported("DNase", "datasets"), Run == 1)
new <- beside("four-parameter", data.frame(conc = c(0.1, 1, 10)), "new.csv")
fits <- list(three = nonlinear("density", with_input(LOGISTIC, log(conc)), d, c(Asym = 2.3, xmid = 1.5, scal = 1), self = density ~ SSlogis(log(conc), Asym, xmid, scal)),
             four = nonlinear("density", quote(A + (B - A) / (1 + exp((xmid - log(conc)) / scal))), d, c(A = -0.05, B = 2.3, xmid = 1.5, scal = 1), self = density ~ SSfpl(log(conc), A, B, xmid, scal)))
fits$written <- fits$three
save_case("four-parameter", "
data:
  path: ../../../../datasets/DNase.csv
  filter: Run == 1
models:
  three: density ~ SSlogis(log(conc), Asym, xmid, scal)
  four: density ~ SSfpl(log(conc), A, B, xmid, scal)
  written:
    formula: density ~ Asym / (1 + exp((xmid - log(conc)) / scal))
    parameters: {Asym: ~ 1, xmid: ~ 1, scal: ~ 1}
predict: new.csv
", "nls on the first run of datasets::DNase. As in R, SSfpl's scal is positive, so A is the level on the left.",
ranked(fits, nrow(d)), estimated(fits), own_parameters(fits), predicted(fits, new))

set.seed(610)
d <- data.frame(spawners = round(runif(90, 5, 300)), river = sample(c("north", "south"), 90, TRUE))
d$recruits <- with(d, rpois(90, ifelse(river == "north", 0.9, 0.6) * spawners * exp(-spawners / 110)))
d <- beside("nonlinear-poisson", d)
new <- beside("nonlinear-poisson", data.frame(spawners = c(20, 110, 280), river = c("north", "south", "north")), "new.csv")
fits <- list(line = from_glm(recruits ~ spawners + river, d, poisson()),
             ricker = nonlinear("recruits", quote(a * spawners * exp(-b * spawners)), d, c(a = 0.8, b = 0.01), family = "poisson"),
             ricker_river = nonlinear("recruits", quote(a * spawners * exp(-b * spawners)), d, c(a = 0.8, b = 0.01), list(a = ~river), "poisson"),
             saturating = nonlinear("recruits", quote(Vm * spawners / (K + spawners)), d, c(Vm = 25, K = 10), family = "poisson"))
agree("the Ricker curve as a GLM", fits$ricker_river$loglik, from_glm(recruits ~ river + spawners + offset(log(spawners)), d, poisson())$loglik, 0, 1e-6)
save_case("nonlinear-poisson", "
data: data.csv
family: poisson
models:
  line: recruits ~ spawners + river
  ricker:
    formula: recruits ~ a * spawners * exp(-b * spawners)
    parameters: {a: ~ 1, b: ~ 1}
  ricker_river:
    formula: recruits ~ a * spawners * exp(-b * spawners)
    parameters: {a: ~ river, b: ~ 1}
  saturating: recruits ~ SSmicmen(spawners, Vm, K)
predict: new.csv
", "Simulated; the likelihood written out, and reweighted nls. The formula gives the mean, so no link applies. Standard errors may use observed or expected information.",
ranked(fits, nrow(d)), estimated(fits), predicted(fits, new))

# The mean is linear in Asym, so each tree's rows are jointly normal, and Laplace's method is exact.
d <- exported("Orange", "datasets")
by_tree <- function(p) sum(sapply(split(d, d$Tree), function(tree) {
  shape <- plogis((tree$age - p[2]) / p[3])
  root <- chol(p[4]^2 * tcrossprod(shape) + diag(p[5]^2, nrow(tree)))
  sum(dnorm(backsolve(root, tree$circumference - p[1] * shape, transpose = TRUE), log = TRUE) - log(diag(root)))
}))
start <- c(190, 720, 340, 30, 8)
best <- optim(start, by_tree, method = "BFGS", control = list(fnscale = -1, parscale = start, reltol = 1e-14))
other <- lme4::nlmer(circumference ~ SSlogis(age, Asym, xmid, scal) ~ Asym | Tree, d, start = c(Asym = 200, xmid = 725, scal = 350))
agree("nlmer and the written-out likelihood", best$value, logLik(other), 0, 1e-3)
write_case("models/growth-by-tree", "
data: ../../../../datasets/Orange.csv
reml: false
models:
  trees:
    formula: circumference ~ SSlogis(age, Asym, xmid, scal)
    parameters: {Asym: ~ 1 + (1 | Tree), xmid: ~ 1, scal: ~ 1}
validate: false
", "The likelihood written out, and lme4::nlmer, on datasets::Orange",
expect("ranking", "model", data.frame(model = "trees", df = 5, loglik = best$value), list(loglik = c(0, 2e-3))),
expect("coefficients", c("model", "part"), data.frame(model = "trees", part = c("Asym", "xmid", "scal"), estimate = best$par[1:3]), list(default = c(2e-3, 0))),
expect("random", c("model", "kind"), data.frame(model = "trees", kind = "sd", estimate = best$par[4]), list(default = c(5e-3, 0))))
