# Fits the candidates of a spec by maximum likelihood and confirms each maximum a second way.
# Used by families.R, mixed.R and smooth.R. The spec text is what gets fitted, so the two cannot drift apart.
suppressPackageStartupMessages(library(glmmTMB))
options(warn = 1)

`%||%` <- function(a, b) if (is.null(a)) b else a

read_spec <- function(text) {
  yaml::yaml.load(text, handlers = list("null" = identity, "bool#yes" = identity, "bool#no" = identity))
}

# The spec's data: derived columns, then the filter, with levels ordered as glmflow says.
spec_data <- function(case, spec) {
  about <- if (is.character(spec$data)) list(path = spec$data) else spec$data
  dir.create(file.path("cases", case), recursive = TRUE, showWarnings = FALSE)
  data <- utils::read.csv(file.path("cases", case, about$path), check.names = FALSE)
  squeeze <- function(y, low, high) ((y - low) / (high - low) * (length(y) - 1) + 0.5) / length(y)
  for (name in names(about$derive)) data[[name]] <- eval(str2lang(about$derive[[name]]), data)
  if (!is.null(about$filter)) data <- data[eval(str2lang(about$filter), data), ]
  for (name in names(data)) {
    values <- unique(data[[name]])
    if (!is.null(about$factors[[name]])) {
      data[[name]] <- factor(data[[name]], levels = unlist(about$factors[[name]]))
    } else if (is.character(values)) {
      data[[name]] <- factor(data[[name]], levels = values[order(tolower(values), method = "radix")])
    }
  }
  droplevels(data)
}

spec_models <- function(spec) {
  complete <- function(m) {
    if (is.character(m)) m <- list(formula = m)
    if (startsWith(m$formula, "~")) m$formula <- paste(spec$response, m$formula)
    m$family <- m$family %||% spec$family %||% "gaussian"
    m$link <- m$link %||% spec$link
    m$method <- m$method %||% spec$method %||% "ml"
    m
  }
  if (is.null(spec$dredge)) return(lapply(spec$models, complete))
  global <- complete(spec$dredge)
  formula <- as.formula(global$formula)
  fixed <- terms(lme4::nobars(formula))
  labels <- attr(fixed, "term.labels")
  always <- c(vapply(as.list(attr(fixed, "variables"))[-1][attr(fixed, "offset")], deparse1, ""),
              vapply(lme4::findbars(formula), function(bar) paste0("(", deparse1(bar), ")"), ""))
  models <- list()
  for (i in seq_len(2^length(labels)) - 1) {
    chosen <- labels[bitwAnd(i, 2^(seq_along(labels) - 1)) > 0]
    if (!all(c(unlist(strsplit(chosen, ":")), spec$dredge$fixed) %in% chosen)) next
    name <- if (length(chosen)) paste(chosen, collapse = " + ") else "1"
    models[[name]] <- modifyList(global, list(formula = paste(deparse1(formula[[2]]), "~", paste(c(name, always), collapse = " + "))))
  }
  models
}

OWN <- list(gaussian = "sigma", gamma = "shape", negbin = "theta", nbinom1 = "phi", beta = "phi", betabinomial = "phi",
            tweedie = c("phi", "power"), student = c("sigma", "nu"))
LINK <- c(gaussian = "identity", student = "identity", binomial = "logit", beta = "logit", betabinomial = "logit",
          ordinal = "logit", gamma = "inverse", poisson = "log", negbin = "log", nbinom1 = "log", tweedie = "log",
          lognormal = "identity")

# The log density of each row, written out. `a` is the family's first own parameter and `b` its second.
log_density <- function(family, y, size, mu, a, b) {
  switch(family,
    gaussian = dnorm(y, mu, a, log = TRUE),
    student = dt((y - mu) / a, b, log = TRUE) - log(a),
    gamma = dgamma(y, a, scale = mu / a, log = TRUE),
    tweedie = log(tweedie::dtweedie.series(y, power = b, mu = mu, phi = a)),
    poisson = dpois(y, mu, log = TRUE),
    negbin = dnbinom(y, size = a, mu = mu, log = TRUE),
    nbinom1 = dnbinom(y, size = mu / a, mu = mu, log = TRUE),
    binomial = dbinom(y, size, mu, log = TRUE),
    beta = dbeta(y, mu * a, (1 - mu) * a, log = TRUE),
    betabinomial = lchoose(size, y) + lbeta(y + mu * a, size - y + (1 - mu) * a) - lbeta(mu * a, (1 - mu) * a))
}

# The log-likelihood at a glmmTMB fit's estimates, in glmflow's parameters. A single random intercept is
# integrated out by Laplace's method, with the observed curvature.
loglik_by_hand <- function(m, fit, estimates, second, sd) {
  env <- fit$obj$env$data
  part <- function(X, name) drop(as.matrix(X) %*% estimates[[name]])
  y <- env$yobs
  eta <- part(env$X, "mean") + env$offset
  a <- if (length(estimates$dispersion)) exp(part(env$Xd, "dispersion"))
  rows <- function(eta) {
    at <- function(y) log_density(m$family, y, env$size, make.link(m$link)$linkinv(eta), a, second)
    if (!length(estimates$zero)) return(at(y))
    p <- make.link(m$zero_link %||% "logit")$linkinv(part(env$Xzi, "zero"))
    if (is.null(m$hurdle)) return(ifelse(y == 0, log(p + (1 - p) * exp(at(y))), log1p(-p) + at(y)))
    ifelse(y == 0, log(p), log1p(-p) + at(y) - if (m$family == "gamma") 0 else log1p(-exp(at(0 * y))))
  }
  if (!length(sd)) return(sum(rows(eta)))
  group <- max.col(as.matrix(env$Z))
  joint <- function(u) drop(rowsum(rows(eta + u[group]), group)) + dnorm(u, 0, sd, log = TRUE)
  u <- unname(ranef(fit)$cond[[1]][, 1])
  h <- 1e-3 * sd
  for (step in 1:5) {
    curvature <- -(joint(u + h) - 2 * joint(u) + joint(u - h)) / h^2
    u <- u + (joint(u + h) - joint(u - h)) / (2 * h) / curvature
  }
  sum(joint(u) + log(2 * pi / curvature) / 2)
}

agree <- function(what, a, b, relative = 0, absolute = 0) {
  a <- as.numeric(a); b <- as.numeric(b)
  if (length(a) != length(b) || !isTRUE(all(abs(a - b) <= absolute + relative * abs(b)))) {
    stop(what, " disagree: ", toString(signif(a, 7)), " against ", toString(signif(b, 7)), call. = FALSE)
  }
}

coefficient_rows <- function(table, part = "mean") {
  if (!NROW(table)) return(NULL)
  data.frame(part = part, term = rownames(table), estimate = table[, 1], std_error = table[, 2], row.names = NULL)
}

random_rows <- function(blocks, correlated) {
  do.call(rbind, lapply(seq_along(blocks), function(i) {
    sd <- attr(blocks[[i]], "stddev")
    group <- sub("\\.[0-9]+$", "", names(blocks)[i])
    rows <- data.frame(group_factor = group, kind = "sd", term = names(sd), estimate = unname(sd))
    if (length(sd) < 2 || !correlated) return(rows)
    pairs <- utils::combn(length(sd), 2)
    rbind(rows, data.frame(group_factor = group, kind = "cor", term = paste0(names(sd)[pairs[1, ]], ",", names(sd)[pairs[2, ]]),
                           estimate = attr(blocks[[i]], "correlation")[t(pairs)]))
  }))
}

# Another optimiser, from three other starts, must reach the same maximum and nothing higher.
confirm_maximum <- function(fit) {
  stopifnot(fit$sdr$pdHess)
  best <- fit$fit$par
  se <- sqrt(diag(fit$sdr$cov.fixed))
  gradient <- drop(fit$obj$gr(best))
  agree("Newton step and zero", drop(fit$sdr$cov.fixed %*% gradient) / se, 0 * se, absolute = 1e-3)
  set.seed(1)
  again <- replicate(3, suppressWarnings(optim(best + 2 * pmin(se, 0.5) * rnorm(length(se)), fit$obj$fn, fit$obj$gr, method = "BFGS",
                                               control = list(parscale = se, reltol = 1e-12, maxit = 500))$value))
  agree("optimisers", min(again), fit$fit$objective, absolute = 1e-4)
  invisible(fit$obj$fn(best))
}

fit_tmb <- function(m, data) {
  formula <- as.formula(m$formula)
  hurdle <- !is.null(m$hurdle)
  maker <- switch(m$family, gaussian = gaussian, binomial = binomial, student = t_family, tweedie = glmmTMB::tweedie,
                  beta = beta_family, betabinomial = betabinomial, gamma = if (hurdle) ziGamma else Gamma,
                  poisson = if (hurdle) truncated_poisson else poisson, negbin = if (hurdle) truncated_nbinom2 else nbinom2,
                  nbinom1 = if (hurdle) truncated_nbinom1 else nbinom1)
  family <- do.call(maker, list(link = m$link))
  zero <- as.formula(m$hurdle %||% m$zero_inflation %||% "~0")
  dispersion <- as.formula(m$dispersion %||% "~1")
  start <- if (m$family %in% c("student", "gaussian") && is.null(lme4::findbars(formula))) list(beta = unname(coef(lm(formula, data))))
  fit <- eval(bquote(glmmTMB(.(formula), data, family = family, ziformula = .(zero), dispformula = .(dispersion), start = start)))
  confirm_maximum(fit)
  # Some glmmTMB builds model a gaussian's log variance. This one models log sigma, as glmflow does,
  # which the written-out likelihood below confirms.
  tables <- summary(fit)$coefficients
  estimates <- list(mean = fixef(fit)$cond, zero = fixef(fit)$zi, dispersion = fixef(fit)$disp)
  second <- if (length(OWN[[m$family]]) == 2) unname(family_params(fit))
  random <- random_rows(VarCorr(fit)$cond, !grepl("||", m$formula, fixed = TRUE))
  if (NROW(random) <= 1) agree("glmmTMB and the written-out likelihood", logLik(fit),
                               loglik_by_hand(m, fit, estimates, second, random$estimate), absolute = 2e-4)
  own <- as.list(setNames(c(exp(unname(estimates$dispersion[1])), second)[seq_along(OWN[[m$family]])], OWN[[m$family]]))
  if (!is.null(m$dispersion)) own <- own[-1]
  list(fit = fit, loglik = as.numeric(logLik(fit)), df = attr(logLik(fit), "df"), own = own, random = random,
       coefficients = rbind(coefficient_rows(tables$cond), coefficient_rows(tables$zi, "zero"),
                            if (!is.null(m$dispersion)) coefficient_rows(tables$disp, "dispersion")))
}

fit_lme4 <- function(m, data, reml = FALSE) {
  formula <- as.formula(m$formula)
  fit <- if (m$family == "gaussian") {
    lme4::lmer(formula, data, REML = reml, control = lme4::lmerControl("bobyqa"))
  } else {
    lme4::glmer(formula, data, family = m$family, control = lme4::glmerControl("bobyqa", tolPwrss = 1e-11))
  }
  list(fit = fit, loglik = as.numeric(logLik(fit)), df = attr(logLik(fit), "df"), coefficients = coefficient_rows(coef(summary(fit))),
       random = random_rows(lme4::VarCorr(fit), TRUE), own = if (m$family == "gaussian") list(sigma = sigma(fit)))
}

same_fit <- function(what, a, b, std_errors = TRUE) {
  agree(paste(what, "log-likelihoods"), a$loglik, b$loglik, absolute = 1e-3)
  agree(paste(what, "estimates"), a$coefficients$estimate, b$coefficients$estimate, 1e-3, 5e-4)
  if (std_errors) agree(paste(what, "standard errors"), a$coefficients$std_error, b$coefficients$std_error, 1.5e-2)
}

fit_ordinal <- function(m, data) {
  formula <- as.formula(m$formula)
  fit <- ordinal::clm(formula, data = data, link = m$link)
  other <- MASS::polr(formula, data, method = sub("logit", "logistic", m$link), control = list(reltol = 1e-13, maxit = 1000))
  agree("clm and polr", c(logLik(fit), coef(fit)), c(logLik(other), other$zeta, coef(other)), 1e-3, 5e-4)
  list(fit = fit, loglik = as.numeric(logLik(fit)), df = length(coef(fit)), coefficients = coefficient_rows(coef(summary(fit))))
}

# Normal on the log scale (glmmTMB's own lognormal family is another model). A hurdle's two parts separate.
fit_lognormal <- function(m, data) {
  formula <- as.formula(m$formula)
  data$is_zero <- eval(formula[[2]], data) == 0
  logged <- modifyList(m, list(family = "gaussian", hurdle = NULL, formula = paste0("log(", deparse1(formula[[2]]), ") ~ ", deparse1(formula[[3]]))))
  out <- fit_candidate(logged, data[!data$is_zero, ])
  if (is.null(m$hurdle)) return(out)
  zero <- glm(as.formula(paste("is_zero", m$hurdle)), binomial, data)
  positive <- fit_tmb(logged, data[!data$is_zero, ])
  same_fit("lm and glmmTMB", list(loglik = positive$loglik, coefficients = out$coefficients), positive)
  list(loglik = out$loglik + as.numeric(logLik(zero)), df = out$df + zero$rank, own = positive$own,
       coefficients = rbind(positive$coefficients, coefficient_rows(coef(summary(zero)), "zero")))
}

fit_candidate <- function(m, data) {
  m$link <- m$link %||% LINK[[m$family]]
  formula <- as.formula(m$formula)
  if (m$family == "ordinal") return(fit_ordinal(m, data))
  if (m$family == "lognormal") return(fit_lognormal(m, data))
  zero <- m$hurdle %||% m$zero_inflation
  plain <- is.null(zero) && is.null(m$dispersion)
  mixed <- !is.null(lme4::findbars(formula))
  out <- fit_tmb(m, data)
  if (mixed && plain && paste(m$family, m$link) %in% c("gaussian identity", "poisson log", "binomial logit")) {
    other <- fit_lme4(m, data)
    same_fit("glmmTMB and lme4", out, other)
    sorted <- function(rows) rows$estimate[order(rows$group_factor, rows$kind, rows$term)]
    agree("glmmTMB and lme4 random effects", sorted(out$random), sorted(other$random), 2e-3, 1e-3)
    if (identical(m$reml, "true")) {
      reported <- c("coefficients", "random", "own")
      out[reported] <- fit_lme4(m, data, reml = TRUE)[reported]
      other <- glmmTMB(formula, data, REML = TRUE, start = split(unname(out$fit$fit$par), names(out$fit$fit$par)))
      agree("REML fits", c(out$coefficients$estimate, out$own$sigma), c(fixef(other)$cond, sigma(other)), 1e-3, 5e-4)
      agree("REML standard errors", out$coefficients$std_error, sqrt(diag(vcov(other)$cond)), 1.5e-2)
    }
  } else if (!mixed && plain && m$family %in% c("gaussian", "poisson", "binomial", "gamma", "negbin")) {
    # Where glm or glm.nb can fit the model, the standard errors are theirs.
    tight <- glm.control(1e-12, 100)
    other <- if (m$family == "negbin") MASS::glm.nb(formula, data, control = glm.control(1e-10, 100)) else
      glm(formula, do.call(sub("gamma", "Gamma", m$family), list(link = m$link)), data, control = tight)
    rows <- coefficient_rows(coef(summary(other)))
    same_fit("glmmTMB and glm", out, list(loglik = if (m$family == "gamma") out$loglik else logLik(other), coefficients = rows), FALSE)
    out$coefficients <- rows
    if (m$family == "gaussian") out$own <- NULL
  } else if (!mixed && !is.null(zero) && is.null(m$dispersion) && m$family %in% c("poisson", "negbin")) {
    both <- as.formula(paste(m$formula, "|", sub("~", "", zero)))
    other <- if (is.null(m$hurdle)) pscl::zeroinfl(both, data, dist = m$family, reltol = 1e-14) else pscl::hurdle(both, data, dist = m$family, reltol = 1e-14)
    flip <- ifelse(!is.null(m$hurdle) & startsWith(names(coef(other)), "zero_"), -1, 1)  # pscl's hurdle models a non-zero
    same_fit("glmmTMB and pscl", out, list(loglik = logLik(other), coefficients = list(estimate = flip * coef(other), std_error = sqrt(diag(vcov(other))))))
  } else if (!mixed && m$family == "beta") {
    other <- betareg::betareg(as.formula(paste(m$formula, "|", sub("~", "", m$dispersion %||% "1"))), data, link = m$link, link.phi = "log")
    same_fit("glmmTMB and betareg", out, list(loglik = logLik(other), coefficients = list(estimate = head(coef(other), nrow(out$coefficients)))), FALSE)
  }
  left <- formula[[2]]
  if (is.call(left) && identical(left[[1]], quote(log))) out$loglik <- out$loglik - sum(eval(left, data))
  out
}

TOLERANCE <- list(
  ranking = list(default = c(0, 4e-3), n = c(0, 0), df = c(0, 1e-9), rank = c(0, 0), loglik = c(0, 2e-3), delta = c(0, 8e-3), weight = c(0, 2e-3)),
  coefficients = list(estimate = c(2e-3, 1e-3), std_error = c(2e-2, 1e-6)),
  fit = list(default = c(5e-3, 1e-4), nu = c(1e-2, 0)),
  random = list(estimate = c(5e-3, 3e-3)),
  tests = list(default = c(2e-2, 1e-12), df = c(0, 1e-9), chisq = c(0, 8e-3)))

with_model <- function(fits, field) {
  do.call(rbind, lapply(names(fits), function(name) if (NROW(fits[[name]][[field]])) cbind(model = name, fits[[name]][[field]])))
}

expect_ranking <- function(fits, n, criterion = "AICc", count = length(fits)) {
  rows <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), n, criterion)
  gaps <- diff(rows$delta)
  rows$rank <- ifelse(pmin(c(Inf, gaps), c(gaps, Inf)) > 0.02, seq_len(nrow(rows)), NA)
  rows$status <- vapply(fits[rows$model], function(fit) fit$status %||% "ok", "", USE.NAMES = FALSE)
  print(rows[c("model", "n", "df", "loglik", "delta", "status")], row.names = FALSE)
  expect("ranking", "model", rows, TOLERANCE$ranking, count = count)
}

# Likelihood-ratio tests. `boundary` names the pairs ("reduced full") in which one parameter lies on a boundary.
expect_tests <- function(fits, pairs, boundary) {
  stopifnot(boundary %in% vapply(pairs, paste, "", collapse = " "))
  rows <- do.call(rbind, lapply(pairs, function(pair) {
    df <- fits[[pair[2]]]$df - fits[[pair[1]]]$df
    chisq <- 2 * (fits[[pair[2]]]$loglik - fits[[pair[1]]]$loglik)
    stopifnot(df > 0, chisq > 0.05)
    edge <- paste(pair, collapse = " ") %in% boundary
    tail <- function(df) pchisq(chisq, df, lower.tail = FALSE)
    data.frame(reduced = pair[1], full = pair[2], df = df, chisq = chisq, p_chisq = tail(df), boundary = edge,
               p_value = if (edge) (tail(df - 1) + tail(df)) / 2 else tail(df))
  }))
  print(rows, row.names = FALSE)
  expect("tests", c("reduced", "full"), rows, TOLERANCE$tests)
}

# MuMIn's averages of the mean part over every candidate; `skip` lists terms that another part has too.
expect_averages <- function(fits, skip = character()) {
  models <- lapply(fits, `[[`, "fit")
  average <- MuMIn::model.avg(unname(models), rank = "AICc")
  bare <- function(term) sub("^\\(Int\\)$", "(Intercept)", sub("^cond\\((.*)\\)$", "\\1", term))
  rows <- do.call(rbind, lapply(c("full", "conditional"), function(kind) {
    table <- MuMIn::coefTable(average, full = kind == "full", adjust.se = FALSE)
    table <- table[startsWith(rownames(table), "cond("), ]
    data.frame(kind = kind, term = bare(rownames(table)), estimate = table[, 1], std_error = table[, 2])
  }))
  weight <- exp(-(sapply(models, MuMIn::AICc) - min(sapply(models, MuMIn::AICc))) / 2)
  sorted <- function(terms) vapply(strsplit(terms, ":"), function(x) paste(sort(x), collapse = ":"), "")
  for (i in seq_len(nrow(rows))) {
    each <- sapply(fits, function(fit) with(fit$coefficients, {
      at <- part == "mean" & sorted(term) == sorted(rows$term[i])
      if (any(at)) c(estimate[at], std_error[at], 1) else c(0, 0, rows$kind[i] == "full")
    }))
    centre <- weighted.mean(each[1, ], weight * each[3, ])
    spread <- sqrt(weighted.mean(each[2, ]^2 + (each[1, ] - centre)^2, weight * each[3, ]))
    agree("MuMIn and the average by hand", rows[i, c("estimate", "std_error")], c(centre, spread), 1e-6, 1e-9)
  }
  sums <- MuMIn::sw(average)
  importance <- data.frame(term = bare(names(sums)), sum_of_weights = as.numeric(sums), n_models = as.numeric(attr(sums, "n.models")))
  importance <- importance[startsWith(names(sums), "cond(") & !grepl("offset", names(sums)) & !importance$term %in% skip, ]
  print(importance, row.names = FALSE)
  list(expect("averaged", c("kind", "term"), rows[!rows$term %in% skip, ], list(estimate = c(5e-3, 1e-3), std_error = c(2e-2, 1e-4))),
       expect("importance", "term", importance, list(sum_of_weights = c(0, 3e-3), n_models = c(0, 0))))
}

# Population-level means (random effects at zero) and their contrasts, for one glmmTMB fit.
expect_means <- function(fits, model, spec) {
  unlist(lapply(names(spec$means), function(name) {
    ask <- spec$means[[name]]
    variables <- c(ask$vary, names(ask$at))
    grid <- emmeans::emmeans(fits[[model]]$fit, variables, at = lapply(ask$at, unlist), type = "response")
    means <- as.data.frame(confint(grid, df = Inf))
    values <- setNames(means[length(variables) + c(1, 2, 4, 5)], c("estimate", "std_error", "conf_low", "conf_high"))
    labels <- lapply(means[variables], function(x) if (is.factor(x)) as.character(x) else x)
    tables <- list(expect("means", c("model", "name", variables), data.frame(model, name, labels, values),
                          list(default = c(2e-2, 1e-4), estimate = c(3e-3, 1e-4))))
    if (is.null(ask$contrasts)) return(tables)
    pairs <- as.data.frame(summary(pairs(grid), type = "link", df = Inf))
    c(tables, list(expect("contrasts", c("model", "name", "contrast"),
                          data.frame(model, name, contrast = as.character(pairs$contrast), estimate = pairs$estimate, std_error = pairs$SE),
                          TOLERANCE$coefficients)))
  }), recursive = FALSE)
}

# Nakagawa's R2. Outside the gaussian family the range spans the published variants of the observation-level variance.
expect_r2 <- function(models, data) {
  rows <- lapply(names(models), function(name) {
    m <- models[[name]]
    call <- if (m$family == "gaussian") bquote(lme4::lmer(.(str2lang(m$formula)), data, REML = FALSE)) else
      bquote(lme4::glmer(.(str2lang(m$formula)), data, family = .(m$family), control = lme4::glmerControl("bobyqa")))
    assign("data", data, globalenv())  # both packages refit a null model
    on.exit(rm("data", envir = globalenv()))
    fit <- eval(call, globalenv())
    other <- performance::r2_nakagawa(fit)
    variants <- rbind(suppressWarnings(MuMIn::r.squaredGLMM(fit)), c(other$R2_marginal, other$R2_conditional))
    print(variants)
    slack <- if (m$family == "gaussian") 3e-3 else 1e-2
    span <- function(x) list(min = round(min(x) - slack, 4), max = round(max(x) + slack, 4))
    list(model = name, r2_marginal = span(variants[, 1]), r2_conditional = span(variants[, 2]))
  })
  list(expect("fit", "model", rows))
}

# Fit a spec and write its case. `show` picks the candidates whose estimates are listed;
# `more(fits, data, spec)` returns further tables.
likelihood_case <- function(case, text, source, boundary = character(), show = NULL, more = NULL) {
  cat("\n==", case, "\n")
  spec <- read_spec(text)
  models <- spec_models(spec)
  data <- spec_data(case, spec)
  used <- unique(unlist(lapply(models, function(m) lapply(c(m$formula, m$hurdle, m$zero_inflation, m$dispersion), function(f) all.vars(str2lang(f))))))
  data <- droplevels(data[complete.cases(data[used]), ])
  fits <- Map(function(m, name) withCallingHandlers(fit_candidate(m, data), error = function(e) message("in candidate ", name)), models, names(models))
  tables <- list(expect_ranking(fits, nrow(data), spec$rank$criterion %||% "AICc"))
  shown <- fits[show %||% names(fits)]
  rows <- with_model(shown, "coefficients")
  threshold <- grepl("|", rows$term, fixed = TRUE)
  tables <- c(tables, list(expect("coefficients", c("model", "part", "term"), rows[!threshold, ], TOLERANCE$coefficients)))
  if (any(threshold)) tables <- c(tables, list(expect("coefficients", c("model", "term"), rows[threshold, -2], TOLERANCE$coefficients)))
  own <- Filter(function(row) length(row) > 1, Map(function(fit, name) c(list(model = name), fit$own), shown, names(shown)))
  if (length(own)) tables <- c(tables, list(expect("fit", "model", own, TOLERANCE$fit)))
  for (row in own) cat(" ", paste(names(row), lapply(row, format, digits = 4)), "\n")
  random <- with_model(shown, "random")
  if (!is.null(random)) {
    print(random, row.names = FALSE, digits = 4)
    tables <- c(tables, list(expect("random", c("model", "group_factor", "kind", "term"), random, TOLERANCE$random)))
  }
  if (!is.null(spec$tests)) tables <- c(tables, list(expect_tests(fits, spec$tests, boundary)))
  if (!is.null(more)) tables <- c(tables, more(fits, data, spec))
  do.call(write_case, c(list(case, text, source), tables))
}

# Firth and robust candidates are listed without rank or weight beside the maximum-likelihood ones.
unranked_case <- function(case, text, source, separated = character()) {
  cat("\n==", case, "\n")
  spec <- read_spec(text)
  models <- spec_models(spec)
  data <- spec_data(case, spec)
  is_ml <- vapply(models, function(m) m$method == "ml", NA)
  fits <- Map(function(m, name) {
    fit <- suppressWarnings(glm(as.formula(m$formula), m$family, data, control = glm.control(1e-12, 100)))
    list(loglik = as.numeric(logLik(fit)), df = attr(logLik(fit), "df"), status = if (name %in% separated) "separated")
  }, models[is_ml], names(models)[is_ml])
  rows <- unlist(lapply(names(models)[!is_ml], function(name) {
    formula <- as.formula(models[[name]]$formula)
    if (models[[name]]$method == "robust") {
      fit <- MASS::rlm(formula, data)
      table <- coef(summary(fit))
      agree("rlm at its default and at full convergence", table[, 1:2],
            coef(summary(MASS::rlm(formula, data, maxit = 1000, acc = 1e-12)))[, 1:2], 1e-3, 2e-4)
      std_error <- as.list(table[, 2])
    } else {
      fit <- logistf::logistf(formula, data, pl = FALSE, control = logistf::logistf.control(maxit = 200, xconv = 1e-8, gconv = 1e-8, lconv = 1e-10))
      table <- cbind(coef(fit), sqrt(diag(vcov(fit))))
      X <- model.matrix(formula, data)
      information <- function(b) crossprod(X * sqrt(dlogis(drop(X %*% b))))
      penalised <- function(b) sum(dbinom(fit$y, 1, plogis(X %*% b), log = TRUE)) + determinant(information(b))$modulus / 2
      other <- optim(0 * coef(fit), penalised, method = "BFGS", control = list(fnscale = -1, parscale = table[, 2], reltol = 1e-14, maxit = 1000))
      agree("logistf and the written-out penalised likelihood", coef(fit), other$par, 5e-4, 2e-4)
      # logistf takes its variances from the augmented data; the inverse Fisher information is accepted too.
      std_error <- Map(function(a, b) list(min = 0.98 * min(a, b), max = 1.02 * max(a, b)), table[, 2], sqrt(diag(solve(information(coef(fit))))))
      print(cbind(table, sqrt(diag(solve(information(coef(fit)))))))
    }
    lapply(seq_len(nrow(table)), function(i) list(model = name, part = "mean", term = rownames(table)[i], estimate = table[i, 1], std_error = std_error[[i]]))
  }), recursive = FALSE)
  write_case(case, text, source, expect_ranking(fits, nrow(data), count = length(models)),
             expect("ranking", "model", lapply(names(models)[!is_ml], function(name) list(model = name, n = nrow(data), rank = NULL, delta = NULL, weight = NULL))),
             expect("coefficients", c("model", "part", "term"), rows, TOLERANCE$coefficients))
}

# A GAM as mgcv fits it by REML. `df_range` spans mgcv's corrected df and what its first-order term alone gives;
# the second-order term depends on how the basis happens to be parametrised.
fit_gam <- function(m, data) {
  family <- do.call(sub("gamma", "Gamma", m$family), list(link = m$link %||% LINK[[m$family]]))
  formula <- as.formula(m$formula)
  fit <- mgcv::gam(formula, family, data, method = "REML")
  loglik <- logLik(fit)
  out <- list(fit = fit, loglik = as.numeric(loglik), df = attr(loglik, "df"), df_range = attr(loglik, "df"))
  if (!length(fit$smooth)) return(out)
  for (start in c(0.01, 100)) {
    other <- mgcv::gam(formula, family, data, method = "REML", optimizer = c("outer", "bfgs"), in.out = list(sp = start * fit$sp, scale = fit$sig2))
    if (other$gcv.ubre < fit$gcv.ubre - 1e-3) stop("another start finds a better REML optimum")
    if (abs(sum(other$edf) - sum(fit$edf)) > 0.05) warning("REML has a second, lower optimum: edf ", sum(other$edf), " against ", sum(fit$edf))
  }
  k <- seq_along(fit$sp)
  first <- fit$db.drho %*% solve(fit$outer.info$hess)[k, k] %*% t(fit$db.drho)
  first_order <- min(sum(fit$edf) + sum(first * crossprod(fit$R)) / fit$sig2, sum(fit$edf1))
  out$df_range <- range(out$df, first_order + fit$scale.estimated)
  cat("  edf", sum(fit$edf), "first order", first_order, "corrected", sum(fit$edf2), "cap", sum(fit$edf1), "\n")
  out
}

between <- function(values, slack) list(min = signif(min(values) - slack, 6), max = signif(max(values) + slack, 6))

# `flat` names candidates with a smooth that REML shrinks to a straight line; their df correction is ill determined.
smooth_case <- function(case, text, source, new = NULL, predict_with = character(), flat = character()) {
  cat("\n==", case, "\n")
  spec <- read_spec(text)
  data <- spec_data(case, spec)
  n <- nrow(data)
  fits <- lapply(spec_models(spec), fit_gam, data)
  for (name in flat) fits[[name]]$df_range <- range(fits[[name]]$df_range, sum(fits[[name]]$fit$edf) + fits[[name]]$fit$scale.estimated + c(0, 0.1))
  smooth <- vapply(fits, function(fit) length(fit$fit$smooth) > 0, NA)
  table <- ranking_rows(sapply(fits, `[[`, "loglik"), sapply(fits, `[[`, "df"), n)
  print(table[c("model", "df", "loglik", "delta")], row.names = FALSE)
  AICc <- function(fit, df) -2 * fit$loglik + 2 * df + 2 * df * (df + 1) / (n - df - 1)
  spans <- sapply(table$model, function(name) unlist(between(AICc(fits[[name]], fits[[name]]$df_range), if (smooth[name]) 0.5 else 4e-3)))
  ranking <- lapply(seq_len(nrow(table)), function(i) {
    fit <- fits[[table$model[i]]]
    row <- if (!smooth[table$model[i]]) as.list(table[i, c("model", "n", "df", "loglik", "AIC", "AICc")]) else
      list(model = table$model[i], n = n, df = between(fit$df_range, 0.2), loglik = between(fit$loglik, 0.15),
           AIC = between(-2 * fit$loglik + 2 * fit$df_range, 0.5), AICc = as.list(spans[, i]))
    if (all(spans["min", i] > spans["max", -i] | spans["max", i] < spans["min", -i])) row$rank <- i
    c(row, status = if (!table$model[i] %in% flat) "ok")
  })
  terms <- list()
  coefficients <- list()
  for (name in names(fits)[smooth]) {
    about <- summary(fits[[name]]$fit)
    print(about$s.table[, c("edf", "p-value"), drop = FALSE])
    terms <- c(terms, lapply(rownames(about$s.table), function(term) {
      p <- about$s.table[term, "p-value"]
      list(model = name, term = term, edf = about$s.table[term, "edf"],
           p_value = if (p < 1e-5) list(min = 0, max = 1e-3) else list(min = signif(p / 4, 2), max = min(1, signif(4 * p, 2))))
    }))
    rows <- coefficient_rows(about$p.table)
    coefficients <- c(coefficients, lapply(seq_len(nrow(rows)), function(i) {
      list(model = name, part = "mean", term = rows$term[i], estimate = between(rows$estimate[i], 0.05 * rows$std_error[i]), std_error = rows$std_error[i])
    }))
  }
  tables <- list(expect("ranking", "model", ranking, TOLERANCE$ranking, count = length(fits)),
                 expect("smooths", c("model", "term"), terms, list(edf = c(1e-2, 0.1)), count = length(terms)),
                 expect("coefficients", c("model", "part", "term"), coefficients, list(std_error = c(3e-2, 0))))
  if (!is.null(new)) {
    new <- keep(new, file.path("cases", case, spec$predict))
    # Estimates are held to a tenth of a standard error. The limits may use z or t, with or without the
    # allowance for the smoothing parameters' uncertainty.
    predictions <- unlist(lapply(predict_with, function(name) {
      fit <- fits[[name]]$fit
      link <- predict(fit, new, se.fit = TRUE)
      wider <- predict(fit, new, se.fit = TRUE, unconditional = TRUE)$se.fit
      lapply(seq_len(nrow(new)), function(i) {
        se <- link$se.fit[[i]]
        half <- c(qnorm(0.975) * se, qt(0.975, fit$df.residual) * wider[[i]])
        back <- function(eta) between(fit$family$linkinv(range(eta) + c(-0.1, 0.1) * se), 0)
        list(model = name, row = i, estimate = back(link$fit[[i]]), conf_low = back(link$fit[[i]] - half), conf_high = back(link$fit[[i]] + half))
      })
    }), recursive = FALSE)
    tables <- c(tables, list(expect("predictions", c("model", "row"), predictions)))
  }
  do.call(write_case, c(list(case, text, source), tables))
}
