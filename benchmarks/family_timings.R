# Times R's fit of one data set. family_timings.py calls it as: Rscript family_timings.R FILE PEER REPEATS
# It prints the median seconds of processor time, and the log-likelihood.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(suppressWarnings(library(glmmTMB)))
d <- read.csv(args[1])
peer <- str2lang(args[2])
seconds <- numeric(as.integer(args[3]))
for (i in seq_along(seconds)) seconds[i] <- sum(system.time(fit <- eval(peer), gcFirst = FALSE)[1:2])
cat(median(seconds), format(as.numeric(logLik(fit)), digits = 12), "\n")
