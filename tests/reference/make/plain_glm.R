# Expected tables for plain GLMs, used by core.R, subsets.R and interpret.R. It writes no case by itself.
# Each spec is read back and fitted with lm, glm or MASS::glm.nb, so a spec and its numbers cannot drift apart.
# Where glmflow allows two readings, the cell is a `one_of`.

tight <- glm.control(epsilon = 1e-12, maxit = 200)
`%||%` <- function(a, b) if (is.null(a)) b else a
either <- function(...) Map(function(...) list(one_of = list(...)), ...)
alarm <- list(one_of = list("warn", "fail"))
p_cell <- function(p) lapply(unname(p), function(x) if (!is.na(x) && x < 1e-30) list(min = 0, max = 1e-29) else x)
P <- c(5e-3, 0)
EXACT <- c(0, 0)

# Rows from columns, each a vector or a list of cells. NA cells are not compared.
rows_of <- function(...) {
  columns <- lapply(Filter(Negate(is.null), list(...)), function(x) if (is.factor(x)) as.character(x) else unname(x))
  lapply(seq_len(max(lengths(columns))), function(i) {
    row <- lapply(columns, function(x) x[[if (length(x) == 1) 1 else i]])
    Filter(function(x) is.null(x) || is.list(x) || !is.na(x), row)
  })
}
gather <- function(x, f) unlist(lapply(unname(x), f), recursive = FALSE)

# A file that belongs to one case.
beside <- function(case, name, data) invisible(keep(data, file.path("cases", case, name)))

# ---- The data -------------------------------------------------------------------------------------

skipping <- list2env(lapply(list(mean = mean, sd = sd, median = median, min = min, max = max),
                            function(f) function(x) f(x, na.rm = TRUE)), parent = globalenv())

read_data <- function(about, folder) {
  if (is.character(about)) about <- list(path = about)
  d <- read.csv(file.path(folder, about$path), check.names = FALSE, encoding = "UTF-8",
                na.strings = c("", "NA", "N/A", "NaN", "#N/A", about[["na"]]))
  for (new in names(about$rename)) names(d)[names(d) == about$rename[[new]]] <- new
  for (new in names(about$derive)) d[[new]] <- eval(str2lang(about$derive[[new]]), d, skipping)
  if (!is.null(about$filter)) d <- d[which(eval(str2lang(about$filter), d, skipping)), ]
  for (v in names(d)) {
    if (v %in% names(about$factors)) {
      stopifnot(all(na.omit(d[[v]]) %in% about$factors[[v]]))
      d[[v]] <- factor(d[[v]], about$factors[[v]])
    } else if (is.character(d[[v]]) || is.logical(d[[v]])) {
      found <- unique(as.character(na.omit(d[[v]])))
      d[[v]] <- factor(d[[v]], found[order(tolower(found), method = "radix")])
    }
  }
  d
}

# ---- One candidate --------------------------------------------------------------------------------

default_link <- c(gaussian = "identity", lognormal = "identity", binomial = "logit", quasibinomial = "logit",
                  poisson = "log", quasipoisson = "log", negbin = "log", gamma = "inverse",
                  inverse_gaussian = "inverse_squared")

candidate <- function(m, spec, data) {
  if (is.character(m)) m <- list(formula = m)
  text <- if (grepl("^\\s*~", m$formula)) paste(spec$response, m$formula) else m$formula
  formula <- as.formula(text)
  if ("." %in% all.vars(formula)) formula <- formula(terms(formula, data = data, simplify = TRUE))
  family <- m$family %||% spec$family %||% "gaussian"
  weights <- m$weights %||% spec$weights
  list(formula = formula, family = family, link = m$link %||% spec$link %||% default_link[[family]],
       weights = if (!is.null(weights)) str2lang(weights))
}

fit_candidate <- function(m, d) {
  f <- m$formula
  if (m$family == "lognormal") f[[2]] <- call("log", f[[2]])
  environment(f) <- environment()
  link <- if (m$link == "inverse_squared") "1/mu^2" else m$link
  name <- switch(m$family, gamma = "Gamma", inverse_gaussian = "inverse.gaussian", lognormal = "gaussian", m$family)
  start <- if (name == "binomial" && link == "log") c(-1.5, rep(0, ncol(model.matrix(f, d)) - 1))
  fit <- if (name == "negbin") {
    eval(bquote(MASS::glm.nb(.(f), data = d, link = .(as.name(link)), control = tight)))
  } else {
    eval(bquote(glm(.(f), family = .(call(name, link)), data = d, weights = .(m$weights), start = .(start),
                    control = glm.control(epsilon = 1e-12, maxit = 200))))
  }
  if (anyNA(coef(fit)) || fit$rank > qr(model.matrix(fit))$rank) stop("aliased columns: see fit_full_rank")
  stopifnot(fit$converged, !fit$boundary, nobs(fit) == nrow(d))
  if (name == "gaussian" && link == "identity") m$lm <- eval(bquote(lm(.(f), data = d, weights = .(m$weights))))
  m$fit <- fit
  m$quasi <- startsWith(name, "quasi")
  m$estimates_dispersion <- !name %in% c("binomial", "poisson", "negbin")
  m$df <- fit$rank + !name %in% c("binomial", "poisson")
  m$dispersion <- sum(residuals(fit, "pearson")^2) / fit$df.residual
  m$loglik <- as.numeric(logLik(fit))
  if (name == "Gamma") {
    m$shape <- MASS::gamma.shape(fit, it.lim = 100, eps.max = 1e-9)$alpha
    m$loglik <- sum(dgamma(fit$y, m$shape, m$shape / fitted(fit), log = TRUE))
  }
  if (m$quasi) { # the likelihood that QAIC divides by c_hat
    w <- fit$prior.weights
    m$loglik <- sum(if (name == "quasipoisson") dpois(fit$y, fitted(fit), log = TRUE)
                    else dbinom(round(fit$y * w), w, fitted(fit), log = TRUE))
  }
  m$response <- paste(all.vars(f[[2]]), collapse = " ")
  m$transformed <- name == "gaussian" && is.call(f[[2]])
  if (m$transformed) m$loglik <- m$loglik + sum(log(abs(eval(D(f[[2]], m$response), d)))) # the Jacobian
  m$kind <- paste(m$response, grepl("binomial|poisson|negbin", name))
  m
}

# glm ties its rank tolerance to epsilon, so a tight fit misses aliased columns: drop them first, as R would.
fit_full_rank <- function(m, d) {
  x <- model.matrix(m$formula, d)
  q <- qr(x)
  if (q$rank == ncol(x)) return(fit_candidate(m, d))
  d$.x <- x[, sort(q$pivot[seq_len(q$rank)])]
  stopifnot(is.null(attr(terms(m$formula), "offset")))
  m$formula <- update(m$formula, . ~ 0 + .x)
  c(fit_candidate(m, d), aliased = TRUE)
}

# The subsets are MuMIn::dredge's own.
dredged <- function(about, global, d) {
  tt <- terms(global$formula)
  offsets <- vapply(attr(tt, "offset"), function(i) deparse1(attr(tt, "variables")[[i + 1]]), "")
  labels <- attr(tt, "term.labels")
  f <- reformulate(labels, ".y", env = environment())
  d$.y <- seq_len(nrow(d))
  pairs <- about$never_together
  if (!is.null(about$max_correlation)) {
    r <- abs(cor(Filter(is.numeric, d[intersect(labels, names(d))])))
    stopifnot(all(abs(r - about$max_correlation) > 0.003))
    hit <- which(r > about$max_correlation & upper.tri(r), arr.ind = TRUE)
    pairs <- c(pairs, lapply(seq_len(nrow(hit)), function(i) colnames(r)[hit[i, ]]))
  }
  arguments <- list(eval(bquote(lm(.(f), data = d, na.action = na.fail))), evaluate = FALSE, fixed = about$fixed,
                    m.lim = c(about$min_terms %||% 0, about$max_terms %||% NA))
  if (length(pairs)) {
    arguments$subset <- str2expression(paste(sapply(pairs, function(p) sprintf("!(%s && %s)", p[1], p[2])), collapse = " && "))
  }
  sides <- vapply(suppressMessages(do.call(MuMIn::dredge, arguments)), function(call) {
    kept <- attr(terms(as.formula(call$formula)), "term.labels")
    if (length(kept)) paste(kept, collapse = " + ") else "1"
  }, "")
  setNames(lapply(sides, function(side) modifyList(global, list(formula = reformulate(c(side, offsets), global$formula[[2]])))), sides)
}

# ---- One spec -------------------------------------------------------------------------------------

analyse <- function(case, text) {
  folder <- file.path("cases", case)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  spec <- yaml::yaml.load(text, handlers = list("bool#yes" = identity, "bool#no" = identity, null = identity))
  d <- read_data(spec$data, folder)
  models <- lapply(spec$models, candidate, spec, d)
  global <- if (!is.null(spec$dredge)) candidate(spec$dredge, spec, d)
  used <- unique(gather(c(models, list(global)), function(m) c(all.vars(m$formula), all.vars(m$weights))))
  d <- droplevels(d[complete.cases(d[used]), ])
  if (!is.null(global)) models <- c(models, dredged(spec$dredge, global, d))
  models <- Map(function(m, name) c(fit_full_rank(m, d), name = name), models, names(models))
  pick <- function(field) sapply(models, `[[`, field)

  quasi <- pick("quasi")
  ranked <- all(quasi) | !quasi
  criterion <- spec$rank$criterion %||% if (all(quasi)) "QAICc" else "AICc"
  n <- nrow(d)
  set <- match(pick("kind"), unique(pick("kind")[ranked]))
  r <- do.call(rbind, lapply(unique(set[ranked]), function(s) {
    these <- ranked & set == s
    r <- ranking_rows(pick("loglik")[these], pick("df")[these], n)
    if (startsWith(criterion, "Q")) {
      k <- r$df + !all(quasi)
      largest <- which(pick("df") == max(pick("df")))
      r$c_hat <- spec$rank$c_hat %||% { stopifnot(length(largest) == 1); models[[largest]]$dispersion }
      stopifnot(r$c_hat > 1)
      r$QAIC <- -2 * r$loglik / r$c_hat + 2 * k
      r$QAICc <- r$QAIC + 2 * k * (k + 1) / (n - k - 1)
      r[c("AIC", "AICc", "BIC", if (all(quasi)) "loglik" else "df")] <- NA
    }
    r <- r[order(r[[criterion]]), ]
    r$delta <- r[[criterion]] - r[[criterion]][1]
    r$weight <- exp(-r$delta / 2) / sum(exp(-r$delta / 2))
    tied <- rowSums(abs(outer(r$delta, r$delta, "-")) < 1e-3) > 1
    cbind(r, set = s, rank = ifelse(tied, NA, seq_len(nrow(r))), cum_weight = ifelse(tied, NA, cumsum(r$weight)))
  }))
  for (m in models[r$model]) { # MuMIn agrees wherever rules 2 and 3 change nothing
    if (criterion == "AICc" && !m$transformed && m$family != "gamma") {
      stopifnot(abs(MuMIn::AICc(m$fit) - r$AICc[r$model == m$name]) < 1e-7)
    }
  }
  list(case = case, text = text, folder = folder, spec = spec, data = d, models = models, ranking = r,
       unranked = names(models)[!ranked], criterion = criterion)
}

finish <- function(a, source, ...) {
  tables <- gather(list(...), function(x) if ("table" %in% names(x)) list(x) else x)
  tables <- unname(Filter(function(x) length(x$rows) > 0, tables))
  do.call(write_case, c(list(a$case, a$text, paste("R 4.3.", gsub("\\s+", " ", source))), tables))
  size <- file.size(file.path(a$folder, "expected.json"))
  cat(sprintf("%-32s %3d models, n = %4d, %5d bytes, best: %s (%.2f)\n", a$case, length(a$models), nrow(a$data), size,
              a$ranking$model[1], a$ranking$weight[1]))
  stopifnot(size < 25000)
}

# ---- The tables -----------------------------------------------------------------------------------

ranking <- function(a, top = 25, brief = !is.null(a$spec$dredge)) {
  r <- a$ranking
  r <- r[seq_len(nrow(r)) <= top | seq_len(nrow(r)) == nrow(r) | r$model %in% c("1", names(a$spec$models)), ]
  if (brief) r[setdiff(c("AIC", "AICc", "BIC"), a$criterion)] <- NULL
  models <- a$models[r$model]
  if (!brief || !is.null(a$spec$models)) r[c("family", "link")] <- list(sapply(models, `[[`, "family"), sapply(models, `[[`, "link"))
  status <- lapply(models, function(m) if (isTRUE(m$aliased)) list(one_of = list("ok", "singular")) else "ok")
  rows <- do.call(rows_of, c(r, list(status = status)))
  for (name in a$unranked) {
    rows <- c(rows, list(list(model = name, n = nrow(a$data), rank = NULL, weight = list(one_of = list(NULL, 0)), status = "ok")))
  }
  expect("ranking", "model", rows, count = length(a$models),
         tolerance = c(list(default = c(0, 4e-4), loglik = c(0, 1e-4), weight = c(1e-3, 1e-8)),
                       if (!is.null(r$c_hat)) list(c_hat = c(1e-5, 0), QAIC = c(1e-5, 4e-4), QAICc = c(1e-5, 4e-4), delta = c(1e-5, 4e-4))))
}

tests <- function(a) {
  rows <- gather(a$spec$tests, function(pair) {
    small <- a$models[[pair[1]]]
    big <- a$models[[pair[2]]]
    df <- big$df - small$df
    stopifnot(df > 0, max(abs(qr.resid(qr(model.matrix(big$fit)), model.matrix(small$fit)))) < 1e-6)
    chisq <- if (big$quasi) NA else 2 * (big$loglik - small$loglik)
    p <- p_chisq <- pchisq(chisq, df, lower.tail = FALSE)
    f <- p_f <- NA
    boundary <- small$family == "poisson" && big$family == "negbin"
    if (boundary) p <- (p + if (df > 1) pchisq(chisq, df - 1, lower.tail = FALSE) else 0) / 2
    if (big$estimates_dispersion) {
      table <- anova(small$fit, big$fit, test = "F")
      f <- table$F[2]
      p <- p_f <- table[2, "Pr(>F)"]
    }
    rows_of(reduced = pair[1], full = pair[2], df = df, chisq = chisq, p_chisq = p_cell(p_chisq), f = f, p_f = p_cell(p_f),
            boundary = list(list(one_of = if (boundary) list(TRUE, 1) else list(FALSE, 0, NULL))), p_value = p_cell(p))
  })
  expect("tests", c("reduced", "full"), rows,
         tolerance = list(default = c(1e-4, 4e-4), df = EXACT, p_chisq = P, p_f = P, p_value = P))
}

# Limits on the link scale: t for lm, z where the dispersion is fixed, and either for other GLMs.
limit <- function(m, estimate, se, side, back = identity) {
  t <- back(estimate + side * qt(0.975, m$fit$df.residual) * se)
  z <- back(estimate + side * qnorm(0.975) * se)
  if (!is.null(m$lm)) t else if (m$estimates_dispersion) either(t, z) else z
}

coefficients <- function(a, models = names(a$models), profile = FALSE) {
  lapply(a$models[models], function(m) {
    stopifnot(is.null(m$aliased))
    s <- coef(summary(m$fit))
    se <- s[, 2]
    near <- c(1e-4, signif(2e-4 * max(se), 1))
    tolerance <- list(default = near, std_error = c(2e-4, 0), statistic = c(3e-4, 2e-4), p_value = P)
    limits <- NULL
    if (profile && !m$family %in% c("gaussian", "lognormal", "negbin")) {
      limits <- matrix(suppressMessages(confint(m$fit)), ncol = 2)
      tolerance$profile_low <- tolerance$profile_high <- c(2e-3, signif(2e-3 * median(se), 1))
    }
    expect("coefficients", c("model", "part", "term"), tolerance = tolerance,
           rows_of(model = m$name, part = "mean", term = rownames(s), estimate = s[, 1], std_error = se, statistic = s[, 3],
                   p_value = p_cell(s[, 4]), conf_low = limit(m, s[, 1], se, -1), conf_high = limit(m, s[, 1], se, 1),
                   profile_low = limits[, 1], profile_high = limits[, 2]))
  })
}

fit <- function(a, models = names(a$models), detail = FALSE) {
  rows <- gather(a$models[models], function(m) {
    g <- m$fit
    row <- list(model = m$name, deviance = g$deviance, null_deviance = if (is.null(m$aliased)) g$null.deviance,
                df_residual = g$df.residual, dispersion = m$dispersion, theta = g[["theta"]], shape = m[["shape"]],
                sigma = if (m$family %in% c("gaussian", "lognormal")) sqrt(m$dispersion))
    if (detail && g$rank > 1) {
      row$r2_deviance <- 1 - g$deviance / g$null.deviance
      if (!is.null(m$lm)) row[c("r2", "r2_adjusted")] <- summary(m$lm)[c("r.squared", "adj.r.squared")]
      if (!m$quasi && is.null(g$offset)) {
        plain <- m[c("formula", "family", "link")]
        null <- fit_candidate(modifyList(plain, list(formula = update(m$formula, . ~ 1), weights = m$weights)), a$data)
        row$r2_lr <- 1 - exp(-2 / nobs(g) * (m$loglik - null$loglik))
        if (m$family != "gamma") stopifnot(abs(MuMIn::r.squaredLR(g, null = null$fit) - row$r2_lr) < 1e-8)
      }
      if (m$family == "binomial" && all(g$prior.weights == 1)) {
        row$r2_tjur <- as.numeric(performance::r2_tjur(g))
        row$auc <- as.numeric(pROC::auc(g$y, round(fitted(g), 10), direction = "<", quiet = TRUE))
      }
    }
    do.call(rows_of, row)
  })
  expect("fit", "model", rows, tolerance = c(list(default = c(1e-4, 0), df_residual = EXACT, dispersion = c(3e-4, 0), theta = c(5e-4, 0)),
                                             if (detail) list(auc = c(0, 5e-4), r2_lr = c(1e-4, 1e-5), r2_tjur = c(1e-4, 1e-5))))
}

drop_terms <- function(a, models) {
  rows <- gather(a$models[models], function(m) {
    if (m$estimates_dispersion) {
      t <- drop1(m$fit, test = "F")[-1, ]
      return(rows_of(model = m$name, term = rownames(t), df = t$Df, f = t[["F value"]], p_value = p_cell(t[["Pr(>F)"]])))
    }
    t <- drop1(m$fit, test = "Chisq")[-1, ]
    if (m$family != "negbin") {
      return(rows_of(model = m$name, term = rownames(t), df = t$Df, chisq = t$LRT, p_value = p_cell(t[["Pr(>Chi)"]])))
    }
    refitted <- sapply(rownames(t), function(term) { # drop1 holds theta; MASS::dropterm estimates it again
      smaller <- list(formula = update(m$formula, paste(". ~ . -", term)), family = m$family, link = m$link)
      2 * (m$loglik - fit_candidate(smaller, a$data)$loglik)
    })
    rows_of(model = m$name, term = rownames(t), df = t$Df, chisq = either(t$LRT, refitted),
            p_value = either(p_cell(t[["Pr(>Chi)"]]), p_cell(pchisq(refitted, t$Df, lower.tail = FALSE))))
  })
  expect("terms", c("model", "term"), rows, tolerance = list(default = c(3e-4, 4e-4), df = EXACT, p_value = P))
}

# A dozen rows: spread through the file, with the most influential one and the one of highest leverage.
observations <- function(a, model) {
  g <- a$models[[model]]$fit
  i <- sort(unique(c(round(seq(1, nobs(g), length.out = 10)), which.max(cooks.distance(g)), which.max(hatvalues(g)))))
  stopifnot(max(hatvalues(g)) < 0.999)
  expect("observations", c("model", "row"), tolerance = list(default = c(2e-4, 1e-4), fitted = c(1e-4, 1e-6), leverage = c(5e-4, 1e-7), cooks_distance = c(1e-3, 1e-6)),
         rows_of(model = model, row = as.integer(rownames(a$data))[i], fitted = if (!a$models[[model]]$transformed) fitted(g)[i],
                 resid_deviance = residuals(g, "deviance")[i], resid_pearson = residuals(g, "pearson")[i],
                 leverage = hatvalues(g)[i], cooks_distance = cooks.distance(g)[i]))
}

vif <- function(a, model, verdicts = list()) {
  v <- as.matrix(suppressMessages(car::vif(a$models[[model]]$fit)))[, 1]
  expect("checks", c("model", "check", "term"), tolerance = list(default = c(3e-4, 0)),
         rows_of(model = model, check = "vif", term = names(v), statistic = v, verdict = lapply(names(v), function(t) verdicts[[t]] %||% NA)))
}

# Name each check with its verdict, or with NA where the verdict is a matter of taste.
checks <- function(a, model, ...) {
  m <- a$models[[model]]
  e <- residuals(m$fit, "pearson")
  verdicts <- list(...)
  rows <- gather(names(verdicts), function(check) {
    test <- switch(check,
      breusch_pagan = lmtest::bptest(m$lm),
      shapiro_wilk = shapiro.test(residuals(m$lm)),
      dispersion = list(statistic = m$dispersion),
      autocorrelation = list(statistic = sum(diff(e[order(a$data[[a$spec$data$time]])])^2) / sum(e^2)),
      moran = {
        w <- 1 / as.matrix(dist(a$data[a$spec$data$coordinates]))
        diag(w) <- 0
        stopifnot(all(is.finite(w)))
        list(statistic = ape::Moran.I(e, w)$observed)
      })
    if (check == "autocorrelation") stopifnot(!anyDuplicated(a$data[[a$spec$data$time]]))
    rows_of(model = model, check = check, statistic = test$statistic, p_value = if (!is.null(test$p.value)) p_cell(test$p.value),
            verdict = verdicts[check])
  })
  expect("checks", c("model", "check"), rows, tolerance = list(default = c(3e-4, 1e-5), p_value = P))
}

means <- function(a, models, names = base::names(a$spec$means)) {
  gather(names, function(name) {
    about <- a$spec$means[[name]]
    at <- lapply(about$at, unlist)
    keys <- unique(c(about$vary, about$within, base::names(at)[lengths(at) > 1]))
    grids <- lapply(a$models[models], function(m) {
      suppressMessages(emmeans::emmeans(m$lm %||% m$fit, setdiff(keys, about$within), by = about$within, at = at, data = a$data))
    })
    found <- gather(models, function(model) {
      s <- as.data.frame(confint(grids[[model]], type = "response"))
      k <- length(keys)
      do.call(rows_of, c(list(model = model, name = name), s[keys],
                         list(estimate = s[[k + 1]], std_error = s$SE, conf_low = s[[k + 4]], conf_high = s[[k + 5]])))
    })
    tables <- list(expect("means", c("model", "name", keys), found, tolerance = list(default = c(3e-4, 1e-7))))
    if (is.null(about$contrasts)) return(tables)
    found <- gather(models, function(model) {
      s <- as.data.frame(summary(pairs(grids[[model]]), type = "link"))
      stopifnot(all(unlist(strsplit(as.character(s$contrast), " - ")) %in% levels(a$data[[about$vary]])))
      do.call(rows_of, c(list(model = model, name = name), s[c("contrast", about$within)],
                         list(estimate = s$estimate, std_error = s$SE, statistic = s[[ncol(s) - 1]], p_value = s$p.value)))
    })
    c(tables, list(expect("contrasts", c("model", "name", "contrast", about$within), found,
                          tolerance = list(default = c(2e-4, 2e-5), statistic = c(3e-4, 2e-4), p_value = c(5e-3, 1e-6)))))
  })
}

new_rows <- function(a) read.csv(file.path(a$folder, a$spec$predict), check.names = FALSE)

predictions <- function(a, models) {
  new <- new_rows(a)
  rows <- gather(a$models[models], function(m) {
    row <- seq_len(nrow(new))
    if (m$transformed) { # only the prediction limits are the same for a mean and for a median
      stopifnot(m$fit$formula[[2]][[1]] == "log")
      p <- exp(predict(m$lm, new, interval = "prediction"))
      return(rows_of(model = m$name, row = row, pred_low = p[, 2], pred_high = p[, 3]))
    }
    p <- predict(m$fit, new, se.fit = TRUE)
    back <- family(m$fit)$linkinv
    wide <- if (!is.null(m$lm)) predict(m$lm, new, interval = "prediction")
    rows_of(model = m$name, row = row, estimate = back(p$fit), conf_low = limit(m, p$fit, p$se.fit, -1, back),
            conf_high = limit(m, p$fit, p$se.fit, 1, back), pred_low = wide[, 2], pred_high = wide[, 3])
  })
  expect("predictions", c("model", "row"), rows, tolerance = list(default = c(3e-4, 1e-6)))
}

# averaged, importance and averaged predictions: MuMIn::model.avg, given the criterion of the ranking.
averaging <- function(a) {
  r <- a$ranking[a$ranking$set == 1, ]
  about <- a$spec$average
  stopifnot(is.null(about$delta) || all(abs(r$delta - about$delta) > 0.005))
  sizes <- if (is.null(about$cum_weight)) sum(r$delta < (about$delta %||% Inf)) else sum(cumsum(r$weight) <= about$cum_weight) + 1:0
  like <- sapply(a$models[r$model], function(m) paste(m$family, m$link, deparse1(m$formula[[2]])))
  readings <- lapply(sizes, function(size) {
    i <- which(seq_along(like) <= size & like == like[1])
    fits <- lapply(i, function(j) structure(a$models[[r$model[j]]]$fit, score = r[[a$criterion]][j]))
    avg <- MuMIn::model.avg(fits, rank = function(x) attr(x, "score"))
    stopifnot(all.equal(as.vector(MuMIn::Weights(avg)), r$weight[i] / sum(r$weight[i])))
    containing <- table(unlist(lapply(fits, MuMIn::getAllTerms))) # sw's own "N containing models" comes out of order in 1.48.4
    list(avg = avg, summary = summary(avg), sw = MuMIn::sw(avg), containing = containing)
  })
  cell <- function(f, also = NULL) {
    values <- c(lapply(readings, f), if (!is.null(also)) lapply(readings, also))
    if (length(values) == 1) values[[1]] else do.call(either, values)
  }
  last <- readings[[length(readings)]]
  terms <- rownames(last$summary$coefmat.full)
  rows <- gather(c("full", "conditional"), function(kind) {
    s <- function(x) x$summary[[if (kind == "full") "coefmat.full" else "coefmat.subset"]][terms, ]
    rows_of(kind = kind, term = terms, estimate = cell(function(x) s(x)[, 1]), std_error = cell(function(x) s(x)[, 2]))
  })
  se <- last$summary$coefmat.subset[, 2]
  wide <- c(1e-3, signif(1e-3 * median(se), 1))
  labels <- grep("^offset", names(last$sw), invert = TRUE, value = TRUE)
  whole <- is.null(about)
  tables <- list(
    expect("averaged", c("kind", "term"), rows, count = if (whole) length(rows),
           tolerance = list(default = wide, estimate = c(5e-4, signif(2e-4 * min(se), 1)), std_error = c(5e-4, 0))),
    expect("importance", "term", count = if (whole) length(labels), tolerance = list(default = c(5e-4, 1e-6), n_models = EXACT),
           rows_of(term = labels, sum_of_weights = cell(function(x) c(unclass(x$sw))[labels]),
                   n_models = cell(function(x) as.vector(x$containing[labels])))))
  if (is.null(a$spec$predict)) return(tables)
  new <- new_rows(a)
  best <- a$models[[r$model[1]]]
  on_link <- if (best$link != "identity") function(x) family(best$fit)$linkinv(predict(x$avg, new, type = "link", se.fit = TRUE)$fit)
  c(tables, list(expect("predictions", c("model", "row"), tolerance = list(default = c(2e-4, 1e-6)),
                        rows_of(model = "averaged", row = seq_len(nrow(new)),
                                estimate = cell(function(x) predict(x$avg, new, type = "response"), on_link)))))
}

AVERAGED <- "MuMIn 1.48 dredge, model.avg and sw, with weights rescaled over the averaged candidates. std_error is its
  \"Std. Error\", sqrt(sum(w * (se^2 + (b - mean)^2))), not its \"Adjusted SE\". A limit may be estimate -/+ 1.96 std_error
  (listed first) or MuMIn's confint, which uses the adjusted SE."
ON_EITHER_SCALE <- "An averaged prediction may average on the response scale (listed first) or on the link scale."

# The first draw on which every test of a well-specified model is far from rejecting, simulated tests over several seeds.
# The data need columns day, east and north.
sound_data <- function(draw, fit) {
  for (seed in 1:5000) {
    set.seed(seed)
    d <- draw()
    g <- fit(d)
    e <- residuals(g, "pearson")
    w <- 1 / as.matrix(dist(d[c("east", "north")]))
    diag(w) <- 0
    normal <- family(g)$family == "gaussian"
    if (abs(sum(diff(e[order(d$day)])^2) / sum(e^2) - 2) > 0.08) next
    if (normal && min(shapiro.test(e)$p.value, lmtest::bptest(formula(g), data = d)$p.value) < 0.4) next
    if (!normal && abs(sum(e^2) / g$df.residual - 1) > 0.04) next
    if (ape::Moran.I(e, w)$p.value < 0.5) next
    calm <- function(s) {
      r <- DHARMa::simulateResiduals(g, seed = s)
      p <- c(DHARMa::testUniformity(r, plot = FALSE)$p.value, DHARMa::testDispersion(r, plot = FALSE)$p.value,
             if (!normal) DHARMa::testZeroInflation(r, plot = FALSE)$p.value)
      min(p) > 0.3
    }
    if (is.na(Position(Negate(calm), 1:15))) return(d)
  }
  stop("no such draw")
}
