# Likelihoods of dependent rows, written out with dense matrices. Each fit must agree with a package's before it is used.
suppressPackageStartupMessages({library(nlme); library(lme4); library(glmmTMB); library(ape); library(phylolm)})

data_set <- function(name, package, ...) {
  path <- file.path("../datasets", paste0(name, ".csv"))
  if (file.exists(path)) utils::read.csv(path, check.names = FALSE, stringsAsFactors = TRUE) else packaged(name, package, ...)
}
in_case <- function(case, file) {
  dir.create(file.path(CASES, "dependence", case), recursive = TRUE, showWarnings = FALSE)
  file.path(CASES, "dependence", case, file)
}
beside <- function(case, data, file = "data.csv") keep(data, in_case(case, file))
draw <- function(covariance) drop(crossprod(chol(covariance + diag(1e-9, nrow(covariance))), rnorm(nrow(covariance))))
confirm <- function(what, a, b, relative = 0, absolute = 0) {
  if (length(a) != length(b) || !isTRUE(all(abs(a - b) <= absolute + relative * abs(b)))) {
    stop(what, " disagree: ", toString(signif(a, 8)), " against ", toString(signif(b, 8)), call. = FALSE)
  }
}

# Structures. `value` takes a free number to the parameter, `grid` holds the free numbers to try, `matrix` is for the rows.
together <- function(group) outer(as.character(group), as.character(group), "==")
by_distance <- function(distance, group, kernel) {
  pairs <- which(together(rep_len(group, nrow(distance))))
  steps <- unique(distance[pairs])
  index <- match(distance[pairs], steps)
  function(value) replace(distance * 0, pairs, kernel(steps, value)[index])
}
in_time <- function(time, group = 1) {
  whole <- all(time == round(time))
  list(name = "ar1 rho", value = if (whole) tanh else plogis, grid = seq(-3, 3, 0.5) + 0.01,
       matrix = by_distance(abs(outer(time, time, "-")), group, function(lag, rho) rho^lag))
}
in_space <- function(x, y, group = 1, kind = "exponential") {
  distance <- unname(as.matrix(dist(cbind(x, y))))
  kernel <- switch(kind, exponential = function(u) exp(-u), gaussian = function(u) exp(-u^2),
                   spherical = function(u) (u < 1) * (1 - 1.5 * u + 0.5 * u^3), matern = function(u) (1 + u) * exp(-u))
  list(name = "spatial range", value = exp,
       grid = seq(log(min(distance[distance > 0]) / 3), log(3 * max(distance)), length.out = if (kind == "spherical") 250 else 25),
       matrix = by_distance(distance, group, function(d, range) kernel(d / range)))
}
on_tree <- function(tree, species, kind = "brownian") {
  species <- gsub(" ", "_", species)
  tree <- keep.tip(tree, unique(species))
  depth <- mean(diag(vcv(tree)))
  shared <- vcv(tree)[species, species] / depth
  apart <- cophenetic(tree)[species, species]
  switch(kind, brownian = list(name = "phylo", matrix = function(value) shared),
         pagel = list(name = "phylo lambda", value = plogis, grid = -6:6, matrix = function(lambda) lambda * shared + diag((1 - lambda) * diag(shared))),
         ou = list(name = "phylo alpha", value = exp, grid = log(2^(-6:5) / depth), matrix = function(alpha) exp(-alpha * apart)))
}

# Random effects. Each gives the rows' covariance in units of sigma squared, and its parameters by name.
intercepts <- function(group, name) {
  same <- together(group)
  list(starts = list(-0.5), matrix = function(p) exp(2 * p) * same,
       named = function(p, sigma) list(random = setNames(sigma * exp(p), paste(name, "sd (Intercept)"))))
}
slopes <- function(group, name, x, term) {
  same <- together(group)
  root <- function(p) matrix(c(p[1], p[2], 0, p[3]), 2)
  list(starts = list(1, 0, 0.3), matrix = function(p) same * tcrossprod(cbind(1, x) %*% root(p)), named = function(p, sigma) {
    g <- sigma^2 * tcrossprod(root(p))
    list(random = setNames(c(sqrt(diag(g)), cov2cor(g)[1, 2]), paste(name, c("sd (Intercept)", paste("sd", term), paste0("cor (Intercept),", term)))))
  })
}
structured <- function(s) {
  own <- function(p) if (length(p) > 1) setNames(s$value(p[2]), s$name)
  list(starts = c(list(-0.3), if (!is.null(s$grid)) list(s$grid)), matrix = function(p) exp(2 * p[1]) * s$matrix(own(p)),
       named = function(p, sigma) list(dependence = c(setNames(sigma * exp(p[1]), paste(sub(" .*", "", s$name), "sd")), own(p))))
}
pieces <- function(p, parts) unname(split(p, factor(rep(seq_along(parts), lengths(parts)), seq_along(parts))))
gathered <- function(named, table) unlist(lapply(named, `[[`, table))

# The least of f, from the best point of a grid.
least <- function(f, starts) {
  if (!length(starts)) return(numeric())
  safe <- function(p) tryCatch(f(p), error = function(e) 1e10)
  grid <- as.matrix(expand.grid(starts))
  best <- which.min(apply(grid, 1, safe))
  if (ncol(grid) == 1 && best > 1 && best < nrow(grid)) return(optimize(safe, grid[best + c(-1, 1)], tol = 1e-8)$minimum)
  unname(nlminb(grid[best, ], safe, control = list(rel.tol = 1e-12, eval.max = 2000, iter.max = 500))$par)
}

# What a package found: its likelihood, coefficients, their errors, and every variance parameter in no order.
found <- function(fit) {
  if (!is.object(fit)) return(fit)
  if (inherits(fit, c("gls", "lme"))) {
    own <- if (!is.null(fit$modelStruct$corStruct)) coef(fit$modelStruct$corStruct, unconstrained = FALSE)
    spread <- if (length(fit$modelStruct$varStruct)) coef(fit$modelStruct$varStruct)
    g <- lapply(fit$modelStruct$reStruct, function(block) fit$sigma^2 * as.matrix(block))
    nugget <- if ("nugget" %in% names(own)) fit$sigma * sqrt(c(own[["nugget"]], 1 - own[["nugget"]]))
    return(list(loglik = fit$logLik, beta = if (inherits(fit, "gls")) coef(fit) else fixef(fit), se = sqrt(diag(vcov(fit))),
                values = c(fit$sigma, log(fit$sigma), own, nugget, spread, -c(0, spread), log(fit$sigma) + spread,
                           unlist(lapply(g, function(v) c(sqrt(diag(v)), cov2cor(v)))))))
  }
  if (inherits(fit, "merMod")) {
    return(list(loglik = c(logLik(fit)), beta = fixef(fit), se = sqrt(diag(as.matrix(vcov(fit)))), values = as.data.frame(VarCorr(fit))$sdcor))
  }
  if (inherits(fit, "glmmTMB")) {
    theta <- getME(fit, "theta")
    return(list(loglik = c(logLik(fit)), beta = fixef(fit)$cond, se = sqrt(diag(vcov(fit)$cond)),
                values = c(sigma(fit), exp(theta), theta / sqrt(1 + theta^2), exp(-exp(theta)))))
  }
  if (inherits(fit, "phylolm")) {
    variance <- if (fit$model == "OUrandomRoot") fit$sigma2 / (2 * fit$optpar) else fit$sigma2 * fit$mean.tip.height
    return(list(loglik = fit$logLik, beta = coef(fit), se = sqrt(diag(vcov(fit))), values = c(sqrt(variance), fit$optpar)))
  }
  list(loglik = c(logLik(fit)), beta = c(coef(fit)), se = fit$se, values = sqrt(c(fit$tau2, fit$sigma2))) # metafor
}
confirmed <- function(fit, peer, errors = TRUE) {
  peer <- found(peer)
  confirm("likelihoods", fit$loglik, peer$loglik, absolute = 3e-4)
  confirm("coefficients", fit$beta, peer$beta, absolute = 3e-3 * fit$se)
  if (errors) confirm("standard errors", fit$se, peer$se, 4e-3)
  for (value in c(fit$dependence, fit$random, fit$own, fit$dispersion)) {
    confirm("variance parameters", value, peer$values[which.min(abs(peer$values - value))], 4e-3, 3e-4)
  }
  fit
}

# A normal linear model, by ML and by REML. `peer(method, fit)` fits it with a package; `se` holds known standard errors.
normal <- function(formula, data, peer, residual = NULL, effects = list(), dispersion = ~1, weights = 1, se = NULL, jacobian = 0, methods = c("ML", "REML")) {
  x <- model.matrix(formula, data)
  y <- model.response(model.frame(formula, data))
  z <- model.matrix(dispersion, data)[, -1, drop = FALSE]
  n <- nrow(x)
  parts <- c(list(if (!is.null(residual$grid)) list(residual$grid), as.list(numeric(ncol(z)))), lapply(effects, `[[`, "starts"))
  covariance <- function(p) {
    p <- pieces(p, parts)
    spread <- if (is.null(se)) exp(drop(z %*% p[[2]])) / sqrt(weights) else se
    v <- if (is.null(residual)) diag(spread^2) else tcrossprod(spread) * residual$matrix(if (length(p[[1]])) residual$value(p[[1]]))
    for (i in seq_along(effects)) v <- v + effects[[i]]$matrix(p[[i + 2]])
    v
  }
  at <- function(p, method, sigma = if (!is.null(se)) 1) {
    root <- chol(covariance(p))
    white <- backsolve(root, cbind(y, x), transpose = TRUE)
    ls <- lm.fit(white[, -1, drop = FALSE], white[, 1])
    information <- crossprod(white[, -1, drop = FALSE])
    m <- n - (method == "REML") * ncol(x)
    if (is.null(sigma)) sigma <- sqrt(sum(ls$residuals^2) / m)
    loglik <- -m / 2 * log(2 * pi * sigma^2) - sum(ls$residuals^2) / (2 * sigma^2) - sum(log(diag(root))) -
      (method == "REML") * c(determinant(information)$modulus) / 2
    vcov <- sigma^2 * solve(information)
    list(loglik = loglik, beta = setNames(ls$coefficients, colnames(x)), vcov = vcov, se = sqrt(diag(vcov)), sigma = sigma)
  }
  fits <- lapply(setNames(nm = methods), function(method) {
    free <- least(function(p) -at(p, method)$loglik, unlist(parts, recursive = FALSE))
    fit <- at(free, method)
    p <- pieces(free, parts)
    named <- Map(function(effect, own) effect$named(own, fit$sigma), effects, p[-(1:2)])
    fit$dependence <- c(if (length(p[[1]])) setNames(residual$value(p[[1]]), residual$name), gathered(named, "dependence"))
    fit$random <- gathered(named, "random")
    if (ncol(z)) fit$dispersion <- setNames(c(log(fit$sigma), p[[2]]), c("(Intercept)", colnames(z)))
    if (!ncol(z) && is.null(se)) fit$own <- c(sigma = fit$sigma)
    confirmed(fit, peer(method, fit), errors = method == "REML")
    fit$loglik <- fit$loglik + jacobian
    c(fit, list(free = free, n = n, df = ncol(x) + length(free) + is.null(se), formula = formula))
  })
  c(fits, list(at = at, covariance = covariance, x = x))
}

# Satterthwaite's df of each coefficient, from the observed and from the expected information of the restricted likelihood.
satterthwaite <- function(model) {
  p <- c(log(model$REML$sigma), model$REML$free)
  at <- function(p) model$at(p[-1], "REML", exp(p[1]))
  change <- function(f) lapply(seq_along(p), function(i) (f(replace(p, i, p[i] + 1e-5)) - f(replace(p, i, p[i] - 1e-5))) / 2e-5)
  gradient <- do.call(cbind, change(function(p) at(p)$se^2))
  v <- function(p) exp(2 * p[1]) * model$covariance(p[-1])
  inverse <- solve(v(p))
  projection <- inverse - inverse %*% model$x %*% model$REML$vcov %*% t(model$x) %*% inverse
  products <- lapply(change(v), function(dv) projection %*% dv)
  expected <- outer(seq_along(p), seq_along(p), Vectorize(function(i, j) sum(products[[i]] * t(products[[j]])) / 2))
  df <- function(information) 2 * model$REML$se^4 / rowSums((gradient %*% solve(information)) * gradient)
  cbind(observed = df(optimHess(p, function(p) -at(p)$loglik)), expected = df(expected))
}

# A Poisson, negative binomial or binomial model, with its random effects integrated out by Laplace's method.
laplace <- function(formula, data, family, effects, peer) {
  frame <- model.frame(formula, data)
  x <- model.matrix(formula, frame)
  y <- model.response(frame)
  trials <- if (is.matrix(y)) rowSums(y) else 1
  if (is.matrix(y)) y <- y[, 1]
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  rows <- function(eta, theta) {
    mu <- if (family == "binomial") plogis(eta) else exp(eta)
    switch(family, poisson = list(density = dpois(y, mu, log = TRUE), score = y - mu, w = mu),
           binomial = list(density = dbinom(y, trials, mu, log = TRUE), score = y - trials * mu, w = trials * mu * (1 - mu)),
           negbin = list(density = dnbinom(y, theta, mu = mu, log = TRUE), score = theta * (y - mu) / (mu + theta), w = theta * mu * (y + theta) / (mu + theta)^2))
  }
  plain <- glm(formula, if (family == "binomial") binomial else poisson, data)
  parts <- c(list(as.list(coef(plain)), if (family == "negbin") list(1)), lapply(effects, `[[`, "starts"))
  mode <- plain$linear.predictors
  loss <- function(p) {
    p <- pieces(p, parts)
    fixed <- drop(x %*% p[[1]]) + offset
    k <- Reduce(`+`, Map(function(effect, own) effect$matrix(own), effects, p[-(1:2)]), diag(0, nrow(x)))
    u <- mode - fixed
    for (step in 1:200) {
      now <- rows(fixed + u, exp(p[[2]]))
      s <- sqrt(now$w)
      root <- chol(diag(nrow(x)) + tcrossprod(s) * k)
      b <- now$w * u + now$score
      a <- b - s * backsolve(root, backsolve(root, s * drop(k %*% b), transpose = TRUE))
      move <- drop(k %*% a) - u
      if (max(abs(move)) < 1e-10) break
      u <- u + move / max(1, max(abs(move)))
    }
    stopifnot(step < 200)
    mode <<- fixed + u
    sum(a * u) / 2 + sum(log(diag(root))) - sum(now$density)
  }
  free <- least(loss, unlist(parts, recursive = FALSE))
  p <- pieces(free, parts)
  named <- Map(function(effect, own) effect$named(own, 1), effects, p[-(1:2)])
  vcov <- solve(optimHess(free, loss))[seq_len(ncol(x)), seq_len(ncol(x)), drop = FALSE]
  fit <- list(loglik = -loss(free), beta = setNames(p[[1]], colnames(x)), vcov = vcov, se = sqrt(diag(vcov)), n = nrow(x), df = length(free),
              dependence = gathered(named, "dependence"), random = gathered(named, "random"), formula = formula,
              own = if (family == "negbin") c(theta = exp(p[[2]])), observed = TRUE)
  list(ML = confirmed(fit, peer))
}

# lme4 with a tree: the effects of `tip` are multiplied by a root of the tips' covariance. Its other random effects stay as they are.
lme4_on_tree <- function(formula, data, tree, family = NULL, reml = FALSE) {
  data$tip <- factor(gsub(" ", "_", data$species))
  made <- if (is.null(family)) lme4::lFormula(formula, data, REML = reml) else lme4::glFormula(formula, data, family)
  block <- which(names(made$reTrms$cnms) == "tip")
  own <- (made$reTrms$Gp[block] + 1):made$reTrms$Gp[block + 1]
  z <- as.matrix(made$reTrms$Zt)
  z[own, ] <- chol(on_tree(tree, levels(data$tip))$matrix()) %*% z[own, ]
  made$reTrms$Zt <- methods::as(z, "CsparseMatrix")
  if (is.null(family)) {
    deviance <- do.call(lme4::mkLmerDevfun, made)
    return(lme4::mkMerMod(environment(deviance), lme4::optimizeLmer(deviance, optimizer = "bobyqa"), made$reTrms, made$fr))
  }
  deviance <- do.call(lme4::mkGlmerDevfun, c(made, list(control = lme4::glmerControl(tolPwrss = 1e-13))))
  lme4::optimizeGlmer(deviance)
  first <- c(environment(deviance)$pp$theta, environment(deviance)$pp$beta(1))
  deviance <- lme4::updateGlmerDevfun(deviance, made$reTrms)
  best <- optim(first, function(p) deviance(p) / 2, method = "BFGS", hessian = TRUE, control = list(reltol = 1e-13))
  sds <- seq_along(made$reTrms$theta)
  list(loglik = -best$value, beta = best$par[-sds], se = sqrt(diag(solve(best$hessian)))[-sds], values = abs(best$par[sds]))
}
careful_lme <- lmeControl(maxIter = 500, msMaxIter = 500, msMaxEval = 2000, tolerance = 1e-10, msTol = 1e-12, apVar = FALSE)
phylolm_of <- function(formula, data, tree, model) function(method, fit) {
  rownames(data) <- gsub(" ", "_", data$species)
  suppressWarnings(phylolm(formula, data, tree, model, REML = method == "REML"))
}

# The tables of a case. Ranks come from the fits named `ranked`, and estimates from those named `reported`, where a model has them.
between <- function(a, b) list(min = unname(min(a, b)), max = unname(max(a, b)))
expect_ranking <- function(models, ranked = "ML") {
  fits <- lapply(models, `[[`, ranked)
  rows <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), fits[[1]]$n)
  expect("ranking", "model", rows, list(default = c(0, 0.004), n = c(0, 0), df = c(0, 0), loglik = c(0, 0.002), delta = c(0, 0.008), weight = c(0, 0.002)), nrow(rows))
}
expect_estimates <- function(models, reported = "REML", sigma = TRUE, terms = ".") {
  fits <- lapply(models, function(model) if (is.null(model[[reported]])) model$ML else model[[reported]])
  each <- function(f) unname(unlist(Map(f, names(fits), fits), recursive = FALSE))
  named <- function(field, keys) each(function(model, fit) lapply(names(fit[[field]]), function(name) {
    c(list(model = model), as.list(setNames(strsplit(name, " ")[[1]], keys)), list(estimate = fit[[field]][[name]]))
  }))
  means <- each(function(model, fit) lapply(grep(terms, names(fit$beta)), function(i) {
    # After ML, nlme and phylolm multiply variances by n / (n - p), and lme4 does not: either will do.
    most <- if (reported == "ML" && is.null(fit$observed)) sqrt(fit$n / (fit$n - length(fit$beta))) else 1
    slack <- if (is.null(fit$dispersion)) 0.01 else 0.03
    list(model = model, part = "mean", term = names(fit$beta)[i], estimate = between(fit$beta[i] - 0.01 * fit$se[i], fit$beta[i] + 0.01 * fit$se[i]),
         std_error = between((1 - slack) * fit$se[i], (1 + slack) * most * fit$se[i]))
  }))
  spreads <- lapply(named("dispersion", "term"), c, part = "dispersion")
  own <- each(function(model, fit) if (sigma && length(fit$own)) list(c(list(model = model), as.list(fit$own))))
  Filter(function(table) length(table$rows), list(
    expect("coefficients", c("model", "part", "term"), c(means, spreads), list(default = c(0, 0.003))),
    expect("dependence", c("model", "structure", "parameter"), named("dependence", c("structure", "parameter")), list(default = c(0.01, 5e-4))),
    expect("random", c("model", "group_factor", "kind", "term"), named("random", c("group_factor", "kind", "term")), list(default = c(0.01, 0.002))),
    expect("fit", "model", own, list(default = c(0.005, 0), theta = c(0.02, 0)))))
}
expect_test <- function(models, reduced, full, ...) {
  chisq <- 2 * (models[[full]]$ML$loglik - models[[reduced]]$ML$loglik)
  df <- models[[full]]$ML$df - models[[reduced]]$ML$df
  expect("tests", c("reduced", "full"), list(list(reduced = reduced, full = full, df = df, chisq = chisq, p_chisq = pchisq(chisq, df, lower.tail = FALSE), ...)),
         list(default = c(0.01, 1e-12), df = c(0, 0), chisq = c(0, 0.005)))
}
dependence_case <- function(case, spec, source, models, ..., ranked = "ML", estimates = expect_estimates(models)) {
  do.call(write_case, c(list(file.path("dependence", case), paste0(trimws(spec), "\nvalidate: false"), gsub("\\s+", " ", source),
                             expect_ranking(models, ranked)), estimates, list(...)))
}
refusal <- function(case, spec, source, words) write_case(file.path("dependence", case), paste0(trimws(spec), "\nvalidate: false"), source, refused = words)

# Every subset of some terms, named as a dredge names them, and the tables of their weights.
subsets <- function(response, terms, fit) {
  chosen <- lapply(seq_len(2^length(terms)) - 1, function(i) terms[bitwAnd(i, 2^(seq_along(terms) - 1)) > 0])
  names <- sapply(chosen, function(own) if (length(own)) paste(own, collapse = " + ") else "1")
  lapply(setNames(nm = names), function(name) fit(as.formula(paste(response, "~", name))))
}
subset_weights <- function(models, terms) {
  fits <- lapply(models, `[[`, "ML")
  rows <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), fits[[1]]$n)
  beta <- sapply(fits[rows$model], function(fit) fit$beta[terms])
  data.frame(term = terms, sum_of_weights = c((!is.na(beta)) %*% rows$weight), estimate = c(replace(beta, is.na(beta), 0) %*% rows$weight))
}
