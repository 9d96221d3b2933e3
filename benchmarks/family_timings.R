# Times R's fit of each data set in a file. family_timings.py calls it as: Rscript family_timings.R FILE PEER REPEATS
# For each set it prints the mean seconds of processor time, and the log-likelihood.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(suppressWarnings(library(glmmTMB)))
sets <- read.csv(args[1])
peer <- str2lang(args[2])
repeats <- as.integer(args[3])
d <- head(sets, 200)
invisible(eval(peer))  # loads the peer's code
for (d in split(sets, sets$set)) {
  seconds <- sum(system.time(for (i in seq_len(repeats)) fit <- eval(peer))[1:2]) / repeats
  loglik <- if (inherits(fit, c("glmmTMB", "clm"))) as.numeric(logLik(fit)) else NA
  cat(seconds, if (is.na(loglik)) "nan" else format(loglik, digits = 12), "\n")
}
