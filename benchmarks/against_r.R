# Fits the cases that against_r.py wrote, and writes one row for each coefficient.
#   Rscript against_r.R FOLDER

folder <- commandArgs(trailingOnly = TRUE)[1]
cases <- read.csv(file.path(folder, "cases.csv"), colClasses = "character")
tight <- glm.control(epsilon = 1e-11, maxit = 200)

fit_glm <- function(case, d) {
  formula <- as.formula(case$formula)
  environment(formula) <- environment()
  link <- if (case$link == "inverse_squared") "1/mu^2" else case$link
  w <- if (case$weights == "") rep(1, nrow(d)) else d[[case$weights]]
  d$.w <- w
  if (case$family == "negbin") {
    fit <- eval(bquote(MASS::glm.nb(formula, d, weights = .w, link = .(as.name(link)), control = glm.control(1e-10, 100))))
  } else {
    name <- switch(case$family, gamma = "Gamma", inverse_gaussian = "inverse.gaussian", case$family)
    # glm ties its test for aliasing to its tolerance, so a tight fit can miss an aliased column.
    loose <- glm(formula, do.call(name, list(link)), d, weights = .w, control = list(maxit = 200))
    fit <- if (anyNA(coef(loose))) loose else update(loose, control = tight, start = coef(loose))
  }
  mu <- fitted(fit)
  # These two take the weights as precisions, and their own parameter at its maximum.
  loglik <- switch(case$family,
    gamma = optimize(function(s) sum(dgamma(fit$y, w * exp(s), w * exp(s) / mu, log = TRUE)), c(-8, 16), maximum = TRUE, tol = 1e-10)$objective,
    inverse_gaussian = -sum(log(2 * pi * deviance(fit) / length(w) * fit$y^3 / w) + 1) / 2,
    # glm.nb's own formula loses its digits as theta grows.
    negbin = sum(w * dnbinom(fit$y, size = fit$theta, mu = mu, log = TRUE)),
    as.numeric(logLik(fit)))
  list(table = coef(summary(fit)), part = "mean", loglik = loglik, sound = fit$converged && !fit$boundary && is.null(fit$th.warn))
}

fit_tmb <- function(case, d) {
  hurdle <- case$hurdle != ""
  maker <- switch(case$family, negbin = "nbinom2", beta = "beta_family", student = "t_family", gamma = "Gamma", case$family)
  if (hurdle) maker <- if (maker == "Gamma") "ziGamma" else paste0("truncated_", maker)
  family <- do.call(get(maker, asNamespace("glmmTMB")), list(link = case$link))
  zero <- if (hurdle) case$hurdle else if (case$zero_inflation == "") "~0" else case$zero_inflation
  spread <- if (case$dispersion == "") "~1" else case$dispersion
  fit <- glmmTMB::glmmTMB(as.formula(case$formula), d, family, ziformula = as.formula(zero), dispformula = as.formula(spread))
  tables <- Filter(NROW, setNames(coef(summary(fit))[c("cond", "zi", "disp")], c("mean", "zero", "dispersion")))
  list(table = do.call(rbind, unname(tables)), part = rep(names(tables), sapply(tables, nrow)),
       loglik = -fit$fit$objective, sound = fit$sdr$pdHess && fit$fit$convergence == 0)
}

rows <- lapply(seq_len(nrow(cases)), function(i) {
  case <- as.list(cases[i, ])
  d <- read.csv(file.path(folder, paste0(case$case, ".csv")), stringsAsFactors = TRUE)
  fit <- tryCatch(suppressMessages(suppressWarnings(if (case$peer == "glm") fit_glm(case, d) else fit_tmb(case, d))), error = function(e) NULL)
  if (NROW(fit$table)) {
    data.frame(case = case$case, part = fit$part, term = rownames(fit$table), estimate = fit$table[, 1],
               std_error = fit$table[, 2], loglik = fit$loglik, sound = fit$sound)
  }
})
data.table::fwrite(do.call(rbind, rows), file.path(folder, "r.csv"))
