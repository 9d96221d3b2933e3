# Fits each design that structure_designs.py wrote to a folder, and saves R's log-likelihoods there.
suppressPackageStartupMessages(library(glmmTMB))
folder <- commandArgs(trailingOnly = TRUE)[1]
designs <- read.csv(file.path(folder, "designs.csv"), colClasses = "character")
families <- list(gaussian = gaussian(), poisson = poisson(), binomial = binomial(), negbin = nbinom2(), gamma = Gamma("log"))
terms <- c(even = "ar1(step + 0 | g)", gaps = "ou(when + 0 | g)", uneven = "ou(when + 0 | g)",
           exponential = "exp(place + 0 | g)", gaussian = "gau(place + 0 | g)", brownian = "propto(0 + species | g, shared)")

loglik <- function(design) {
  data <- transform(read.csv(file.path(folder, paste0(design$design, ".csv"))), g = factor(g))
  if (design$kind == "spherical") {
    correlation <- nlme::corSpher(c(0.4, 0.3), ~ east + north | g, nugget = TRUE)
    return(c(logLik(nlme::gls(y ~ x, data, correlation, method = "ML"))))
  }
  if (design$structure == "ar1") data <- transform(data, step = factor(time), when = numFactor(time))
  if (design$structure == "spatial") data$place <- numFactor(data$east, data$north)
  if (design$structure == "phylo") {
    shared <- ape::vcv(ape::read.tree(file.path(folder, paste0(design$design, ".nwk"))))
    shared <- shared / mean(diag(shared))
    data$species <- factor(data$species, rownames(shared))
  }
  formula <- as.formula(paste("y ~ x +", terms[[design$kind]], design$beside))
  fit <- glmmTMB(formula, data, families[[design$family]], se = FALSE)
  if (fit$fit$convergence == 0) -fit$fit$objective else NA
}

peer <- vapply(seq_len(nrow(designs)), \(i) tryCatch(suppressWarnings(loglik(designs[i, ])), error = \(e) NA_real_), 0)
write.csv(data.frame(peer_loglik = peer), file.path(folder, "peer.csv"), row.names = FALSE, na = "NaN")
