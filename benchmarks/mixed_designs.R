# Fits each design that mixed_designs.py wrote to a folder, and saves glmmTMB's log-likelihoods there.
suppressPackageStartupMessages(library(glmmTMB))
folder <- commandArgs(trailingOnly = TRUE)[1]
designs <- read.csv(file.path(folder, "designs.csv"))
families <- list(gaussian = gaussian(), poisson = poisson(), binomial = binomial(), negbin = nbinom2(),
                 nbinom1 = nbinom1(), gamma = Gamma("log"), beta = beta_family())

fit_one <- function(i) {
  data <- read.csv(file.path(folder, paste0(designs$design[i], ".csv")))
  fit <- try(silent = TRUE, suppressWarnings(glmmTMB(
    as.formula(designs$formula[i]), data, families[[designs$family[i]]], ziformula = as.formula(designs$zero[i])
  )))
  if (inherits(fit, "try-error")) return(data.frame(peer_loglik = NA, peer_stopped = FALSE, peer_definite = FALSE))
  data.frame(peer_loglik = -fit$fit$objective, peer_stopped = fit$fit$convergence == 0, peer_definite = fit$sdr$pdHess)
}

write.csv(do.call(rbind, lapply(seq_len(nrow(designs)), fit_one)), file.path(folder, "peer.csv"), row.names = FALSE)
